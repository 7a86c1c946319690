// How the runtime reports what stops a run.
#pragma once

#include <stdexcept>
#include <string>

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

} // namespace costream::runtime
