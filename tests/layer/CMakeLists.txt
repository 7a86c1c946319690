find_package(OpenCL REQUIRED)
add_library(faulty_driver MODULE FaultyDriver.cpp)
target_include_directories(faulty_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_compile_options(faulty_driver PRIVATE -O0)
