// The operators and routers that run on the host.
#pragma once

#include "runtime/Globals.h"
#include "runtime/HostOperator.h"
#include "runtime/Prints.h"
#include "runtime/Threads.h"

#include <span>

namespace costream::runtime {

/// For each edge; null for one that has no buffer on the host.
using HostBuffers = std::vector<std::unique_ptr<HostBuffer>>;

class HostNodes {
public:
  HostNodes(const Plan &plan, const Globals &globals, const HostBuffers &buffers, Printer &printer,
            Faults &faults);

  /// From now on, an operator that crashes ends the process with a message.
  void guardAgainstCrashes();
  /// Gives each operator a fresh state, and runs every `init`, in order. Throws `ProgramFault`.
  void initialise(uint64_t seed);
  /// All that kernels may read of what the `init`s have left: the globals, and their own states.
  std::vector<std::byte> kernelState() const;
  /// Takes the place of `initialise`, where only kernels will run.
  void adoptKernelState(const std::vector<std::byte> &bytes);
  /// What follows `Plan::tables` among the kernels' tables. Needs `initialise`.
  std::vector<std::byte> lateTables() const;
  /// Of an operator, after `initialise`; null if it has none.
  void *stateOf(int32_t node) const { return instances_[node].state.get(); }
  void *globals() const { return globals_.data(); }
  /// Does the task's share of a batch. Different tasks may run at once.
  void run(const Task &task, const Batch &batch);

private:
  /// A cache line to itself keeps one thread's writes from slowing another.
  struct alignas(64) Instance {
    HostMemory state;
    Context context;
    /// The windows of its next firing.
    std::vector<const void *> inputs;
    std::vector<void *> outputs;
    std::vector<int64_t> strides; ///< Bytes for each firing, inputs first.

    void moveWindows(int64_t firings);
  };

  /// Gives whether any operator has an `init`.
  bool makeStates(uint64_t seed);
  std::vector<std::span<std::byte>> kernelMemory() const;
  void runInits();
  void prepare(int32_t id, const Batch &batch);
  void runInLockstep(List<int32_t> nodes, const Batch &batch);
  /// `firings` follow straight on from the node's last ones.
  void fire(int32_t id, Interval firings);

  const Plan &plan_;
  const Globals &globals_;
  const HostBuffers &buffers_;
  Printer &printer_;
  Faults &faults_;
  std::vector<Instance> instances_;
  OperatorStack initStack_;
  bool guarded_ = false;
};

} // namespace costream::runtime
