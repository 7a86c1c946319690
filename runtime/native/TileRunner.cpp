#include "runtime/native/TileRunner.h"

#include <cstring>

namespace costream::runtime {
namespace {

int64_t floorDivide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

} // namespace

Interval PortWindows::wholeTiles(Interval tiles) const {
  for (const std::vector<PortWindow> *side : {&inputs, &outputs})
    for (const auto &[port, bytes, first] : *side)
      tiles = overlap(tiles, {-floorDivide(-bytes.begin - port.lead, port.advance),
                              floorDivide(bytes.end + port.lead - port.reach, port.advance) + 1});
  return tiles;
}

TileRunner::TileRunner(const NativeKernel &kernel, void *globals)
    : scratch_(allocateZeroed(kernel.scratchBytes)) {
  context_.constants = kernel.constants;
  context_.globals = globals;
  context_.scratch = reinterpret_cast<char *>(scratch_.get());
}

std::byte *TileRunner::locate(const PortWindow &window, Interval tiles, size_t copy, bool isInput) {
  const Interval touched = bytesTouched(window.port, tiles);
  const Interval present = overlap(touched, window.bytes);
  if (present.size() == touched.size())
    return window.at(touched.begin);
  std::vector<std::byte> &bytes = copies_[copy];
  if (!isInput || present.empty()) {
    bytes.assign(touched.size(), std::byte{});
    return bytes.data();
  }
  bytes.assign(present.begin - touched.begin, std::byte{});
  bytes.insert(bytes.end(), window.at(present.begin), window.at(present.end));
  bytes.resize(touched.size());
  return bytes.data();
}

void TileRunner::deliver(const PortWindows &windows, Interval tiles) {
  for (size_t port = 0; port < outputs_.size(); ++port) {
    const PortWindow &window = windows.outputs[port];
    const Interval touched = bytesTouched(window.port, tiles);
    const Interval due = overlap(touched, window.bytes);
    if (!due.empty() && due.size() < touched.size())
      std::memcpy(window.at(due.begin),
                  static_cast<std::byte *>(outputs_[port]) + (due.begin - touched.begin),
                  due.size());
  }
}

void TileRunner::run(const Call &call, const PortWindows &windows, Interval tiles) {
  if (tiles.empty())
    return;
  copies_.resize(std::max(copies_.size(), windows.inputs.size() + windows.outputs.size()));
  inputs_.clear();
  outputs_.clear();
  for (const PortWindow &window : windows.inputs)
    inputs_.push_back(locate(window, tiles, inputs_.size(), /*isInput=*/true));
  for (const PortWindow &window : windows.outputs)
    outputs_.push_back(locate(window, tiles, inputs_.size() + outputs_.size(), /*isInput=*/false));
  context_.firstTile = tiles.begin;
  context_.firing = 0;
  call(context_, inputs_.data(), outputs_.data(), tiles.size());
  deliver(windows, tiles);
}

} // namespace costream::runtime
