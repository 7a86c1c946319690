// The global and `extern` variables of one run.
#pragma once

#include "runtime/HostBuffer.h"

namespace costream::runtime {

class Globals {
public:
  explicit Globals(const Plan &plan);

  std::byte *data() const { return memory_.get(); }
  List<Extern> externs() const { return {externs_.data(), externs_.size()}; }

  /// Gives an `extern` variable a value that `reset` keeps.
  void set(size_t number, const void *value);
  /// Puts back the values that the variables start with.
  void reset();

private:
  void initialise();

  const Plan &plan_;
  HostMemory memory_;
  std::vector<Extern> externs_;
  std::vector<std::vector<std::byte>> given_; ///< For each extern; empty unless it was set.
};

} // namespace costream::runtime
