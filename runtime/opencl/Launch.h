// One function of the device's program, ready to enqueue.
#pragma once

#include "runtime/Batch.h"
#include "runtime/opencl/Device.h"

namespace costream::runtime {

struct Launch {
  /// `label` names it in a trace.
  Launch(Device &device, const Step &step, const char *label)
      : queue(&device.kernels()), step(step), label(label), code(device.makeKernel(step)) {}
  Launch(Device &device, const Step &step) : Launch(device, step, step.name) {}

  cl::Event enqueue(int64_t tiles, const Batch &batch, const std::vector<cl::Event> &after,
                    bool awaited = false) const {
    const int64_t groups = (tiles * step.itemsPerTile + step.groupSize - 1) / step.groupSize;
    return queue->submit(label, batch.number, awaited,
                         [&](const cl::CommandQueue &to, cl::Event *event) {
                           to.enqueueNDRangeKernel(code, cl::NullRange, groups * step.groupSize,
                                                   step.groupSize, &after, event);
                         });
  }

  Queue *queue;
  Step step;
  const char *label;
  cl::Kernel code;
};

} // namespace costream::runtime
