# find_package(COStream) gives the executable COStream::costreamc, and
#
#   costream_add_executable(NAME SOURCE [COMPILER_OPTION...])
#   costream_add_library(NAME SOURCE [COMPILER_OPTION...])
#
# NAME becomes an imported target, whose file lies in the current build folder. Linking to a library
# also finds its header, NAME.h. Relative paths start at the current source folder.
if(CMAKE_VERSION VERSION_LESS 3.20)
  set(COStream_FOUND FALSE)
  set(COStream_NOT_FOUND_MESSAGE "COStream needs CMake 3.20 or later.")
  return()
endif()
cmake_policy(VERSION 3.20)

if(NOT TARGET COStream::costreamc)
  add_executable(COStream::costreamc IMPORTED GLOBAL)
  set_target_properties(COStream::costreamc PROPERTIES
    IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/../../costream/costreamc")
endif()

# The first of `outputs` is the imported target's file.
function(_costream_compile name outputs source)
  list(GET outputs 0 file)
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.d")
  # CMake would take a dependency on the executable's file for one on its target, which is a cycle.
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.stamp")
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(OUTPUT ${outputs} "${stamp}"
    COMMAND COStream::costreamc "${source}" -o "${file}" "--depfile=${depfile}" ${ARGN}
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${source}" "$<TARGET_FILE:COStream::costreamc>"
    DEPFILE "${depfile}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the COStream program ${name}"
    VERBATIM)
  add_custom_target(${name}_costream ALL DEPENDS "${stamp}")
  add_dependencies(${name} ${name}_costream)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${file}")
endfunction()

function(costream_add_executable name source)
  add_executable(${name} IMPORTED GLOBAL)
  _costream_compile(${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}" "${source}" ${ARGN})
endfunction()

function(costream_add_library name source)
  if(NOT name MATCHES "^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$")
    message(FATAL_ERROR "'${name}' names the library's header and symbols, so use letters and "
                        "digits, with single underscores between words.")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}")
  add_library(${name} SHARED IMPORTED GLOBAL)
  set_target_properties(${name} PROPERTIES
    IMPORTED_SONAME "lib${name}.so" INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  _costream_compile(${name} "${folder}/lib${name}.so;${folder}/${name}.h" "${source}" --library ${ARGN})
endfunction()
