// How the runtime reports what stops a run.
#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

namespace costream::runtime {

/// A fault in the program, its input or the machine. The message says what to do about it.
struct Error : std::runtime_error {
  explicit Error(const std::string &message, int status = 1)
      : std::runtime_error(message), status(status) {}

  int status; ///< The exit status.
};

struct UsageError : Error {
  explicit UsageError(const std::string &message) : Error(message, 2) {}
};

/// The reader of an output has had enough, as `head` does. That is no fault.
struct ClosedPipe : Error {
  ClosedPipe() : Error("the reader of an output closed its pipe") {}
};

/// Joins strings and integers. Generated programs do not link fmt.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&](const auto &part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

} // namespace costream::runtime
