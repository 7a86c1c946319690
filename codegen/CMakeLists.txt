add_library(costream_codegen STATIC
  Dialect.cpp
  Kernel.cpp
  Prelude.cpp
)
target_link_libraries(costream_codegen PUBLIC costream_schedule)
