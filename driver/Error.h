// How the driver stops: by the runtime's errors, which carry a message and an exit status.
#pragma once

#include "runtime/Error.h"

#include <fmt/core.h>

namespace costream::driver {

/// Thrown once `Diagnostics` has said all there is to say. The exit status is 1.
struct Diagnosed {};

/// A fault in the machine, or in the files around the program.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw runtime::Error(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void failUsage(fmt::format_string<Args...> format, Args &&...args) {
  throw runtime::UsageError(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace costream::driver
