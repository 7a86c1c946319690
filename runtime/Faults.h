// The first fault of a run, in the order of the reference interpreter.
#pragma once

#include "runtime/Batch.h"
#include "runtime/Error.h"

#include <atomic>
#include <compare>
#include <mutex>
#include <optional>

namespace costream::runtime {

/// A node's turn in an iteration. Prints and faults are ordered by their turns.
struct Turn {
  int64_t iteration = INT64_MAX;
  int32_t node = INT32_MAX;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the implicit comparison with 0.
  auto operator<=>(const Turn &) const = default;
};

/// A failed check in the user's program. The message starts with its position.
struct ProgramFault : Error {
  explicit ProgramFault(const FaultSite &site)
      : Error(concat(site.position, ": error: ", site.message)) {}
};

/// Stages meet faults in no fixed order. After one, the batches under way still do every firing
/// that comes before it, which may reveal an earlier fault. Any thread may call these.
class Faults {
public:
  struct Found {
    int32_t node;
    int64_t firing;
    int32_t site;
  };

  explicit Faults(const Plan &plan) : plan_(plan) {}

  void report(int32_t node, int64_t firing, int32_t site);
  /// These two pass a fault from one executor to another.
  std::optional<Found> first() const;
  void report(std::optional<Found> found);
  bool any() const { return any_; }
  /// Later than every turn, if there is no fault.
  Turn turn() const;
  /// How many of the first `firings` firings of `node` come before the fault.
  int64_t allowed(int32_t node, int64_t firings) const;
  /// Those of a kernel's `tiles` in `batch` that start before the fault. What follows it was never
  /// computed, and a loop might not end on that.
  Interval allowed(const Task &task, List<KernelPort> ports, const Batch &batch,
                   Interval tiles) const;
  void throwIfAny() const;

private:
  const Plan &plan_;
  std::atomic<bool> any_ = false;
  mutable std::mutex mutex_;
  Turn turn_;
  int64_t firing_ = 0;
  int32_t site_ = 0;
};

} // namespace costream::runtime
