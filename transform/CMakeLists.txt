add_library(costream_transform STATIC
  Contract.cpp
  Dataflow.cpp
  Effects.cpp
  Interval.cpp
  SymbolicMemory.cpp
  Symbols.cpp
  Trace.cpp
)
target_link_libraries(costream_transform PUBLIC costream_ir)
