find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)

add_library(costream_partition STATIC
  Region.cpp
)
target_include_directories(costream_partition SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
target_link_libraries(costream_partition PUBLIC costream_transform PRIVATE ${METIS_LIBRARY})
