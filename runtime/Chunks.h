// The caller's side of a library's ports: the chunks of one call, and the output that waits.
#pragma once

#include "runtime/Copier.h"
#include "runtime/Library.h"
#include "runtime/Planner.h"

#include <deque>
#include <span>

namespace costream::runtime {

/// The arguments of `costream_process` or `costream_predict`.
struct Call {
  std::span<const costream_input> inputs;
  std::span<costream_output> outputs;
  bool flushes = false;
};

class Chunks final : public Caller {
public:
  Chunks(const Plan &plan, const CallerQueue *queue);

  /// Checks the call's ports and counts, and gives what it adds to the streams. Throws
  /// `UsageError`.
  const Offer &offerOf(const Call &call);
  /// Sets the call's counts to the tokens that would wait after the firings, if there are new ones.
  void predict(const Call &call, const Counts *fired) const;
  /// Checks the call's memory, which then serves `take` and `give`, and fills it with the output
  /// that waits. Needs `offerOf`. Throws `UsageError`.
  void open(const Call &call);
  /// Waits until the call's buffers are no longer in use.
  void close() noexcept;
  void restart();

  void take(int32_t port, Place to, int64_t count) override;
  void give(int32_t port, Place from, int64_t count) override;
  void print(std::string_view text) override { prints += text; }

  std::string prints;

private:
  /// For one of `Plan::ports`.
  struct End {
    explicit End(const CallerQueue *queue) : copier(queue) {}

    Copier copier;
    int32_t node = 0;
    bool isNamed = false; ///< By this call.
    Place next;           ///< In the caller's memory.
    costream_output *output = nullptr;
    int64_t touched =
        0;             ///< The bytes at the start of an output's room that are known to have pages.
    int64_t given = 0; ///< An output's tokens since the start of its stream.
    Backlog backlog;
  };

  int32_t claim(const std::vector<int32_t> &ports, int number, const char *direction);
  Place placeOf(int32_t port, const void *tokens, _cl_mem *buffer, size_t offset,
                size_t count) const;
  /// Takes up to `count` tokens of the room in an output's chunk, and gives their place and size.
  std::pair<Place, int64_t> fill(int32_t port, int64_t count);
  int64_t tokenSize(int32_t port) const { return plan_.ports[port].token.size; }

  const Plan &plan_;
  const CallerQueue *queue_;
  /// From the caller's numbers to the plan's.
  std::vector<int32_t> inputs_;
  std::vector<int32_t> outputs_;
  std::deque<End> ends_;
  Offer offer_;
};

} // namespace costream::runtime
