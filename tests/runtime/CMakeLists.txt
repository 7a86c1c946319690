costream_unit_tests(runtime ExecutorTest.cpp PortsTest.cpp TestGraph.cpp)
