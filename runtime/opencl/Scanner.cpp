#include "runtime/opencl/Scanner.h"

namespace costream::runtime {

Scanner::Scanner(Device &device, const Scan &scan)
    : device_(device), scan_(scan), summarise_(device, scan.summaries), carry_(device, scan.carry) {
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
  carry_.code.setArg(0, summaries_.buffer);
  carry_.code.setArg(1, previous_.buffer);
  carry_.code.setArg(2, cl_uint(tiles.begin - tiles_.begin));
  carry_.code.setArg(3, states_.buffer);
  carry_.code.setArg(4, cl_uint(tiles.size()));
  carry_.code.setArg(5, cl_long{tiles.begin});
  tiles_ = tiles;
}

void Scanner::enqueue(const Batch &batch, const std::vector<cl::Event> &after) {
  summarise_.enqueue(tiles_.size(), batch, after);
  carry_.enqueue(1, batch, after);
}

} // namespace costream::runtime
