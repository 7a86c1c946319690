// The language's `random()`, for generated programs and the interpreter alike.
#pragma once

#include <cstdint>

namespace costream::runtime {

/// SplitMix64. Its n-th number is a function of the seed, the instance and n alone.
class RandomStream {
public:
  RandomStream() = default;
  RandomStream(uint64_t seed, uint64_t instance) : state_(mix(mix(seed + Step) + instance)) {}

  uint64_t nextBits() { return mix(state_ += Step); }
  /// Uniform in [0, 1).
  double next() { return static_cast<double>(nextBits() >> 11) * 0x1p-53; }

private:
  static constexpr uint64_t Step = 0x9e3779b97f4a7c15;

  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t state_ = 0;
};

} // namespace costream::runtime
