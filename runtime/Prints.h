// Collects what operators print on their own threads, and writes it in the language's order.
#pragma once

#include "runtime/Batch.h"
#include "runtime/Faults.h"

#include <deque>
#include <functional>
#include <string>

namespace costream::runtime {

/// What one node printed in one batch.
class PrintBuffer {
public:
  struct Segment {
    int64_t iteration;
    size_t end;
  };

  /// Assigns the text since the last call to `iteration`.
  void endSegment(int64_t iteration) {
    if (text.size() > (segments.empty() ? 0 : segments.back().end))
      segments.push_back({iteration, text.size()});
  }

  bool formats = true; ///< A benchmark collects the bits of each number instead.
  std::string text;
  std::vector<Segment> segments;
};

class Printer {
public:
  using Sink = std::function<void(std::string_view text)>;

  /// With no `sink`, prints are collected, but neither formatted nor written. Up to `depth`
  /// batches may be under way. Prints also wait for the turns of operators that might fault before
  /// them, unless iterations are `split`, when that could take any amount of memory.
  Printer(const Plan &plan, Sink sink, int64_t depth, bool split);

  /// Where `node`, whose operator prints, does so in a batch.
  PrintBuffer &bufferOf(int32_t node, int64_t batch);
  /// Takes a finished batch, and writes all that no later batch can precede, as far as `last`.
  void collect(const Batch &batch, Turn last);
  /// Writes what is still held, as far as `last`.
  void release(Turn last);
  /// Drops what is still held.
  void clear();

  /// For `init`s, which run one at a time.
  PrintBuffer makeBuffer() const { return {.formats = sink_ != nullptr}; }
  void write(std::string_view text);

private:
  struct Source {
    int32_t node;
    std::vector<PrintBuffer> buffers; ///< One for each batch under way.
    std::deque<PrintBuffer> held;
    size_t segment = 0; ///< The first of `held.front()` that is not written.

    Turn nextTurn() const { return {held.front().segments[segment].iteration, node}; }
    void takeThrough(Turn last, std::string &text);
  };

  const Plan &plan_;
  Sink sink_;
  std::vector<Source> sources_;
  std::vector<int32_t> awaited_; ///< The nodes whose turns no print may overtake.
};

bool prints(const Plan &plan, const Node &node);

Printer::Sink sinkFor(std::FILE *stream);

} // namespace costream::runtime
