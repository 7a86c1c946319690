# Instrumented builds, which scripts/sanitize and scripts/fuzz make.

set(COSTREAM_SANITIZE "" CACHE STRING "Build with these sanitizers: address,undefined or thread")
option(COSTREAM_FUZZERS "Build the libFuzzer targets of tests/fuzz (needs Clang)" OFF)

if(COSTREAM_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${COSTREAM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${COSTREAM_SANITIZE})
endif()
