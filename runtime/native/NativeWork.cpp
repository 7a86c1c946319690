#include "runtime/native/NativeWork.h"

namespace costream::runtime {

NativeWork::NativeWork(const Plan &plan, const HostNodes &hostNodes, Faults &faults, int threads)
    : plan_(plan), hostNodes_(hostNodes), faults_(faults), threads_(threads),
      instances_(plan.nativeKernels.size()), workers_(threads) {
  for (Instance &instance : instances_)
    instance.runners.resize(threads);
}

TileRunner &NativeWork::runnerOf(const Task &task, int thread) {
  std::unique_ptr<TileRunner> &runner = instances_[task.kernel].runners[thread];
  if (!runner)
    runner = std::make_unique<TileRunner>(plan_.nativeKernels[task.kernel],

                                          hostNodes_.globals());
  return *runner;
}

void NativeWork::runPiece(const Task &task, const TileRunner::Call &call,
                          const PortWindows &windows, Interval piece, int thread) {
  TileRunner &runner = runnerOf(task, thread);
  Interval whole = windows.wholeTiles(piece);
  // Each call computes a halo, which a few tiles do not repay.
  if (2 * whole.size() < piece.size())
    whole = {piece.end, piece.end};
  try {
    runner.run(call, windows, {piece.begin, whole.begin});
    runner.run(call, windows, whole);
    runner.run(call, windows, {whole.end, piece.end});
  } catch (const Fault &fault) {
    faults_.report(plan_.indices[task.nodes][0], runner.faultyTile(), fault.site);
  }
}

void NativeWork::shareTiles(const Task &task, const TileRunner::Call &call,
                            const PortWindows &windows, Interval tiles) {
  share(tiles, plan_.nativeKernels[task.kernel].leastTiles,
        [&](Interval piece, int thread) { runPiece(task, call, windows, piece, thread); });
}

void NativeWork::shareSteps(const Task &task, const PortWindows &windows, Interval tiles) {
  const TileRunner::Call call = [&](NativeContext &context, auto inputs, auto outputs, int64_t) {
    for (const NativeStep &step : plan_.nativeKernels[task.kernel].steps)
      share({0, step.items}, 1, [&](Interval items, int /*thread*/) {
        NativeContext own = context;
        own.firstItem = items.begin;
        own.endItem = items.end;
        step.run(stateOf(task), own, inputs, outputs, 1);
      });
  };
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile)
    runPiece(task, call, windows, {tile, tile + 1}, 0);
}

/// Each thread does all the steps of its own tiles.
void NativeWork::runSteps(const Task &task, const PortWindows &windows, Interval tiles) {
  auto call = [&](NativeContext &context, auto firstInputs, auto firstOutputs, int64_t count) {
    std::vector<const void *> inputs(firstInputs, firstInputs + windows.inputs.size());
    std::vector<void *> outputs(firstOutputs, firstOutputs + windows.outputs.size());
    for (; context.firing < count; ++context.firing) {
      for (const NativeStep &step : plan_.nativeKernels[task.kernel].steps) {
        context.endItem = step.items;
        step.run(stateOf(task), context, inputs.data(), outputs.data(), 1);
      }
      for (size_t port = 0; port < inputs.size(); ++port)
        inputs[port] = static_cast<const char *>(inputs[port]) + windows.inputs[port].port.advance;
      for (size_t port = 0; port < outputs.size(); ++port)
        outputs[port] = static_cast<char *>(outputs[port]) + windows.outputs[port].port.advance;
    }
  };
  shareTiles(task, call, windows, tiles);
}

/// Long pieces come first, since each computes a halo. Short ones let the threads end together.
void NativeWork::share(Interval whole, int64_t least,
                       const std::function<void(Interval piece, int thread)> &job) {
  if (threads_ == 1 || whole.size() < 2 * least)
    return job(whole, 0);
  const int64_t shortest = whole.size() < threads_ * least ? least : (least + 3) / 4;
  std::vector<int64_t> starts{whole.begin};
  for (int64_t left = whole.size(); left > 0; left = whole.end - starts.back())
    starts.push_back(starts.back() +
                     std::clamp(left / threads_ / 2, std::min(shortest, left), left));
  workers_.share(std::ssize(starts) - 1, 1, [&](int64_t piece, int64_t /*end*/, int thread) {
    job({starts[piece], starts[piece + 1]}, thread);
  });
}

PortWindow NativeWork::scan(const Task &task, PortWindows windows, Interval tiles) {
  const NativeScan &scan = plan_.nativeKernels[task.kernel].scan;
  Instance &instance = instances_[task.kernel];
  // These tiles start among the last ones, or just after them.
  std::vector<std::byte> &states = instance.states;
  if (tiles.begin > 0)
    states.erase(states.begin(),
                 states.begin() + (tiles.begin - instance.tiles.begin) * scan.rowBytes);
  instance.tiles = tiles;
  auto rowsIn = [&](std::vector<std::byte> &memory, int64_t spare) {
    memory.resize((tiles.size() + spare) * scan.rowBytes);
    return PortWindow{{-1, scan.rowBytes, scan.rowBytes},
                      {tiles.begin * scan.rowBytes, tiles.end * scan.rowBytes},
                      memory.data()};
  };
  PortWindow before = rowsIn(states, 1);
  windows.inputs.push_back(before);
  windows.outputs = {rowsIn(instance.summaries, 0)};
  shareTiles(task, std::bind_front(scan.summarise, nullptr), windows, tiles);
  runnerOf(task, 0).run(std::bind_front(scan.carry, nullptr), {windows.outputs, {before}}, tiles);
  before.port.reach = scan.reach;
  return before;
}

void NativeWork::run(const Task &task, PortWindows windows, Interval tiles) {
  const NativeKernel &kernel = plan_.nativeKernels[task.kernel];
  if (tiles.empty())
    return;
  if (kernel.scan.rowBytes > 0)
    windows.inputs.push_back(scan(task, windows, tiles));
  // Steps are often slower than a kernel's own function, so they must find many threads idle.
  const int64_t enoughTiles = kernel.run ? threads_ / 2 : 2 * (threads_ - 1);
  if (kernel.steps.size() > 0 && kernel.leastTiles == 1 && tiles.size() < enoughTiles)
    shareSteps(task, windows, tiles);
  else if (kernel.run)
    shareTiles(task, std::bind_front(kernel.run, stateOf(task)), windows, tiles);
  else
    runSteps(task, windows, tiles);
}

} // namespace costream::runtime
