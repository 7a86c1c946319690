// A timeline of a run, in the JSON trace format that Perfetto and Chrome read.
#pragma once

#include "runtime/Files.h"

#include <chrono>
#include <mutex>
#include <vector>

namespace costream::runtime {

/// Nanoseconds on the host's steady clock.
inline int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Spans go to the file as they come. Any thread may add them.
class Trace {
public:
  explicit Trace(const std::string &path);

  int addTrack(const std::string &name);
  /// The times are as `now` gives them.
  void addSpan(int track, std::string_view name, int64_t batch, int64_t start, int64_t end);
  void finish();

private:
  void write(const std::string &text) { file_.write(text.data(), std::ssize(text)); }

  std::mutex mutex_;
  OutputFile file_;
  int64_t origin_ = now();
  int tracks_ = 0;
};

} // namespace costream::runtime
