#include "runtime/Copier.h"

#include <cstring>

namespace costream::runtime {
namespace {

/// For each thread that shares a copy. Alone, one has a fifth of a GPU link's rate.
constexpr int64_t PieceSize = 512 << 10;
/// Less is done before another thread has woken.
constexpr int64_t LeastSharedCopy = 3 * PieceSize;

void check(cl_int status, const char *function) {
  if (status != CL_SUCCESS)
    throw cl::Error(status, function);
}

} // namespace

void Copier::copy(Place to, Place from, int64_t size) {
  if (size == 0)
    return;
  if (to.buffer && from.buffer)
    check(clEnqueueCopyBuffer(queue_(), from.buffer, to.buffer, from.offset, to.offset, size, 0,
                              nullptr, nullptr),
          "clEnqueueCopyBuffer");
  else if (to.buffer)
    check(clEnqueueWriteBuffer(queue_(), to.buffer, CL_TRUE, to.offset, size,
                               from.host + from.offset, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  else if (from.buffer)
    check(clEnqueueReadBuffer(queue_(), from.buffer, CL_TRUE, from.offset, size,
                              to.host + to.offset, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  else
    copyOnHost(to.host + to.offset, from.host + from.offset, size);
}

void Copier::copyOnHost(std::byte *to, const std::byte *from, int64_t size) {
  if (size < LeastSharedCopy) {
    std::memcpy(to, from, size);
    return;
  }
  workers_.share(size, PieceSize, [&](int64_t begin, int64_t end) {
    std::memcpy(to + begin, from + begin, end - begin);
  });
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
  if (copier.queue()())
    larger.buffer_ =
        cl::Buffer(copier.queue().getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, capacity);
  else
    larger.host_ = allocateZeroed(capacity);
  larger.append(copier, start() + begin_, size());
  *this = std::move(larger);
}

} // namespace costream::runtime
