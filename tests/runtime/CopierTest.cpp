#include "runtime/Copier.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace costream::runtime {
namespace {

TEST(Copier, CopyForAGpuMovesJustItsBytesAtAnyAlignment) {
  std::mt19937 random(1);
  std::vector<std::byte> source(1'300'000);
  std::ranges::generate(source, [&] { return std::byte(random()); });
  Copier copier({});
  for (int round = 0; round < 12; ++round) {
    const int64_t size = random() % 100'000 + int64_t{100'000} * round;
    const int64_t from = random() % 200;
    const int64_t to = random() % 200;
    std::vector<std::byte> expected(source.size());
    std::vector<std::byte> target(source.size());
    std::copy_n(&source[from], size, &expected[to]);
    copier.copy({.host = target.data(), .offset = to, .goesToGpu = true},
                {.host = source.data(), .offset = from}, size);
    ASSERT_TRUE(target == expected) << size << " bytes from " << from << " to " << to;
  }
}

} // namespace
} // namespace costream::runtime
