costream_unit_tests(frontend FrontendTest.cpp)
