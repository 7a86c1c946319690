#include "runtime/Prints.h"

#include "runtime/Files.h"
#include "runtime/Format.h"
#include "runtime/HostOperator.h"

#include <queue>
#include <utility>

namespace costream::runtime {
namespace {

template <typename Number>
void printNumber(PrintBuffer &buffer, Number number, void (*format)(std::string &, Number)) {
  if (buffer.formats)
    format(buffer.text, number);
  else
    buffer.text.append(reinterpret_cast<const char *>(&number), sizeof number);
}

} // namespace

void Context::printText(const char *text, size_t size) { prints->text.append(text, size); }
void Context::printString(const char *text) { appendString(prints->text, text); }
void Context::printCharacter(char character) { prints->text += character; }
void Context::printSigned(int64_t number) { printNumber(*prints, number, appendSigned); }
void Context::printUnsigned(uint64_t number) { printNumber(*prints, number, appendUnsigned); }
void Context::printReal(double number) { printNumber(*prints, number, appendReal); }

bool prints(const Plan &plan, const Node &node) {
  return node.kind == Node::Kind::Operator && node.index >= 0 && plan.operators[node.index].prints;
}

Printer::Printer(const Plan &plan, Sink sink, int64_t depth, bool split)
    : plan_(plan), sink_(std::move(sink)) {
  const bool awaitsFaults = !split && plan.faultSites.size() > 0;
  for (int32_t id = 0; id < std::ssize(plan.nodes); ++id) {
    const Node &node = plan.nodes[id];
    if (prints(plan, node))
      sources_.push_back({id, std::vector(depth, makeBuffer())});
    if (prints(plan, node) || (awaitsFaults && node.kind == Node::Kind::Operator))
      awaited_.push_back(id);
  }
}

PrintBuffer &Printer::bufferOf(int32_t node, int64_t batch) {
  Source &source = *std::partition_point(sources_.begin(), sources_.end(),
                                         [&](const Source &other) { return other.node < node; });
  return source.buffers[batch % source.buffers.size()];
}

void Printer::collect(const Batch &batch, Turn last) {
  for (Source &source : sources_) {
    PrintBuffer &buffer = source.buffers[batch.number % source.buffers.size()];
    if (sink_ && !buffer.segments.empty())
      source.held.push_back(std::exchange(buffer, makeBuffer()));
    buffer.text.clear();
    buffer.segments.clear();
  }
  for (const int32_t node : awaited_)
    if (!batch.finished[node])
      last = std::min(last, {iterationOf(plan_.nodes[node], batch.after[node]), node});
  release(last);
}

void Printer::release(Turn last) {
  using Entry = std::pair<Turn, Source *>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
  for (Source &source : sources_)
    if (!source.held.empty())
      waiting.emplace(source.nextTurn(), &source);

  std::string text;
  while (!waiting.empty() && waiting.top().first <= last) {
    Source &source = *waiting.top().second;
    waiting.pop();
    source.takeThrough(waiting.empty() ? last : std::min(last, waiting.top().first), text);
    if (!source.held.empty())
      waiting.emplace(source.nextTurn(), &source);
  }
  write(text);
}

void Printer::clear() {
  for (Source &source : sources_) {
    source.held.clear();
    source.segment = 0;
  }
}

/// Takes from the oldest buffer only.
void Printer::Source::takeThrough(Turn last, std::string &text) {
  const PrintBuffer &buffer = held.front();
  const size_t begin = segment == 0 ? 0 : buffer.segments[segment - 1].end;
  do
    ++segment;
  while (segment < buffer.segments.size() && nextTurn() <= last);
  text.append(buffer.text, begin, buffer.segments[segment - 1].end - begin);
  if (segment == buffer.segments.size()) {
    held.pop_front();
    segment = 0;
  }
}

void Printer::write(std::string_view text) {
  if (sink_ && !text.empty())
    sink_(text);
}

Printer::Sink sinkFor(std::FILE *stream) {
  if (!stream)
    return nullptr;
  return [stream](std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0)
      failToWrite("the program's prints");
  };
}

} // namespace costream::runtime
