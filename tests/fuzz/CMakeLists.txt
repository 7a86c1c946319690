# An ordinary build only checks that the fuzzer compiles.
function(costream_fuzzer name source library)
  if(COSTREAM_FUZZERS)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

costream_fuzzer(fuzz_frontend Frontend.cpp costream_frontend)
costream_fuzzer(fuzz_readers Readers.cpp costream_runtime_io)

# Only the code under test guides a fuzzer.
if(COSTREAM_FUZZERS)
  foreach(library ir frontend runtime_io)
    target_compile_options(costream_${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
