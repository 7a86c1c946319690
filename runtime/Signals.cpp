#include "runtime/Signals.h"

#include <atomic>
#include <chrono>
#include <csignal>

#include <fcntl.h>
#include <unistd.h>

namespace costream::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// Tools such as `timeout` signal a process and then its group, which is still one request.
constexpr std::chrono::milliseconds Echo{250};

/// A signal handler can tell this in no other way.
std::atomic<Clock::time_point> interruptedAt;

void onInterrupt(int signal) {
  if (!interrupted()) {
    interruptedAt = Clock::now();
  } else if (Clock::now() - interruptedAt.load() > Echo) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

} // namespace

void catchSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN); // The write then fails, as on a full disk.
  // A script's background jobs ignore Ctrl-C, and must go on doing so.
  if (std::signal(SIGINT, onInterrupt) == SIG_IGN)
    std::signal(SIGINT, SIG_IGN);
}

void reserveStandardStreams() {
  // `open` takes the lowest free number.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
}

bool interrupted() { return interruptedAt.load() != Clock::time_point(); }

} // namespace costream::runtime
