#include "runtime/Scanner.h"

namespace costream::runtime {

Scanner::Scanner(Device &device, const Scan &scan)
    : device_(device), scan_(scan), summariesKernel_(device.makeKernel(scan.summaries.name)),
      carryKernel_(device.makeKernel(scan.carry.name)) {
  reserve(states_, 1);
}

void Scanner::reserve(Rows &rows, int64_t count) {
  if (count > rows.capacity)
    rows = {device_.allocate(2 * count * scan_.rowBytes), 2 * count};
}

void Scanner::advance(Interval tiles) {
  std::swap(states_, previous_);
  reserve(summaries_, tiles.size());
  reserve(states_, tiles.size() + 1);
  carryKernel_.setArg(0, summaries_.buffer);
  carryKernel_.setArg(1, previous_.buffer);
  carryKernel_.setArg(2, cl_uint(tiles.begin - tiles_.begin));
  carryKernel_.setArg(3, states_.buffer);
  carryKernel_.setArg(4, cl_uint(tiles.size()));
  carryKernel_.setArg(5, cl_long{tiles.begin});
  tiles_ = tiles;
}

void Scanner::enqueue(const Batch &batch, const std::vector<cl::Event> &after) {
  auto launch = [&](const cl::Kernel &kernel, const Scan::Pass &pass, int64_t tiles) {
    device_.kernels().submit(pass.name, batch.number, /*awaited=*/false,
                             [&](const cl::CommandQueue &queue, cl::Event *event) {
                               queue.enqueueNDRangeKernel(kernel, cl::NullRange, tiles * pass.items,
                                                          pass.groupSize, &after, event);
                             });
  };
  launch(summariesKernel_, scan_.summaries, tiles_.size());
  launch(carryKernel_, scan_.carry, 1);
}

} // namespace costream::runtime
