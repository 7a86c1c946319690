add_library(costream_transform STATIC
  Contract.cpp
  Counters.cpp
  Dataflow.cpp
  Effects.cpp
  FilledOutputs.cpp
  FoldInit.cpp
  Interval.cpp
  LinearForm.cpp
  LocaliseScratch.cpp
  ParallelForm.cpp
  Ranges.cpp
  RemoveState.cpp
  ShortenChains.cpp
  SymbolicMemory.cpp
  SymbolicPlaces.cpp
  Symbols.cpp
  Trace.cpp
)
target_link_libraries(costream_transform PUBLIC costream_ir)
