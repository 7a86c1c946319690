// Timing for the probes, which must be brief on the fastest machine and on the slowest.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>

namespace costream::runtime {

inline double secondsTaken(const std::function<void()> &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The units that `work` does in a second. Its count grows from `least` until a call takes a few
/// milliseconds. The best of a few such calls counts, since other programs only ever add time.
inline double rateOf(const std::function<void(int64_t count)> &work, int64_t least = 1) {
  constexpr double EnoughSeconds = 3e-3;
  constexpr int Calls = 3;
  int64_t count = least;
  auto timeOnce = [&] { return secondsTaken([&] { work(count); }); };
  work(count);
  double best = timeOnce();
  for (; best < EnoughSeconds; best = timeOnce())
    count *= best < EnoughSeconds / 8 ? 8 : 2;
  for (int call = 1; call < Calls; ++call)
    best = std::min(best, timeOnce());
  return double(count) / best;
}

} // namespace costream::runtime
