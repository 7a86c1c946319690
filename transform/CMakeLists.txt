add_library(costream_transform STATIC
  Contract.cpp
  Dataflow.cpp
  Effects.cpp
  FilledOutputs.cpp
  FoldInit.cpp
  Interval.cpp
  LocaliseScratch.cpp
  Ranges.cpp
  SymbolicMemory.cpp
  Symbols.cpp
  Trace.cpp
)
target_link_libraries(costream_transform PUBLIC costream_ir)
