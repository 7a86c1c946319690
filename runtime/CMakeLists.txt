find_package(CLI11 REQUIRED)

# Flags and port files, which the interpreter uses too.
add_library(costream_runtime_io STATIC
  Files.cpp
  Options.cpp
  Ports.cpp
  RawReader.cpp
  TextReader.cpp
  Tokens.cpp
  Writers.cpp
)
target_link_libraries(costream_runtime_io PUBLIC Threads::Threads PRIVATE CLI11::CLI11)
