#include "runtime/opencl/KernelLaunches.h"

namespace costream::runtime {
namespace {

enum Argument : cl_uint { Tables, FaultWords, Tiles, FirstTile, FirstPort };

} // namespace

template <typename Value>
void KernelLaunches::setArgument(cl_uint index, const Value &value, size_t firstEarly) {
  for (size_t number = firstEarly; number < early_.size(); ++number)
    early_[number].launch.code.setArg(index, value);
  if (scanner_)
    scanner_->summariesKernel().setArg(index, value);
  for (Launch &step : steps_)
    step.code.setArg(index, value);
}

KernelLaunches::KernelLaunches(Device &device, const Plan &plan, const Task &task, int32_t inputs,
                               const cl::Buffer &tables, const cl::Buffer &faultWords)
    : device_(device), kernel_(plan.kernels[task.kernel]), inputs_(inputs) {
  for (const EarlyLaunch &early : plan.earlyLaunches[kernel_.earlyLaunches])
    early_.push_back({&early, {device, early.step}});
  if (kernel_.scan.rowBytes > 0)
    scanner_.emplace(device, kernel_.scan);
  for (const Step &step : plan.steps[kernel_.earlierSteps])
    steps_.emplace_back(device, step);
  steps_.emplace_back(device, Step{kernel_.name, kernel_.groupSize, kernel_.itemsPerTile},
                      task.name);
  setArgument(Tables, tables);
  setArgument(FaultWords, faultWords);
  if (kernel_.numbers >= 0)
    setArgument(FirstPort + 2 * kernel_.ports.count, cl_long{kernel_.numbers});
}

void KernelLaunches::bind(int32_t place, const cl::Buffer &buffer, int64_t offset,
                          size_t firstEarly) {
  setArgument(FirstPort + 2 * place, buffer, firstEarly);
  setArgument(FirstPort + 2 * place + 1, cl_uint(offset), firstEarly);
}

void KernelLaunches::bindPort(int32_t port, const cl::Buffer &buffer, int64_t offset) {
  if (port < inputs_)
    bind(port, buffer, offset, 0);
  else
    bind(port + int32_t(early_.size()) + (scanner_ ? 1 : 0), buffer, offset, early_.size());
}

void KernelLaunches::bindScratch(const cl::Buffer &buffer) {
  setArgument(FirstPort + 2 * kernel_.ports.count + (kernel_.numbers >= 0 ? 1 : 0), buffer);
}

void KernelLaunches::enqueueEarly(size_t number, int64_t tiles, const Batch &batch,
                                  const std::vector<cl::Event> &after) {
  Early &early = early_[number];
  const EarlyLaunch &plan = *early.plan;
  const int64_t ownTiles = ((tiles - 1) * plan.advance + plan.reach - 1) / plan.tileBytes + 1;
  if (ownTiles * plan.tileBytes > early.capacity) {
    // Batches of one size differ by a tile or two.
    early.capacity = ownTiles * plan.tileBytes + 2 * (plan.advance + plan.tileBytes);
    early.results = device_.allocate(early.capacity);
  }
  bind(inputs_ + int32_t(number), early.results, 0, number);
  early.launch.enqueue(ownTiles, batch, after);
}

cl::Event KernelLaunches::enqueue(Interval tiles, const Batch &batch,
                                  const std::vector<cl::Event> &after, bool awaited) {
  setArgument(Tiles, cl_uint(tiles.size()));
  setArgument(FirstTile, cl_long{tiles.begin});
  for (size_t number = 0; number < early_.size(); ++number)
    enqueueEarly(number, tiles.size(), batch, after);
  if (scanner_) {
    scanner_->advance(tiles);
    bind(inputs_, scanner_->states(), 0, 0);
    bind(kernel_.ports.count + 1, scanner_->summaries(), 0, 0);
    scanner_->enqueue(batch, after);
  }
  cl::Event end;
  for (const Launch &step : steps_)
    end = step.enqueue(tiles.size(), batch, after, awaited && &step == &steps_.back());
  return end;
}

} // namespace costream::runtime
