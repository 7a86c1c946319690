// Moves tokens between a caller's memory or buffers and ours.
#pragma once

#include "runtime/Caller.h"
#include "runtime/HostBuffer.h"
#include "runtime/Workers.h"

namespace costream::runtime {

/// One thread at a time may use it.
class Copier {
public:
  /// `queue` is the caller's, or null if there are no buffers.
  explicit Copier(const CallerQueue *queue) : queue_(queue) {}

  const CallerQueue *queue() const { return queue_; }
  /// A copy between two buffers is only queued; the others are complete on return.
  void copy(Place to, Place from, int64_t size);
  /// Before `size` bytes are copied to the start of `room` bytes at `to`, which may never have been
  /// touched, has the system back some of the room with pages. Gives how much.
  int64_t touchAhead(std::byte *to, int64_t size, int64_t room);

private:
  void copyOnHost(Place to, Place from, int64_t size);

  const CallerQueue *queue_;
  Workers workers_;
};

/// Output that waits to be pulled: on the device if there is a queue, and else on the host.
class Backlog {
public:
  int64_t size() const { return end_ - begin_; }
  void append(Copier &copier, Place from, int64_t bytes);
  void take(Copier &copier, Place to, int64_t bytes);
  void clear() { begin_ = end_ = 0; }

private:
  Place start() const { return {host_.get(), buffer_.get()}; }
  void moveToBlockOf(Copier &copier, int64_t capacity);

  HostMemory host_;
  std::shared_ptr<_cl_mem> buffer_;
  int64_t capacity_ = 0;
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

} // namespace costream::runtime
