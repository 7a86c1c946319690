add_library(costream_transform STATIC
  Effects.cpp
)
target_link_libraries(costream_transform PUBLIC costream_ir)
