costream_unit_tests(transform ParallelFormTest.cpp StateTest.cpp)
