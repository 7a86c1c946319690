add_library(costream_schedule STATIC
  Schedule.cpp
)
target_link_libraries(costream_schedule PUBLIC costream_partition)
