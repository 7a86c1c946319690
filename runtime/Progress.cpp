#include "runtime/Progress.h"

#include "runtime/Error.h"
#include "runtime/Firings.h"
#include "runtime/Prints.h"

#include <algorithm>
#include <condition_variable>

#include <unistd.h>

namespace costream::runtime {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds FirstLine{1000};
constexpr std::chrono::milliseconds NextLine{500};

/// Such as "12.3 M".
std::string withPrefix(double number) {
  const char *prefix = "kMGTPE";
  if (number < 999.5)
    return concat(int64_t(number), " ");
  for (number /= 1000; number >= 999.5; number /= 1000)
    ++prefix;
  char text[16];
  std::snprintf(text, sizeof text, "%.3g %c ", number, *prefix);
  return text;
}

std::string asClock(double time) {
  const auto seconds = int64_t(time);
  return concat(seconds / 60, seconds % 60 < 10 ? ":0" : ":", seconds % 60);
}

void draw(const std::string &line) {
  // A job that was sent to the background would write over the prompt.
  if (const pid_t front = tcgetpgrp(STDERR_FILENO); front <= 0 || front == getpgrp())
    std::fprintf(stderr, "\r%s\033[K", line.c_str());
}

void follow(const std::stop_token &stop, const Meter &meter, const char *verb) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  const Clock::time_point start = Clock::now();
  auto sleep = [&](Clock::duration time) {
    return !timer.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
  };
  if (!sleep(FirstLine))
    return;
  do {
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const auto tokens = double(meter.tokens);
    std::string line = concat(asClock(seconds), "  ", withPrefix(tokens), "tokens ", verb, ", ",
                              withPrefix(tokens / seconds), "a second");
    if (const double fraction = meter.fraction; fraction > 0)
      line +=
          concat(", ", int(100 * fraction), "%, ", asClock(seconds / fraction - seconds), " left");
    draw(line);
  } while (sleep(NextLine));
  draw("");
}

} // namespace

Progress::Progress(const Plan &plan, const Options &options, const PortFiles &files) {
  if (options.quiet || options.bench != Options::Bench::Off || !isatty(STDERR_FILENO) ||
      plan.ports.size() == 0)
    return;
  const bool dataShows = files.printStream() != stdout && isatty(STDOUT_FILENO);
  const bool printsShow =
      isatty(fileno(files.printStream())) &&
      std::ranges::any_of(plan.nodes, [&](auto &node) { return prints(plan, node); });
  if (dataShows || printsShow)
    return;
  const Port *port = std::ranges::find(plan.ports, hasInput(plan), &Port::isInput);
  thread_ = std::jthread(follow, std::cref(files.meter(port - plan.ports.begin())),
                         port->isInput ? "read" : "written");
}

} // namespace costream::runtime
