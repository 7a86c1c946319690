#include "runtime/ranks/Parts.h"

#include "runtime/model/Estimate.h"
#include "runtime/ranks/Elsewhere.h"

#include <cmath>
#include <future>
#include <utility>

namespace costream::runtime::ranks {
namespace {

/// A worker receives one batch, computes one and sends one, and has the next waiting.
constexpr int64_t BatchesAtWorker = 4;
/// Where every core computes, the thread that moves messages may wait milliseconds for its turn. So
/// a batch is either long or large beside that, and a cut stream holds a few more of them.
constexpr double AmpleSeconds = 0.01;
constexpr double AmpleBytes = 8 << 20;
constexpr int64_t BatchesInMessages = 3;
constexpr int Nobody = -1;

/// What the leader tells a follower about a batch.
struct Order {
  Batch batch;
  std::vector<bool> wasFinished; ///< Before it.
  int worker = Nobody;           ///< The rank whose turn it is.
  bool continues = false;

  auto fields() {
    return std::tie(batch.before, batch.after, batch.finished, batch.keep, wasFinished, worker,
                    continues);
  }
};

/// The batch sizes that suit one part.
struct Sizes {
  double preferred = 0;
  double ample = 0; ///< Large enough to hide the delay of messages.
  double most = 0;
  bool isForGpu = false;
};

/// The tasks of one rank, or those that are dealt.
class Part : public Peers {
public:
  Part(const Run &run, const Roster &roster, int self)
      : run_(run), plan_(run.plan), messenger_(run.job.messenger()), roster_(roster), self_(self) {}

  std::string execute(Sites sites, const PortFiles *files, std::vector<Tiling> tilings = {}) {
    std::vector<bool> here;
    for (const int rank : roster_.rankOfTask)
      here.push_back(rank == self_);
    moveElsewhere(
        plan_, sites, here, messenger_,
        [this](int32_t edge, const Batch &batch) { return crossingsOf(batch.number)[edge]; },
        std::move(tilings));
    return runtime::execute(plan_, run_.options, files, sites, run_.trace, *this);
  }

  void widen(Topology &topology) const final {
    topology.depth += BatchesInMessages;
    if (roster_.deals() && self_ == Leader)
      topology.depth += BatchesAtWorker * std::ssize(roster_.followers);
    for (size_t id = 0; id < plan_.edges.size(); ++id)
      if (isCut(plan_.edges[id]))
        topology.edges[id].hostSlots += BatchesInMessages;
  }

  double sizeBatches(const Plan &plan, const Topology &topology,
                     const BatchRequest &request) final {
    crossings_.resize(topology.depth);
    BatchRequest largest = request;
    largest.expansion = INT64_MAX;
    largest.hasRoom = BatchRequest().hasRoom; // Asking would allocate that much.
    return agreeOn(
        {chooseBatchSize(plan, topology, request),
         request.expansion || roster_.followers.empty() ? 0 : ampleSize(request.runLength),
         chooseBatchSize(plan, topology, largest), request.device && request.device->isGpu});
  }

protected:
  virtual double agreeOn(Sizes own) = 0;

  int rankOf(int32_t node) const { return roster_.rankOfTask[taskOf_[node]]; }
  size_t depth() const { return crossings_.size(); }

  /// A worker has nothing from earlier batches, so it gets a window's overlap too.
  void findCrossings(int64_t number, const Order &order) {
    std::vector<Crossing> &crossings = crossingsOf(number);
    crossings.clear();
    for (size_t id = 0; id < plan_.edges.size(); ++id) {
      const Edge &edge = plan_.edges[id];
      const int other = rankOf(rankOf(edge.from) == self_ ? edge.to : edge.from);
      Interval bytes = order.batch.newBytes(edge);
      if (rankOf(edge.to) == Dealt)
        bytes.begin = order.batch.keep[id];
      if (roster_.deals() && order.worker == Nobody)
        bytes = {};
      crossings.push_back({other == Dealt ? order.worker : other, bytes});
    }
  }

  std::vector<Crossing> &crossingsOf(int64_t batch) {
    return crossings_[batch % crossings_.size()];
  }

  const Run &run_;
  const Plan &plan_;
  Messenger &messenger_;
  const Roster &roster_;
  int self_;

private:
  bool isCut(const Edge &edge) const {
    return (rankOf(edge.from) == self_) != (rankOf(edge.to) == self_);
  }

  double ampleSize(std::optional<double> runLength) const {
    double seconds = 0;
    for (size_t task = 0; task < plan_.tasks.size(); ++task)
      if (roster_.rankOfTask[task] == self_)
        seconds += secondsOnHost(plan_, plan_.tasks[task], {});
    double batchesInIteration = seconds / AmpleSeconds;
    for (const Edge &edge : plan_.edges)
      if (isCut(edge))
        batchesInIteration =
            std::max(batchesInIteration, bytesPerIteration(plan_, edge) / AmpleBytes);
    if (runLength) // A short run must still reach every rank.
      batchesInIteration = std::max(batchesInIteration, double(depth()) / *runLength);
    return std::floor(1 / batchesInIteration);
  }

  std::vector<int32_t> taskOf_ = tasksOfNodes(plan_);
  std::vector<std::vector<Crossing>> crossings_; ///< For each batch under way, and each edge.
};

class LeadingPart final : public Part {
public:
  LeadingPart(const Run &run, const Roster &roster)
      : Part(run, roster, Leader), wasFinished_(plan_.nodes.size()) {}

  void initialise(HostNodes &nodes, uint64_t seed) override {
    nodes.initialise(seed);
    run_.job.setUnderWay(true);
    tellFollowers(callsHostFunctions(plan_) ? Note::of(nodes.kernelState()) : Note());
  }

  bool planBatch(Batch &batch, Planner &planner, const std::function<bool()> &shouldStop) override {
    const bool continues = planner.next(batch, shouldStop);
    const Order order{batch, std::exchange(wasFinished_, batch.finished), nextWorker(batch),
                      continues};
    findCrossings(batch.number, order);
    std::vector<int> &told = told_[batch.number % told_.size()];
    if (!roster_.deals() || !continues)
      told = roster_.followers;
    else
      told.assign(order.worker != Nobody, order.worker);
    const Note note = Note::of(order);
    for (const int rank : told)
      messenger_.post(rank, Topic::Order, note);
    return continues;
  }

  void endBatch(const Batch &batch, Printer &printer, Faults &faults) override {
    for (const int rank : told_[batch.number % told_.size()]) {
      Note report = *messenger_.await(rank, Topic::Report);
      faults.report(report.take<std::optional<Faults::Found>>());
      while (!report.isUsedUp()) {
        PrintBuffer &buffer = printer.bufferOf(report.take<int32_t>(), batch.number);
        buffer.text = report.take<std::string>();
        buffer.segments = report.take<std::vector<PrintBuffer::Segment>>();
      }
    }
  }

private:
  /// A GPU needs larger batches than the host likes, and loses more without them.
  double agreeOn(Sizes own) override {
    told_.resize(depth());
    for (const int rank : roster_.followers) {
      const auto other = messenger_.await(rank, Topic::Report)->take<Sizes>();
      if (other.isForGpu == own.isForGpu)
        own.preferred = std::min(own.preferred, other.preferred);
      else if (other.isForGpu)
        own.preferred = other.preferred;
      own.ample = std::min(own.ample, other.ample);
      own.most = std::min(own.most, other.most);
      own.isForGpu |= other.isForGpu;
    }
    const double size = std::min(std::max(own.preferred, own.ample), own.most);
    tellFollowers(Note::of(size));
    return size;
  }

  void tellFollowers(const Note &note) {
    for (const int rank : roster_.followers)
      messenger_.post(rank, Topic::Order, note);
  }

  /// Turns go round whatever the workers' speeds, so that a run gives the same bytes each time.
  int nextWorker(const Batch &batch) {
    for (int32_t node = 0; node < std::ssize(plan_.nodes); ++node)
      if (rankOf(node) == Dealt && !batch.firings(node).empty())
        return roster_.followers[turns_++ % roster_.followers.size()];
    return Nobody;
  }

  std::vector<bool> wasFinished_;
  std::vector<std::vector<int>> told_; ///< For each batch under way: the ranks that have it.
  size_t turns_ = 0;
};

class FollowingPart final : public Part {
public:
  FollowingPart(const Run &run, const Roster &roster)
      : Part(run, roster, roster.deals() ? Dealt : run.job.rank()) {}

  /// An `init` may write a global that any operator reads, so each rank runs them all if it may.
  void initialise(HostNodes &nodes, uint64_t seed) override {
    Note start = *messenger_.await(Leader, Topic::Order);
    if (callsHostFunctions(plan_))
      nodes.adoptKernelState(start.take<std::vector<std::byte>>());
    else
      nodes.initialise(seed);
  }

  bool planBatch(Batch &batch, Planner &planner, const std::function<bool()> &shouldStop) override {
    std::optional<Note> note = messenger_.await(Leader, Topic::Order, shouldStop);
    if (!note)
      return false;
    auto order = note->take<Order>();
    if (self_ == Dealt && order.worker != run_.job.rank()) { // It only hears that the run is over.
      order.worker = Nobody;
      order.batch.before = order.batch.after = Counts(plan_.nodes.size());
    }
    batch = order.batch;
    batch.number = batches_++;
    findCrossings(batch.number, order);
    if (self_ == Dealt)
      startAfresh(batch, order, planner.shares());
    batch.keep = planner.shares().bytesToKeep(batch.before, order.wasFinished);
    for (size_t id = 0; id < plan_.edges.size(); ++id)
      if (rankOf(plan_.edges[id].to) != self_)
        batch.keep[id] = INT64_MAX;
    planner.shares().divide(batch);
    return order.continues;
  }

  void endBatch(const Batch &batch, Printer &printer, Faults &faults) override {
    Note report = Note::of(faults.first());
    for (int32_t node = 0; node < std::ssize(plan_.nodes); ++node)
      if (rankOf(node) == self_ && prints(plan_, plan_.nodes[node])) {
        const PrintBuffer buffer =
            std::exchange(printer.bufferOf(node, batch.number), printer.makeBuffer());
        report.bytes += Note::of(node, buffer.text, buffer.segments).bytes;
      }
    messenger_.post(Leader, Topic::Report, report);
  }

private:
  double agreeOn(Sizes own) override {
    messenger_.post(Leader, Topic::Report, Note::of(own));
    return messenger_.await(Leader, Topic::Order)->take<double>();
  }

  /// Makes the batch start so early that all it reads is new, and has room for all that is sent.
  void startAfresh(Batch &batch, const Order &order, const Shares &shares) const {
    std::vector<bool> isFollowed;
    for (size_t id = 0; id < plan_.edges.size(); ++id) {
      const Edge &edge = plan_.edges[id];
      isFollowed.push_back(rankOf(edge.to) == Dealt);
      if (isFollowed.back() && rankOf(edge.from) != Dealt)
        goBackTo(order.batch.keep[id], edge, batch.before);
    }
    batch.before = shares.withHalo(batch.before, order.wasFinished, isFollowed);
  }

  int64_t batches_ = 0;
};

/// The leader reports the first fault of all ranks.
void follow(const Run &run, const Roster &roster, Sites sites) {
  try {
    FollowingPart(run, roster).execute(std::move(sites), nullptr);
  } catch (const ProgramFault &) {
  }
}

std::string lead(const Run &run, const Roster &roster, Sites sites, std::vector<Tiling> tilings) {
  try {
    std::string report =
        LeadingPart(run, roster).execute(std::move(sites), run.files, std::move(tilings));
    run.job.setUnderWay(false);
    return report;
  } catch (const ProgramFault &) { // Every batch has ended on every rank.
    run.job.setUnderWay(false);
    throw;
  }
}

bool readsAlike(const Tiling &one, const Tiling &other) {
  return std::ranges::equal(one, other, [](const auto &ports, const auto &others) {
    return std::ranges::equal(ports, others, [](const KernelPort &a, const KernelPort &b) {
      return a.advance == b.advance && a.lead == b.lead;
    });
  });
}

/// For the leader: that of each kind of code that some rank uses.
std::vector<Tiling> gatherTilings(const Run &run, const Sites &sites) {
  std::vector<Tiling> own;
  for (size_t site = 0; site < sites.all.size(); ++site)
    own.push_back(tilingAt(run.plan, sites, site));
  std::vector<Tiling> all;
  for (const std::vector<Tiling> &tilings : run.job.gather(own))
    for (const Tiling &tiling : tilings)
      if (std::ranges::none_of(all, [&](const Tiling &known) { return readsAlike(known, tiling); }))
        all.push_back(tiling);
  return all;
}

/// If either fails, the other must stop waiting for it.
template <typename Work>
auto interruptingOnFailure(Messenger &messenger, Work work) {
  try {
    return work();
  } catch (...) {
    messenger.interrupt(std::current_exception());
    throw;
  }
}

} // namespace

std::string executeParts(const Run &run, const Roster &roster, Sites sites) {
  std::vector<Tiling> tilings = roster.deals() ? gatherTilings(run, sites) : decltype(tilings)();
  const bool follows = std::ranges::count(roster.followers, run.job.rank()) > 0;
  if (!run.job.leads()) {
    if (follows)
      follow(run, roster, std::move(sites));
    return {};
  }
  Messenger &messenger = run.job.messenger();
  std::future<void> worker;
  if (follows)
    worker = std::async(std::launch::async, [&, own = run.findSites()]() mutable {
      interruptingOnFailure(messenger, [&] { follow(run, roster, std::move(own)); });
    });
  return interruptingOnFailure(
      messenger, [&] { return lead(run, roster, std::move(sites), std::move(tilings)); });
}

} // namespace costream::runtime::ranks
