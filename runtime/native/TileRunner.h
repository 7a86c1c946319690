// One thread's calls to the functions of a native kernel.
#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/HostOperator.h"

namespace costream::runtime {

/// The bytes of a port's stream that a batch may read or must write, and where they lie.
struct PortWindow {
  KernelPort port;
  Interval bytes;
  std::byte *first = nullptr;

  std::byte *at(int64_t position) const { return first + (position - bytes.begin); }
};

struct PortWindows {
  std::vector<PortWindow> inputs;
  std::vector<PortWindow> outputs;

  /// Those of `tiles` that touch nothing outside the windows.
  Interval wholeTiles(Interval tiles) const;
};

/// The first and last tiles of a batch reach outside its windows. For those it copies the window,
/// so the bytes that do not exist read as zero, and those that are not due are dropped.
class alignas(64) TileRunner {
public:
  using Call = std::function<void(NativeContext &, const void *const *inputs, void *const *outputs,
                                  int64_t count)>;

  TileRunner(const NativeKernel &kernel, void *globals);

  /// Throws `Fault`.
  void run(const Call &call, const PortWindows &windows, Interval tiles);
  /// The tile that the last fault was in.
  int64_t faultyTile() const { return context_.firstTile + context_.firing; }

private:
  /// Gives the first byte that `tiles` touch, in the window or else in copy number `copy`.
  std::byte *locate(const PortWindow &window, Interval tiles, size_t copy, bool isInput);
  void deliver(const PortWindows &windows, Interval tiles);

  HostMemory scratch_;
  NativeContext context_;
  std::vector<std::vector<std::byte>> copies_; ///< For each port, inputs first.
  std::vector<const void *> inputs_;
  std::vector<void *> outputs_;
};

} // namespace costream::runtime
