#include "driver/Wording.h"

#include "codegen/Text.h"

#include <fmt/format.h>

namespace costream::driver {

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<11}{}\n", label, text);
}

std::string rounded(double number) {
  return number >= 100 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
}

std::string numbered(std::string_view noun, const std::set<int> &numbers) {
  constexpr size_t mostListed = 4;
  const int first = *numbers.begin();
  const int last = *numbers.rbegin();
  if (first == last)
    return fmt::format("{} {}", noun, first);
  if (last - first + 1 == std::ssize(numbers))
    return fmt::format("{}s {}-{}", noun, first, last);
  if (numbers.size() <= mostListed)
    return fmt::format("{}s {}", noun, fmt::join(numbers, ", "));
  return fmt::format("{} from {} to {}", counted(std::ssize(numbers), noun), first, last);
}

} // namespace costream::driver
