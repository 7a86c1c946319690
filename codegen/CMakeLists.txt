add_library(costream_codegen STATIC
  CarryKernel.cpp
  DeviceProgram.cpp
  Dialect.cpp
  ExprPrinter.cpp
  FiringWindows.cpp
  Generate.cpp
  HostOperators.cpp
  Interface.cpp
  Kernel.cpp
  LateTables.cpp
  LoopedKernel.cpp
  Module.cpp
  PlanPrinter.cpp
  Prelude.cpp
  SharedCode.cpp
  Slices.cpp
  SpreadKernel.cpp
  Staging.cpp
  StmtPrinter.cpp
  TileWriter.cpp
  TiledKernel.cpp
)
target_link_libraries(costream_codegen PUBLIC costream_schedule)
