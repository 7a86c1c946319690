find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# Distributions keep LLVM's CMake files in a versioned prefix that only llvm-config knows.
find_program(LLVM_CONFIG llvm-config REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_cmake_dir})

# What every part of the compiler builds on.
add_library(costream_support INTERFACE)
target_include_directories(costream_support SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(costream_support INTERFACE LLVMSupport fmt::fmt)
