// Keeps a user's names as text in JSON and in Graphviz's language. Bytes that are not UTF-8 become
// U+FFFD. Both functions add the quotes.
#pragma once

#include <string>

namespace costream::driver {

std::string quoteForJson(const std::string &text);
/// A '\n' in `text` breaks the label's line.
std::string quoteForDot(const std::string &text);

} // namespace costream::driver
