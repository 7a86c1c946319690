// What an executor asks of the application that a program is embedded in.
#pragma once

#include "runtime/Batch.h"
#include "runtime/OpenCL.h"

#include <string_view>

namespace costream::runtime {

/// Where some bytes lie: in host memory, or in an OpenCL buffer.
struct Place {
  std::byte *host = nullptr;
  cl_mem buffer = nullptr;
  int64_t offset = 0;
  bool goesToGpu = false; ///< It is host memory that only a transfer will read.

  Place operator+(int64_t bytes) const { return {host, buffer, offset + bytes, goesToGpu}; }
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
