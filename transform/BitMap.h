// A map from one integer to another that commutes with exclusive or.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace costream {

/// These add and multiply as matrices of bits do.
struct BitMap {
  std::array<uint64_t, 64> images{}; ///< Of each bit by itself.

  /// Keeps the low `bits` bits.
  static BitMap identity(int bits) {
    BitMap map;
    for (int bit = 0; bit < bits; ++bit)
      map.images[bit] = uint64_t{1} << bit;
    return map;
  }

  /// How many low bits it keeps, if that is all it does; or else 0.
  int bitsCopied() const {
    const auto bits = static_cast<int>(std::ranges::find(images, 0) - images.begin());
    return *this == identity(bits) ? bits : 0;
  }

  BitMap &operator+=(const BitMap &other) {
    for (int bit = 0; bit < 64; ++bit)
      images[bit] ^= other.images[bit];
    return *this;
  }

  /// `first`, then this.
  BitMap operator*(const BitMap &first) const {
    BitMap both;
    for (int bit = 0; bit < 64; ++bit)
      for (uint64_t rest = first.images[bit]; rest != 0; rest &= rest - 1)
        both.images[bit] ^= images[std::countr_zero(rest)];
    return both;
  }

  bool operator==(const BitMap &) const = default;
};

} // namespace costream
