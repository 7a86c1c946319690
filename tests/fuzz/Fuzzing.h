// What the fuzzers share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

namespace costream {

/// Unless the property holds, ends the process, so that libFuzzer keeps the input.
inline void require(bool holds, const std::string &otherwise) {
  if (holds)
    return;
  std::fprintf(stderr, "%s\n", otherwise.c_str());
  std::abort();
}

} // namespace costream
