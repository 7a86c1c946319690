add_library(costream_ir STATIC
  Code.cpp
  Diagnostics.cpp
  Op.cpp
  Type.cpp
  Value.cpp
  Walk.cpp
)
target_link_libraries(costream_ir PUBLIC costream_support)
