add_library(costream_transform STATIC
  Contract.cpp
  Counters.cpp
  Dataflow.cpp
  DemandedBits.cpp
  Effects.cpp
  FilledOutputs.cpp
  FoldInit.cpp
  Interval.cpp
  KnownState.cpp
  LinearForm.cpp
  LocaliseScratch.cpp
  Orbit.cpp
  ParallelForm.cpp
  Ranges.cpp
  Recurrence.cpp
  RemoveState.cpp
  Rounding.cpp
  ShiftedBits.cpp
  ShortenChains.cpp
  SymbolicMemory.cpp
  SymbolicPlaces.cpp
  Symbols.cpp
  Trace.cpp
)
target_link_libraries(costream_transform PUBLIC costream_ir)
