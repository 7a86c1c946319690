costream_unit_tests(transform StateTest.cpp)
