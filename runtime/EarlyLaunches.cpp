#include "runtime/EarlyLaunches.h"

namespace costream::runtime {

EarlyLaunches::EarlyLaunches(Device &device, List<EarlyLaunch> launches) : device_(&device) {
  for (const EarlyLaunch &launch : launches)
    steps_.push_back({&launch, device.makeKernel(launch.name)});
}

const cl::Buffer &EarlyLaunches::enqueue(size_t number, cl_uint argument, int64_t tiles,
                                         const Batch &batch, const std::vector<cl::Event> &after) {
  Step &step = steps_[number];
  const EarlyLaunch &launch = *step.launch;
  const int64_t ownTiles = ((tiles - 1) * launch.advance + launch.reach - 1) / launch.tileBytes + 1;
  if (ownTiles * launch.tileBytes > step.capacity) {
    // Batches of one size differ by a tile or two.
    step.capacity = ownTiles * launch.tileBytes + 2 * (launch.advance + launch.tileBytes);
    step.results = device_->allocate(step.capacity);
  }
  for (size_t user = number; user < steps_.size(); ++user) {
    steps_[user].kernel.setArg(argument, step.results);
    steps_[user].kernel.setArg(argument + 1, cl_uint{0});
  }
  device_->kernels().submit(launch.name, batch.number, /*awaited=*/false,
                            [&](const cl::CommandQueue &queue, cl::Event *event) {
                              queue.enqueueNDRangeKernel(step.kernel, cl::NullRange,
                                                         ownTiles * launch.itemsPerTile,
                                                         launch.groupSize, &after, event);
                            });
  return step.results;
}

} // namespace costream::runtime
