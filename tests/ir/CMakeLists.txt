costream_unit_tests(ir CodeTest.cpp OpTest.cpp ProgramTest.cpp)
