// Runs the tiles of native kernels on the host's cores.
#pragma once

#include "runtime/HostNodes.h"
#include "runtime/Workers.h"
#include "runtime/native/TileRunner.h"

namespace costream::runtime {

class NativeWork {
public:
  NativeWork(const Plan &plan, const HostNodes &hostNodes, Faults &faults, int threads);

  /// Computes `tiles` on this thread and others, and reports any fault. It reads and writes nothing
  /// outside `windows`, so buffers need no margin and no alignment.
  void run(const Task &task, PortWindows windows, Interval tiles);

private:
  /// What a kernel keeps between batches.
  struct Instance {
    std::vector<std::unique_ptr<TileRunner>> runners; ///< For each thread, from its first tile.
    /// For a scan: a row for each of `tiles`, and one more state.
    std::vector<std::byte> summaries;
    std::vector<std::byte> states;
    Interval tiles;
  };

  TileRunner &runnerOf(const Task &task, int thread);
  void *stateOf(const Task &task) const { return hostNodes_.stateOf(plan_.indices[task.nodes][0]); }
  /// Fewer than `least` are not worth a thread.
  void share(Interval whole, int64_t least,
             const std::function<void(Interval piece, int thread)> &job);
  void runPiece(const Task &task, const TileRunner::Call &call, const PortWindows &windows,
                Interval piece, int thread);
  void shareSteps(const Task &task, const PortWindows &windows, Interval tiles);
  void runSteps(const Task &task, const PortWindows &windows, Interval tiles);
  void shareTiles(const Task &task, const TileRunner::Call &call, const PortWindows &windows,
                  Interval tiles);
  /// Gives the kernel's last input.
  PortWindow scan(const Task &task, PortWindows windows, Interval tiles);

  const Plan &plan_;
  const HostNodes &hostNodes_;
  Faults &faults_;
  int threads_;
  std::vector<Instance> instances_; ///< For each kernel.
  Workers workers_;
};

} // namespace costream::runtime
