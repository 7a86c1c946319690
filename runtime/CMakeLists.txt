find_package(CLI11 REQUIRED)

# A program may be a shared library, which exports nothing of the runtime.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Flags and port files, which the interpreter uses too.
add_library(costream_runtime_io STATIC
  Files.cpp
  Options.cpp
  Ports.cpp
  RawReader.cpp
  TextReader.cpp
  Threads.cpp
  Tokens.cpp
  Workers.cpp
  Writers.cpp
)
target_link_libraries(costream_runtime_io PUBLIC Threads::Threads PRIVATE CLI11::CLI11)

find_package(OpenCL REQUIRED)

# What generated programs link.
add_library(costream_runtime STATIC
  Batch.cpp
  BatchSize.cpp
  Bench.cpp
  Chunks.cpp
  Copier.cpp
  Device.cpp
  DeviceWork.cpp
  Devices.cpp
  Executor.cpp
  Faults.cpp
  Firings.cpp
  Globals.cpp
  HostBuffer.cpp
  HostNodes.cpp
  Library.cpp
  Pipeline.cpp
  Planner.cpp
  Prints.cpp
  Program.cpp
  Routers.cpp
  Scanner.cpp
  Topology.cpp
  Trace.cpp
)
target_link_libraries(costream_runtime PUBLIC costream_runtime_io OpenCL::OpenCL ${CMAKE_DL_LIBS})
