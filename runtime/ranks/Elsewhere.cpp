#include "runtime/ranks/Elsewhere.h"

#include "runtime/Trace.h"

#include <set>
#include <utility>

namespace costream::runtime::ranks {
namespace {

using StepId = Pipeline::StepId;

/// Messages may still end once a failed run has gone, so their handlers must not outlive it.
class Lifetime {
public:
  ~Lifetime() {
    const std::lock_guard lock(state_->mutex);
    state_->hasEnded = true;
  }

  template <typename Handler>
  auto guard(Handler handler) const {
    return [state = state_, handler](auto... arguments) {
      const std::lock_guard lock(state->mutex);
      if (!state->hasEnded)
        handler(std::move(arguments)...);
    };
  }

private:
  struct State {
    std::mutex mutex;
    bool hasEnded = false;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A step that ends each batch when its message has. Several may be on their way, and end in any
/// order.
class Endings {
public:
  Endings(BatchPipeline &pipeline, Pipeline::LaneId lane)
      : pipeline_(pipeline),
        step_(pipeline.add(lane, "", [this](const Batch &batch) { add(batch.number); })) {
    pipeline.leaveOpen(step_);
  }

  StepId step() const { return step_; }

  /// The message and the step each call it once for a batch, and the later one ends it.
  void add(int64_t batch) {
    const std::lock_guard lock(mutex_);
    if (halfDone_.erase(batch) > 0)
      pipeline_.finish(step_);
    else
      halfDone_.insert(batch);
  }

  int64_t lastTraced = 0; ///< The spans of one track must not overlap.

private:
  BatchPipeline &pipeline_;
  StepId step_;
  std::mutex mutex_;
  std::set<int64_t> halfDone_;
};

/// For edges whose messages another site sees to.
class NoSteps : public SiteWork {
public:
  explicit NoSteps(BatchPipeline &pipeline)
      : pipeline_(pipeline), lane_(pipeline.addLane("messages")) {}

  void addTask(int32_t /*task*/) override {}
  void connect(int32_t /*edge*/) override {}
  SlotUse addReading(int32_t edge) override { return NoSteps::addWriting(edge); }
  SlotUse addWriting(int32_t /*edge*/) override {
    const StepId step = pipeline_.add(lane_, "", [](const Batch &) {});
    return {step, step};
  }

protected:
  BatchPipeline &pipeline_;
  Pipeline::LaneId lane_;
};

class MessageSteps final : public NoSteps {
public:
  MessageSteps(const Workplace &workplace, Messenger &messenger, CrossingFinder findCrossing)
      : NoSteps(workplace.pipeline), place_(workplace), messenger_(messenger),
        findCrossing_(std::move(findCrossing)) {
    messenger.onInterrupt(lifetime_.guard([this](const auto &error) { pipeline_.fail(error); }));
  }

  SlotUse addReading(int32_t edge) override {
    return add(edge, "send to ", place_.plan.edges[edge].to, &MessageSteps::send);
  }
  SlotUse addWriting(int32_t edge) override {
    return add(edge, "receive from ", place_.plan.edges[edge].from, &MessageSteps::receive);
  }

private:
  struct Message {
    int rank;
    int32_t edge;
    HostMemory bytes;
    int64_t size;
    Messenger::Done done;
  };

  SlotUse add(int32_t edge, const char *verb, int32_t node,
              void (MessageSteps::*start)(const Message &)) {
    const char *peer = place_.plan.tasks[place_.topology.taskOf[node]].name;
    const int track = place_.trace ? place_.trace->addTrack(concat(verb, peer)) : 0;
    Endings &endings = endings_.emplace_back(pipeline_, lane_);
    const StepId begin = pipeline_.add(lane_, "", [=, this, &endings](const Batch &batch) {
      const auto [rank, bytes] = findCrossing_(edge, batch);
      if (bytes.empty())
        return endings.add(batch.number);
      auto done = [=, this, &endings, number = batch.number, begun = now()] {
        const int64_t since = std::max(begun, std::exchange(endings.lastTraced, now()));
        if (place_.trace)
          place_.trace->addSpan(track, "message", number, since, endings.lastTraced);
        endings.add(number);
      };
      (this->*start)({rank, edge, place_.hostBuffers[edge]->share(batch.number, bytes.begin),
                      bytes.size(), lifetime_.guard(done)});
    });
    pipeline_.require(endings.step(), begin);
    return {begin, endings.step()};
  }

  bool canFault() const { return place_.plan.faultSites.size() > 0; }

  /// Tokens that follow a fault are garbage, so word of it goes first.
  void send(const Message &message) {
    if (canFault())
      messenger_.post(message.rank, topicOfEdge(message.edge), Note::of(place_.faults.first()));
    messenger_.send(message.rank, message.edge, message.bytes, message.size, message.done);
  }

  void receive(const Message &message) {
    auto receiveTokens = [this, message] {
      messenger_.receive(message.rank, message.edge, message.bytes, message.size, message.done);
    };
    if (!canFault())
      return receiveTokens();
    messenger_.expect(message.rank, topicOfEdge(message.edge),
                      lifetime_.guard([=, this](Note note) {
                        place_.faults.report(note.take<std::optional<Faults::Found>>());
                        receiveTokens();
                      }));
  }

  Workplace place_;
  Messenger &messenger_;
  CrossingFinder findCrossing_;
  std::deque<Endings> endings_; ///< For each cut edge.
  Lifetime lifetime_;           ///< It ends first.
};

class Elsewhere final : public Site {
public:
  /// With no `findCrossing` it only stands for its tiling.
  Elsewhere(const Plan &plan, Tiling tiling, Messenger &messenger, CrossingFinder findCrossing)
      : plan_(plan), tiling_(std::move(tiling)), messenger_(messenger),
        findCrossing_(std::move(findCrossing)) {}

  List<KernelPort> portsOf(const Task &task) const override {
    const std::vector<KernelPort> &ports = tiling_[&task - plan_.tasks.begin()];
    return {ports.data(), ports.size()};
  }

  std::unique_ptr<SiteWork> start(const Workplace &workplace) override {
    if (!findCrossing_)
      return std::make_unique<NoSteps>(workplace.pipeline);
    return std::make_unique<MessageSteps>(workplace, messenger_, findCrossing_);
  }

private:
  const Plan &plan_;
  Tiling tiling_;
  Messenger &messenger_;
  CrossingFinder findCrossing_;
};

} // namespace

Tiling tilingAt(const Plan &plan, const Sites &sites, size_t site) {
  Tiling tiling(plan.tasks.size());
  for (size_t task = 0; task < plan.tasks.size(); ++task)
    if (sites.ofTask[task][site]) {
      const List<KernelPort> ports = sites.all[site]->portsOf(plan.tasks[task]);
      tiling[task].assign(ports.begin(), ports.end());
    }
  return tiling;
}

void moveElsewhere(const Plan &plan, Sites &sites, const std::vector<bool> &here,
                   Messenger &messenger, CrossingFinder findCrossing, std::vector<Tiling> tilings) {
  for (size_t task = 0; task < here.size(); ++task)
    if (!here[task])
      sites.ofTask[task].reset();
  sites.dropIdle();
  if (tilings.empty())
    tilings.emplace_back(here.size());
  else if (tilings.size() == 1) // Only sites that share a kernel keep nothing between batches.
    tilings.push_back(tilings.front());
  for (Tiling &tiling : tilings) {
    for (size_t task = 0; task < here.size(); ++task)
      sites.ofTask[task][sites.all.size()] = !here[task];
    sites.all.push_back(std::make_unique<Elsewhere>(plan, std::move(tiling), messenger,
                                                    std::exchange(findCrossing, nullptr)));
    sites.speeds.push_back(1);
  }
}

} // namespace costream::runtime::ranks
