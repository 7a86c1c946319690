costream_unit_tests(driver FoldedGraphTest.cpp)
