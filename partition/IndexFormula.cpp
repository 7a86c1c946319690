#include "partition/IndexFormula.h"

#include <fmt/core.h>

namespace costream {

void IndexFormula::append(Digit digit) {
  if (digit.radix == 1)
    return;
  if (!digits.empty() && digits.back().weight * digits.back().radix == digit.weight)
    digits.back().radix *= digit.radix;
  else
    digits.push_back(digit);
}

int64_t IndexFormula::at(int64_t index) const {
  int64_t value = constant;
  for (Digit digit : digits) {
    value += index % digit.radix * digit.weight;
    index /= digit.radix;
  }
  return value;
}

std::string IndexFormula::print(const std::string &index) const {
  std::string text = constant != 0 ? std::to_string(constant) : "";
  int64_t place = 1;
  for (const Digit &digit : digits) {
    if (digit.weight != 0) {
      text += text.empty() ? "" : digit.weight < 0 ? " - " : " + ";
      text += index;
      text += place > 1 ? fmt::format(" / {}", place) : "";
      text += &digit != &digits.back() ? fmt::format(" % {}", digit.radix) : "";
      text += fmt::format(" * {}", std::abs(digit.weight));
    }
    place *= digit.radix;
  }
  return text.empty() ? "0" : text;
}

std::optional<IndexFormula> fitIndexFormula(std::span<const int64_t> values) {
  IndexFormula formula{values.front()};
  int64_t count = std::ssize(values);
  for (int64_t place = 1; place < count;) {
    // The longest run that stays in line and divides what is left.
    int64_t weight = values[place] - values[0];
    int64_t radix = 1;
    for (int64_t run = 2; run * place <= count; ++run) {
      if (values[(run - 1) * place] - values[0] != (run - 1) * weight)
        break;
      if (count / place % run == 0)
        radix = run;
    }
    if (radix == 1)
      return std::nullopt;
    formula.append({radix, weight});
    place *= radix;
  }
  for (int64_t index = 0; index < count; ++index)
    if (formula.at(index) != values[index])
      return std::nullopt;
  return formula;
}

} // namespace costream
