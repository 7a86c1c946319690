#include "runtime/HostBuffer.h"

#include <cstdlib>
#include <cstring>

namespace costream::runtime {
namespace {

/// A cache line, and the widest vector.
constexpr int64_t Alignment = 64;

} // namespace

HostMemory allocateZeroed(int64_t size) {
  // Unlike `new`, this leaves the pages of a large block untouched until they are used.
  auto *memory = static_cast<std::byte *>(std::calloc(size + Alignment, 1));
  if (!memory)
    throw std::bad_alloc();
  return {HostMemory(memory, std::free), memory + -reinterpret_cast<uintptr_t>(memory) % Alignment};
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
