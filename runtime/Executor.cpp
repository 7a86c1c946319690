#include "runtime/Executor.h"

#include "runtime/Bench.h"
#include "runtime/DeviceWork.h"
#include "runtime/Pipeline.h"
#include "runtime/Signals.h"

#include <map>
#include <numeric>

namespace costream::runtime {
namespace {

using StepId = Pipeline::StepId;

/// A kernel's offsets are congruent to stream positions modulo this.
constexpr int64_t KernelAlignment = 128;
/// Pinning a slot costs about as much as this many transfers from pageable memory lose.
constexpr double BatchesWorthPinning = 12;
/// A caller's chunks may all be small, so its slots start at no more than this, and grow.
constexpr int64_t FirstSlotForCaller = 64 << 10;

const Placement *choosePlacement(const Plan &plan, int threads) {
  const Placement *best = nullptr;
  for (const Placement &placement : plan.placements)
    if (placement.threads <= threads && (!best || placement.threads > best->threads))
      best = &placement;
  return best;
}

/// What lies beyond the ports: one of the two.
struct Outside {
  const PortFiles *files = nullptr;
  Caller *caller = nullptr;
};

class Executor final : public Execution {
public:
  Executor(const Plan &plan, const Globals &globals, const Options &options, Outside outside,
           Device *device, Trace *trace)
      : plan_(plan), options_(options), files_(outside.files), caller_(outside.caller),
        device_(device),
        placement_(choosePlacement(plan, options.threads.value_or(availableCores()))),
        topology_(plan, options.bench == Options::Bench::Resident || sharesQueue()),
        batchSize_(chooseBatchSize(plan, topology_,
                                   {device ? std::optional(device->found().limits) : std::nullopt,
                                    threads(), options.expansion, runLength()})),
        batches_(topology_.depth), faults_(plan),
        printer_(plan, printSink(), topology_.depth, batchSize_ < 1),
        planner_(plan, hostBuffers_, usesFiles() ? files_ : nullptr, faults_, iterations(),
                 batchSize_),
        hostNodes_(plan, globals, hostBuffers_, printer_, faults_), pipeline_(trace) {
    InputFiller fillInput;
    if (benchmarks()) {
      prepareBench();
      fillInput = [this](int32_t edge, std::byte *to, int64_t size) {
        benchInputs_.at(edge).fill(to, size);
      };
    }
    if (sharesQueue())
      topology_.widenPorts(plan, 2); // A window's overlap is carried from one slot to the next.
    makeBuffers();
    if (device_)
      deviceWork_ = std::make_unique<DeviceWork>(plan, topology_, *device_, hostBuffers_, sizing_,
                                                 faults_, fillInput);
    addSteps();
  }

  ~Executor() override {
    if (device_)
      device_->drain();
  }

  void runToEnd() {
    hostNodes_.guardAgainstCrashes();
    initialise();
    pipeline_.run();
    settle(/*hasEnded=*/true);
    if (bench_)
      std::fputs(bench_->report(device_ ? device_->found().name : "host", options_.bench, threads())
                     .c_str(),
                 stdout);
  }

  void rewind() override {
    planner_.restart();
    printer_.clear();
  }

  void initialise() override {
    hostNodes_.initialise(options_.seed);
    updateTables();
  }

  void updateTables() override {
    if (deviceWork_)
      deviceWork_->setLateTables(hostNodes_.lateTables());
  }

  void feed(const Offer &offer) override {
    // A single batch has nothing to overlap with, and a hand-over costs more than a launch.
    const bool staysHere = planner_.accept(offer) || sharesQueue();
    if (deviceWork_)
      deviceWork_->useOneQueue(staysHere);
    if (staysHere)
      pipeline_.runHere();
    else
      pipeline_.run();
    settle(offer.isLast);
  }

  Counts predict(const Offer &offer) const override { return planner_.predict(offer); }

private:
  void settle(bool hasEnded) {
    if (deviceWork_)
      deviceWork_->finish();
    if (hasEnded || faults_.any())
      printer_.release(faults_.turn());
    faults_.throwIfAny();
  }

  bool benchmarks() const { return options_.bench != Options::Bench::Off; }
  bool usesFiles() const { return files_ && !benchmarks(); }
  bool sharesQueue() const { return device_ && device_->found().callersQueue(); }
  int threads() const { return placement_ ? placement_->threads : 1; }
  bool onGpu() const { return device_ && device_->found().limits.isGpu; }
  Batch &batch(int64_t number) { return batches_[number % topology_.depth]; }

  Printer::Sink printSink() const {
    if (caller_)
      return [this](std::string_view text) { caller_->print(text); };
    return usesFiles() ? sinkFor(files_->printStream()) : nullptr;
  }

  int64_t iterations() const {
    return options_.iterations.value_or(!usesFiles() || hasInput(plan_) ? Forever : 1);
  }

  /// No fewer than the run's iterations, if `-i` or the sizes of the inputs tell.
  std::optional<double> runLength() const {
    double length = hasInput(plan_) && usesFiles() ? 0 : double(Forever);
    for (const Node &node : plan_.nodes)
      if (node.kind == Node::Kind::Input && usesFiles()) {
        const std::optional<int64_t> tokens = files_->reader(node.index)->remaining();
        length = std::max(length, tokens ? double(*tokens + 1) / double(node.repetitions)
                                         : double(Forever));
      }
    length = std::min(length, double(iterations()));
    return length < double(Forever) ? std::optional(length) : std::nullopt;
  }

  void prepareBench() {
    bench_ = std::make_unique<Bench>(plan_, batchSize_, onGpu());
    topology_.widenPorts(plan_, bench_->batchesPerPass());
    for (const Node &node : plan_.nodes)
      if (node.kind == Node::Kind::Input)
        benchInputs_.try_emplace(plan_.indices[node.outputs][0], plan_.ports[node.index],
                                 files_->reader(node.index),
                                 RandomStream(options_.seed, node.index));
  }

  void makeBuffers() {
    for (int32_t id = 0; id < std::ssize(plan_.edges); ++id) {
      const Edge &edge = plan_.edges[id];
      const bool onDevice = topology_.edges[id].deviceSlots > 0;
      SlotSizing sizing{.expected = int64_t(bytesPerIteration(plan_, edge) * batchSize_),
                        .margin = (edge.push + edge.peek) * edge.tokenSize,
                        .alignment = onDevice ? KernelAlignment : 1};
      if (caller_)
        sizing.expected = std::min(sizing.expected, FirstSlotForCaller);
      if (benchInputs_.contains(id))
        sizing.alignment = std::lcm(sizing.alignment, benchInputs_.at(id).frameBytes(plan_, edge));
      sizing_.push_back(sizing);
    }
    for (const KernelPort &port : plan_.kernelPorts)
      sizing_[port.edge].margin += 2 * port.reach;
    for (int32_t id = 0; id < std::ssize(plan_.edges); ++id) {
      const int64_t slots = topology_.edges[id].hostSlots;
      hostBuffers_.push_back(
          slots > 0 ? std::make_unique<HostBuffer>(slots, sizing_[id], allocatorFor(id)) : nullptr);
    }
  }

  HostBuffer::Allocator allocatorFor(int32_t edge) {
    const bool pins = plan_.pinning && onGpu() && topology_.edges[edge].route != Route::Host &&
                      runLength().value_or(double(Forever)) > BatchesWorthPinning * batchSize_;
    return [this, edge, pins](int64_t size) {
      HostMemory memory = pins ? device_->allocatePinned(size) : allocateZeroed(size);
      if (const auto input = benchInputs_.find(edge); input != benchInputs_.end())
        input->second.fill(memory.get(), size);
      return memory;
    };
  }

  /// Every step follows the planning of its batch.
  StepId addStep(Pipeline::LaneId lane, std::string name, std::function<void(const Batch &)> work) {
    const StepId step =
        pipeline_.addStep(lane, std::move(name),
                          [this, work = std::move(work)](int64_t number) { work(batch(number)); });
    pipeline_.require(step, planStep_);
    return step;
  }

  void addSteps() {
    planStep_ = pipeline_.addStep(pipeline_.addLane("host: input"),
                                  hasInput(plan_) && !benchmarks() ? "read" : "",
                                  [this](int64_t number) { planBatch(number); });
    for (int thread = 0; thread < threads(); ++thread)
      workerLanes_.push_back(
          pipeline_.addLane(concat("host: thread ", thread), /*runsOperators=*/true));
    submitLane_ = pipeline_.addLane("submit");
    uploadLane_ = pipeline_.addLane("await uploads");
    resultLane_ = pipeline_.addLane("await results");

    for (int32_t task = 0; task < std::ssize(plan_.tasks); ++task)
      addTask(task);
    for (int32_t edge = 0; edge < std::ssize(plan_.edges); ++edge)
      connect(edge);

    const bool printsAnything = std::any_of(plan_.nodes.begin(), plan_.nodes.end(),
                                            [&](const Node &node) { return prints(plan_, node); });
    const StepId last = addStep(pipeline_.addLane("host: prints"), printsAnything ? "print" : "",
                                [this](const Batch &batch) {
                                  printer_.collect(batch, faults_.turn());
                                  if (bench_)
                                    bench_->batchEnded(batch);
                                });
    for (StepId step = 0; step < last; ++step)
      pipeline_.require(last, step);
    pipeline_.require(planStep_, last, topology_.depth);
  }

  void planBatch(int64_t number) {
    const bool continues = planner_.next(batch(number), [this] {
      return pipeline_.aborted() || (bench_ && bench_->hasEnough()) ||
             (interrupted() && !hasInput(plan_));
    });
    if (!continues)
      pipeline_.endAfter(number);
    if (caller_)
      takeInputs(batch(number));
  }

  void takeInputs(const Batch &batch) {
    for (const int32_t id : inputNodes_) {
      const Node &node = plan_.nodes[id];
      const int32_t edge = plan_.indices[node.outputs][0];
      const int64_t position = bytesPushed(plan_.edges[edge], batch.before);
      const Place place =
          hostBuffers_[edge]
              ? Place{.host = hostBuffers_[edge]->at(batch.number, position),
                      .goesToGpu = onGpu() && topology_.edges[edge].route == Route::Upload}
              : deviceWork_->openInput(edge, batch);
      caller_->take(node.index, place, batch.firings(id).size());
    }
  }

  void addTask(int32_t id) {
    const Task &task = plan_.tasks[id];
    if (task.kind == Task::Kind::Kernel) {
      addKernel(id);
    } else if (task.kind == Task::Kind::Port) {
      taskSteps_.push_back(addPort(task));
    } else {
      const int thread = placement_ ? plan_.indices[placement_->threadOfTask][id] : 0;
      taskSteps_.push_back(
          addStep(workerLanes_[thread], task.name,
                  [this, &task](const Batch &batch) { hostNodes_.run(task, batch); }));
    }
    faultChecks_.push_back(lastFaultCheck_);
  }

  StepId addPort(const Task &task) {
    const int32_t id = plan_.indices[task.nodes][0];
    const Node &node = plan_.nodes[id];
    if (node.kind == Node::Kind::Input) {
      inputNodes_.push_back(id);
      return planStep_;
    }
    if (benchmarks())
      return addStep(resultLane_, "", [](const Batch &) {});
    return addStep(pipeline_.addLane(concat("host: output ", task.name)), "write",
                   [this, id](const Batch &batch) { writeOutput(id, batch); });
  }

  void writeOutput(int32_t id, const Batch &batch) {
    const Interval tokens{batch.before[id], faults_.allowed(id, batch.after[id])};
    if (tokens.empty())
      return;
    const Node &node = plan_.nodes[id];
    const int32_t edge = plan_.indices[node.inputs][0];
    const int64_t position = bytesPopped(plan_.edges[edge], batch.before);
    const Place place = hostBuffers_[edge] ? Place{hostBuffers_[edge]->at(batch.number, position)}
                                           : deviceWork_->outputOf(edge, batch);
    if (caller_)
      return caller_->give(node.index, place, tokens.size());
    PortWriter &writer = *files_->writer(node.index);
    writer.write(place.host, tokens.size());
    writer.flush();
  }

  void addKernel(int32_t id) {
    const StepId launch = addStep(
        submitLane_, "", [this, id](const Batch &batch) { deviceWork_->launch(id, batch); });
    taskSteps_.push_back(launch);
    if (!deviceWork_->isAwaited(id))
      return;
    const StepId end = addStep(
        resultLane_, "", [this, id](const Batch &batch) { deviceWork_->awaitLaunch(id, batch); });
    pipeline_.require(end, launch);
    if (deviceWork_->canFault(id)) {
      pipeline_.require(end, lastFaultCheck_);
      lastFaultCheck_ = end;
    }
  }

  /// The reader follows the writer, which in turn waits for a free slot.
  void link(StepId writer, StepId reader, int64_t slots) {
    pipeline_.require(reader, writer);
    pipeline_.require(writer, reader, slots);
  }

  void connect(int32_t edge) {
    const EdgeHome &home = topology_.edges[edge];
    const int32_t writingTask = topology_.taskOf[plan_.edges[edge].from];
    const StepId writer = taskSteps_[writingTask];
    const StepId reader = taskSteps_[topology_.taskOf[plan_.edges[edge].to]];
    auto addTransferStep = [&](Pipeline::LaneId lane, auto member) {
      return addStep(lane, "",
                     [=, this](const Batch &batch) { (*deviceWork_.*member)(edge, batch); });
    };
    if (home.route == Route::Host || home.route == Route::Device) {
      link(writer, reader, home.hostSlots + home.deviceSlots);
    } else if (home.route == Route::Upload) {
      const StepId send = addTransferStep(submitLane_, &DeviceWork::upload);
      const StepId sent = addTransferStep(uploadLane_, &DeviceWork::awaitUpload);
      pipeline_.require(send, writer);
      pipeline_.require(sent, send);
      pipeline_.require(writer, sent, home.hostSlots);
      link(send, reader, home.deviceSlots);
    } else if (home.route == Route::Download) {
      const StepId fetch = addTransferStep(submitLane_, &DeviceWork::download);
      const StepId fetched = addTransferStep(resultLane_, &DeviceWork::awaitDownload);
      link(writer, fetch, home.deviceSlots);
      link(fetch, fetched, home.hostSlots - 1); // It carries tokens over from the slot before.
      pipeline_.require(reader, fetched);
      pipeline_.require(fetch, reader, home.hostSlots);
      // The host must not see tokens that follow from a kernel's fault.
      pipeline_.require(fetched, faultChecks_[writingTask]);
    } else if (home.route != Route::Fused && caller_) { // It is resident.
      link(writer, reader, home.deviceSlots);
      if (home.route == Route::ResidentOutput)
        pipeline_.require(reader, faultChecks_[writingTask]);
    }
  }

  const Plan &plan_;
  const Options &options_;
  const PortFiles *files_;
  Caller *caller_;
  Device *device_;
  const Placement *placement_;
  Topology topology_;
  double batchSize_;
  std::vector<Batch> batches_; ///< Those under way.
  Faults faults_;
  Printer printer_;
  std::unique_ptr<Bench> bench_;
  std::map<int32_t, BenchInput> benchInputs_; ///< By edge.
  std::vector<SlotSizing> sizing_;
  HostBuffers hostBuffers_;
  Planner planner_;
  HostNodes hostNodes_;
  std::unique_ptr<DeviceWork> deviceWork_;

  Pipeline pipeline_;
  std::vector<Pipeline::LaneId> workerLanes_;
  Pipeline::LaneId submitLane_ = 0;
  Pipeline::LaneId uploadLane_ = 0;
  Pipeline::LaneId resultLane_ = 0;
  StepId planStep_ = 0;
  std::vector<int32_t> inputNodes_;
  std::vector<StepId> taskSteps_;
  /// For each task, the step after which the faults of all kernels up to it are known.
  std::vector<StepId> faultChecks_;
  StepId lastFaultCheck_ = 0;
};

} // namespace

std::unique_ptr<Execution> Execution::prepare(const Plan &plan, const Globals &globals,
                                              const Options &options, Caller &caller,
                                              Device *device) {
  return std::make_unique<Executor>(plan, globals, options, Outside{.caller = &caller}, device,
                                    nullptr);
}

void execute(const Plan &plan, const Globals &globals, const Options &options,
             const PortFiles &files, const FoundDevice *found, Trace *trace) {
  try {
    const auto device = found ? std::make_unique<Device>(*found, plan, trace) : nullptr;
    Executor(plan, globals, options, {.files = &files}, device.get(), trace).runToEnd();
  } catch (const cl::Error &error) {
    throw Error(explain(error));
  }
}

} // namespace costream::runtime
