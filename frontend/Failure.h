// How the frontend abandons a statement after an error, to go on with the next one.
#pragma once

#include "ir/Diagnostics.h"

namespace costream {

/// Thrown once the error has been reported.
struct Failure {};

template <class... Args>
[[noreturn]] void fail(Diagnostics &diags, Location location, fmt::format_string<Args...> format,
                       Args &&...args) {
  diags.error(location, format, std::forward<Args>(args)...);
  throw Failure{};
}

/// Whether `step` ran to its end.
template <class Step>
bool attempt(Step step) {
  try {
    step();
    return true;
  } catch (const Failure &) {
    return false;
  }
}

/// "; did you mean 'x'?" if one of `known` is spelt nearly as `name` is, and otherwise nothing.
std::string suggest(std::string_view name, const std::vector<std::string_view> &known);

void reportRedefinition(Diagnostics &diags, std::string_view name, Location again, Location first);

/// "1 argument", "2 arguments".
std::string countOf(size_t count, std::string_view noun);

} // namespace costream
