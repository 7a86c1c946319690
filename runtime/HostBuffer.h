// An edge's tokens in host memory.
#pragma once

#include "runtime/Batch.h"

#include <atomic>
#include <functional>
#include <memory>

namespace costream::runtime {

using HostMemory = std::shared_ptr<std::byte>;
/// Throws `std::bad_alloc`.
HostMemory allocateZeroed(int64_t size);

/// How the slots of one buffer are sized, on the host and on the device alike.
struct SlotSizing {
  int64_t expected = 0;  ///< The new bytes in a full batch.
  int64_t margin = 0;    ///< For what carries over, and for whole tiles.
  int64_t alignment = 1; ///< A slot starts at a multiple of this in its stream.

  int64_t baseFor(int64_t position) const {
    return position - (position % alignment + alignment) % alignment;
  }
  /// A slot is allocated at its first use. It is replaced only if a batch outgrows it, as when one
  /// firing waits for the tokens of many batches.
  int64_t capacityFor(int64_t needed, bool outgrown) const {
    const int64_t bytes = std::max(needed, expected);
    return bytes + bytes / (outgrown ? 2 : 32) + margin + alignment;
  }
};

/// Batch b uses slot b modulo the slot count. A slot holds one unbroken run of the stream: what its
/// reader keeps from earlier batches, then the new tokens.
class HostBuffer {
public:
  using Allocator = std::function<HostMemory(int64_t size)>;

  HostBuffer(int64_t slots, SlotSizing sizing, Allocator allocate)
      : slots_(slots), sizing_(sizing), allocate_(std::move(allocate)) {}

  /// Readies the batch's slot for the bytes `fresh`, and carries over those from `keep` on.
  void open(int64_t batch, int64_t keep, Interval fresh);
  /// `open` in two halves, for a writer that starts a batch before the one before is complete.
  /// Needs more than one slot.
  void reserve(int64_t batch, int64_t keep, Interval fresh);
  void carry(int64_t batch, int64_t keep, Interval fresh);

  /// Batches are about to become this many times smaller. Any thread may say so. Each slot is
  /// replaced when it first gets such a batch.
  void shrink(int times) { shrinkage_ = times; }

  std::byte *at(int64_t batch, int64_t position) const {
    return slots_[batch % slots_.size()].at(position);
  }
  /// Likewise, and keeps the memory alive.
  HostMemory share(int64_t batch, int64_t position) const {
    return {slots_[batch % slots_.size()].memory, at(batch, position)};
  }

private:
  struct Slot {
    HostMemory memory;
    int64_t capacity = 0;
    int64_t base = 0; ///< The stream position of its first byte.
    int shrinkage = 1;

    std::byte *at(int64_t position) const { return memory.get() + (position - base); }
  };

  const Slot &slotBefore(int64_t batch) const {
    return slots_[(batch + slots_.size() - 1) % slots_.size()];
  }
  void copyKept(const Slot &from, int64_t batch, Interval kept);

  std::vector<Slot> slots_;
  SlotSizing sizing_;
  Allocator allocate_;
  std::atomic<int> shrinkage_ = 1;
};

} // namespace costream::runtime
