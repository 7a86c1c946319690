// What an executor asks of the application that a program is embedded in.
#pragma once

#include "runtime/Batch.h"

#include <memory>
#include <optional>
#include <string_view>

// NOLINTBEGIN(bugprone-reserved-identifier): OpenCL's handles point to these.
struct _cl_mem;
struct _cl_command_queue;
// NOLINTEND(bugprone-reserved-identifier)

namespace costream::runtime {

/// Where some bytes lie: in host memory, or in an OpenCL buffer.
struct Place {
  std::byte *host = nullptr;
  _cl_mem *buffer = nullptr;
  int64_t offset = 0;
  bool goesToGpu = false; ///< It is host memory that only a transfer will read.

  Place operator+(int64_t bytes) const { return {host, buffer, offset + bytes, goesToGpu}; }
};

/// The queue on which the caller's buffers may be used.
class CallerQueue {
public:
  virtual ~CallerQueue() = default;

  /// At least one side is a buffer. If both are, the copy is only queued.
  virtual void copy(Place to, Place from, int64_t size) const = 0;
  /// Nothing, if the buffer is of another context.
  virtual std::optional<size_t> sizeOf(_cl_mem *buffer) const = 0;
  virtual std::shared_ptr<_cl_mem> allocate(int64_t size) const = 0;
  virtual void finish() const noexcept = 0;
};

/// Ports are numbered as in `Plan::ports`. Calls for different ports may come at once.
class Caller {
public:
  virtual ~Caller() = default;

  /// Copies an input's next `count` tokens, which the caller has offered.
  virtual void take(int32_t port, Place to, int64_t count) = 0;
  /// Copies an output's next `count` tokens away.
  virtual void give(int32_t port, Place from, int64_t count) = 0;
  virtual void print(std::string_view text) = 0;
};

} // namespace costream::runtime
