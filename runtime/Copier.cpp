#include "runtime/Copier.h"

#include <cstring>

#include <sys/mman.h>
#include <unistd.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace costream::runtime {
namespace {

/// For each thread that shares a copy. Alone, one has a fifth of a GPU link's rate.
constexpr int64_t PieceSize = 128 << 10;
/// Less is done before another thread has woken.
constexpr int64_t LeastSharedCopy = 1 << 20;
/// Less is not worth the wait for memory.
constexpr int64_t LeastCopyPastCache = 128 << 10;

constexpr int64_t HugePageSize = 2 << 20;

void copyThroughCache(std::byte *to, const std::byte *from, int64_t size) {
  std::memcpy(to, from, size);
}

/// A GPU reads memory faster than it reads what a core has just written to its cache.
void copyPastCache(std::byte *to, const std::byte *from, int64_t size) {
  int64_t done = 0;
#ifdef __SSE2__
  constexpr int64_t LineSize = 64;
  done = std::min<int64_t>(-reinterpret_cast<uintptr_t>(to) % LineSize, size);
  std::memcpy(to, from, done);
  for (; done + LineSize <= size; done += LineSize) {
    const auto *source = reinterpret_cast<const __m128i *>(from + done);
    auto *target = reinterpret_cast<__m128i *>(to + done);
#pragma GCC unroll 4
    for (size_t part = 0; part < LineSize / sizeof(__m128i); ++part)
      _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, size - done);
}

} // namespace

void Copier::copy(Place to, Place from, int64_t size) {
  if (size == 0)
    return;
  if (to.buffer || from.buffer)
    queue_->copy(to, from, size);
  else
    copyOnHost(to, from, size);
}

void Copier::copyOnHost(Place to, Place from, int64_t size) {
  const auto copyBytes =
      to.goesToGpu && size >= LeastCopyPastCache ? copyPastCache : copyThroughCache;
  auto copyPiece = [&](int64_t begin, int64_t end) {
    copyBytes(to.host + to.offset + begin, from.host + from.offset + begin, end - begin);
  };
  if (size < LeastSharedCopy)
    copyPiece(0, size);
  else
    workers_.share(size, PieceSize, copyPiece);
}

/// A fresh huge page takes longer to clear than a batch takes to arrive, so many are cleared at
/// once.
int64_t Copier::touchAhead([[maybe_unused]] std::byte *to, int64_t size, int64_t room) {
  if (size < LeastSharedCopy)
    return 0;
  const int64_t ahead = std::min(room, size + 12 * HugePageSize);
#ifdef MADV_POPULATE_WRITE
  const auto address = reinterpret_cast<int64_t>(to);
  const int64_t skew = address % HugePageSize;
  workers_.share(skew + ahead, HugePageSize, [&](int64_t begin, int64_t end) {
    begin = std::max(begin, skew - address % getpagesize());
    madvise(to - skew + begin, end - begin, MADV_POPULATE_WRITE); // Only a hint, so it may fail.
  });
#endif
  return ahead;
}

void Backlog::append(Copier &copier, Place from, int64_t bytes) {
  if (end_ + bytes > capacity_)
    moveToBlockOf(copier, 2 * size() + bytes + PieceSize);
  copier.copy(start() + end_, from, bytes);
  end_ += bytes;
}

void Backlog::take(Copier &copier, Place to, int64_t bytes) {
  copier.copy(to, start() + begin_, bytes);
  begin_ += bytes;
  if (size() == 0)
    clear();
}

void Backlog::moveToBlockOf(Copier &copier, int64_t capacity) {
  Backlog larger;
  larger.capacity_ = capacity;
  if (copier.queue())
    larger.buffer_ = copier.queue()->allocate(capacity);
  else
    larger.host_ = allocateZeroed(capacity);
  larger.append(copier, start() + begin_, size());
  *this = std::move(larger);
}

} // namespace costream::runtime
