// What the user asks of the passes.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace costream {

struct Settings {
  /// `--fp=strict`: every target gives the interpreter's bits, library functions aside.
  bool strictFloats = false;
  /// The names given to `--disable`.
  std::set<std::string, std::less<>> disabled;

  bool enables(std::string_view step) const { return !disabled.contains(step); }
};

} // namespace costream
