costream_unit_tests(partition PartitionTest.cpp ShapeTest.cpp)
