costream_unit_tests(codegen GenerateTest.cpp)
