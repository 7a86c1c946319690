// The scalars of the JSON that programs write.
#pragma once

#include <string>

namespace costream::runtime {

/// With its quotes.
std::string jsonString(std::string_view text);
std::string jsonNumber(double number);

} // namespace costream::runtime
