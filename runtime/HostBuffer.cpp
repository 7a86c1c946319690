#include "runtime/HostBuffer.h"

#include <cstdlib>
#include <cstring>

#include <sys/mman.h>

namespace costream::runtime {
namespace {

constexpr int64_t LineBytes = 64;
constexpr int64_t HugePageBytes = 2 << 20;

} // namespace

HostMemory allocateZeroed(int64_t size) {
  // Streaming through small pages is slower, and a huge one takes less time to fault in.
  const bool isLarge = size >= HugePageBytes / 2;
  const int64_t unit = isLarge ? HugePageBytes : LineBytes;
  // Unlike `new`, this leaves the pages of a large block untouched until they are used.
  auto *memory = static_cast<std::byte *>(std::calloc(size + 2 * unit, 1));
  if (!memory)
    throw std::bad_alloc();
  std::byte *const start = memory + -reinterpret_cast<uintptr_t>(memory) % unit;
  if (isLarge)
    madvise(start, (size + unit / 2) / unit * unit, MADV_HUGEPAGE);
  return {HostMemory(memory, std::free), start};
}

void HostBuffer::open(int64_t batch, int64_t keep, Interval fresh) {
  const Slot previous = slotBefore(batch); // With one slot, `reserve` may replace its memory.
  reserve(batch, keep, fresh);
  copyKept(previous, batch, {keep, fresh.begin});
}

void HostBuffer::reserve(int64_t batch, int64_t keep, Interval fresh) {
  Slot &slot = slots_[batch % slots_.size()];
  slot.base = sizing_.baseFor(std::min(keep, fresh.begin));
  const int64_t needed = fresh.end - slot.base;
  const int shrinkage = shrinkage_;
  SlotSizing sizing = sizing_;
  sizing.expected /= shrinkage;
  if (slot.shrinkage != shrinkage && needed <= sizing.capacityFor(0, /*outgrown=*/false))
    slot = {.base = slot.base, .shrinkage = shrinkage};
  if (needed <= slot.capacity)
    return;
  slot.capacity = sizing.capacityFor(needed, /*outgrown=*/slot.memory != nullptr);
  slot.memory = allocate_(slot.capacity);
}

void HostBuffer::carry(int64_t batch, int64_t keep, Interval fresh) {
  copyKept(slotBefore(batch), batch, {keep, fresh.begin});
}

void HostBuffer::copyKept(const Slot &from, int64_t batch, Interval kept) {
  if (!kept.empty() && from.at(kept.begin) != at(batch, kept.begin))
    std::memmove(at(batch, kept.begin), from.at(kept.begin), kept.size());
}

} // namespace costream::runtime
