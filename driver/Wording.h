// The layout and the numbers of `costreamc explain`.
#pragma once

#include <set>
#include <string>

namespace costream::driver {

/// A line of a paragraph.
std::string row(std::string_view label, std::string_view text);
/// Three digits, and no exponent for a large number.
std::string rounded(double number);
/// "3", "3-6" or "3, 5, 9", with the noun before it. Needs a number.
std::string numbered(std::string_view noun, const std::set<int> &numbers);

} // namespace costream::driver
