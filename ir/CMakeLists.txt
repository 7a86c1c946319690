add_library(costream_ir STATIC
  CertainFaults.cpp
  Code.cpp
  Diagnostics.cpp
  Evaluator.cpp
  Interpreter.cpp
  Op.cpp
  Printer.cpp
  Rates.cpp
  Type.cpp
  Value.cpp
  Verifier.cpp
  Walk.cpp
  evaluator/Machine.cpp
  evaluator/Memory.cpp
  evaluator/Routine.cpp
)
target_link_libraries(costream_ir PUBLIC costream_support)
