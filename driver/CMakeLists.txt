find_package(CLI11 REQUIRED)

add_library(costream_driver STATIC
  Build.cpp
  Cache.cpp
  CommandLine.cpp
  Explain.cpp
  ExplainPlacement.cpp
  FoldedGraph.cpp
  GraphOutput.cpp
  Interpret.cpp
  Passes.cpp
  Quoting.cpp
  System.cpp
)
target_link_libraries(costream_driver PUBLIC costream_codegen costream_frontend costream_runtime_io
                                      PRIVATE CLI11::CLI11)
set_property(SOURCE CommandLine.cpp PROPERTY COMPILE_DEFINITIONS COSTREAM_VERSION="${PROJECT_VERSION}")
# Clang cannot compile LLVM 14's JSON.h as C++20.
set_property(SOURCE Quoting.cpp PROPERTY COMPILE_OPTIONS -std=c++17)

add_executable(costreamc Main.cpp)
target_link_libraries(costreamc PRIVATE costream_driver costream_runtime)
# `costreamc devices` loads OpenCL drivers, and one that has its own LLVM must not find ours.
target_link_options(costreamc PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(costreamc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# costreamc finds the runtime beside itself, in include/ and runtime/. An installed tree keeps that
# layout in a folder of its own, and bin/ holds a relative link, so the tree can be moved.
foreach(header HostOperator.h Plan.h Random.h)
  configure_file(../runtime/${header} ${PROJECT_BINARY_DIR}/include/runtime/${header} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
file(CREATE_LINK ../lib/costream/costreamc ${CMAKE_CURRENT_BINARY_DIR}/bin/costreamc SYMBOLIC)

install(TARGETS costreamc DESTINATION lib/costream)
install(TARGETS costream_runtime costream_runtime_io DESTINATION lib/costream/runtime)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include DESTINATION lib/costream)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin DESTINATION .)
