// Computes what a kernel reads from global memory besides its streams.
#pragma once

#include "runtime/Batch.h"
#include "runtime/Device.h"

namespace costream::runtime {

/// The `EarlyLaunch`es of one kernel, and the buffers for their results.
class EarlyLaunches {
public:
  EarlyLaunches(Device &device, List<EarlyLaunch> launches);

  /// They share the kernel's arguments, as far as its last stream of input.
  template <typename Value>
  void setArgument(cl_uint index, const Value &value) {
    for (Step &step : steps_)
      step.kernel.setArg(index, value);
  }

  size_t size() const { return steps_.size(); }
  /// Enqueues launch `number` for `tiles` tiles of the kernel. Its results take the two arguments
  /// from `argument` on, in it and in the later ones.
  const cl::Buffer &enqueue(size_t number, cl_uint argument, int64_t tiles, const Batch &batch,
                            const std::vector<cl::Event> &after);

private:
  struct Step {
    const EarlyLaunch *launch;
    cl::Kernel kernel;
    cl::Buffer results;
    int64_t capacity = 0;
  };

  Device *device_;
  std::vector<Step> steps_;
};

} // namespace costream::runtime
