#include "runtime/Trace.h"

#include "runtime/Error.h"
#include "runtime/Json.h"

#include <cstdio>

namespace costream::runtime {
namespace {

std::string microseconds(int64_t nanoseconds) {
  char text[32];
  std::snprintf(text, sizeof text, "%.3f", static_cast<double>(nanoseconds) / 1e3);
  return text;
}

} // namespace

Trace::Trace(const std::string &path) : file_(path) {
  write(R"({"displayTimeUnit":"ms","traceEvents":[)"
        "\n"
        R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"stream program"}})");
}

int Trace::addTrack(const std::string &name) {
  const std::lock_guard lock(mutex_);
  write(concat(",\n", R"({"ph":"M","pid":1,"tid":)", ++tracks_,
               R"(,"name":"thread_name","args":{"name":)", jsonString(name), "}}"));
  return tracks_;
}

void Trace::addSpan(int track, std::string_view name, int64_t batch, int64_t start, int64_t end) {
  const std::string event =
      concat(",\n", R"({"ph":"X","pid":1,"tid":)", track, R"(,"name":)", jsonString(name),
             R"(,"ts":)", microseconds(start - origin_), R"(,"dur":)", microseconds(end - start),
             R"(,"args":{"batch":)", batch, "}}");
  const std::lock_guard lock(mutex_);
  write(event);
}

void Trace::finish() {
  write("\n]}\n");
  file_.commit();
}

} // namespace costream::runtime
