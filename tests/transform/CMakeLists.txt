costream_unit_tests(transform ParallelFormTest.cpp RandomStateTest.cpp StateTest.cpp)
