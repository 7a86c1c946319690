// Recovers a formula from a list of offsets.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace costream {

/// `constant` plus a weighted sum of the digits of an index, least significant first. Strides,
/// transposes and digit reversals all have this form.
struct IndexFormula {
  struct Digit {
    int64_t radix = 1;
    int64_t weight = 0;
  };

  int64_t constant = 0;
  std::vector<Digit> digits;

  /// Adds a more significant digit.
  void append(Digit digit);
  int64_t at(int64_t index) const;
  /// As unsigned C, for an `index` below the product of the radices.
  std::string print(const std::string &index) const;
};

/// The formula that gives `values[i]` at each i, if there is one.
std::optional<IndexFormula> fitIndexFormula(std::span<const int64_t> values);

} // namespace costream
