find_package(GTest REQUIRED)

set(compiler_folders driver codegen schedule partition transform frontend ir)

# Builds the GoogleTest sources of tests/<folder> into `<folder>_tests`, one CTest test. The
# runtime's tests stay clear of the compiler, whose LLVM would clash with an OpenCL driver's own.
function(costream_unit_tests folder)
  add_executable(${folder}_tests ${ARGN})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main)
  if(folder STREQUAL "runtime")
    target_link_libraries(runtime_tests PRIVATE costream_runtime)
  else()
    foreach(library IN LISTS compiler_folders)
      target_link_libraries(${folder}_tests PRIVATE $<TARGET_NAME_IF_EXISTS:costream_${library}>)
    endforeach()
  endif()
  target_compile_definitions(${folder}_tests PRIVATE COSTREAM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME unit/${folder} COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

file(GLOB unit_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS unit_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
