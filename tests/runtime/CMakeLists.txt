costream_unit_tests(runtime ExecutorTest.cpp LibraryRun.cpp PortsTest.cpp TestGraph.cpp TextTest.cpp)
