#include "runtime/ranks/Ranges.h"

#include "runtime/Signals.h"
#include "runtime/ranks/Reports.h"
#include "runtime/ranks/Roster.h"

#include <utility>

namespace costream::runtime::ranks {
namespace {

constexpr int Nobody = -1;

bool benchmarks(const Options &options) { return options.bench != Options::Bench::Off; }

/// The iterations that can be shared out, which is none unless every file has a place for each.
int64_t countIterations(const Plan &plan, const Options &options, const PortFiles &files) {
  if (options.ranks != Options::Ranks::Auto || callsHostFunctions(plan) ||
      std::ranges::any_of(plan.tasks, [&](const Task &task) { return needsOrder(plan, task); }))
    return 0;
  if (benchmarks(options))
    return Forever;
  int64_t iterations = options.iterations.value_or(hasInput(plan) ? Forever : 1);
  for (const Node &node : plan.nodes) {
    if (node.kind == Node::Kind::Output && !files.writer(node.index)->place())
      return 0;
    if (node.kind != Node::Kind::Input)
      continue;
    PortReader &reader = *files.reader(node.index);
    iterations = std::min(iterations, reader.skip(0) ? iterationOf(node, *reader.remaining()) : 0);
  }
  return iterations == Forever ? 0 : iterations;
}

/// The outputs' headers must be written by then, so that nothing changes while the others look.
std::vector<FileMark> markFiles(const Plan &plan, const PortFiles &files, SharedFiles &shared) {
  for (size_t port = 0; port < plan.ports.size(); ++port)
    if (PortWriter *writer = files.writer(port))
      writer->flush();
  std::vector<FileMark> marks;
  for (const std::string &path : files.filesRead())
    marks.push_back(shared.open(path, /*isOutput=*/false));
  for (const std::string &path : files.partialFiles())
    marks.push_back(shared.open(path, /*isOutput=*/true));
  return marks;
}

class OneRange final : public Peers {
public:
  OneRange(const Run &run, Interval iterations) : run_(run), iterations_(iterations) {}

  double sizeBatches(const Plan &plan, const Topology &topology,
                     const BatchRequest &request) override {
    BatchRequest own = request;
    if (own.runLength)
      *own.runLength = std::max(*own.runLength - double(iterations_.begin), 1.0);
    return chooseBatchSize(plan, topology, own);
  }

  bool planBatch(Batch &batch, Planner &planner, const std::function<bool()> &shouldStop) override {
    if (!std::exchange(hasStarted_, true) && iterations_.begin > 0)
      planner.startAt(iterations_.begin);
    return planner.next(batch, [&] {
      run_.job.messenger().check();
      return shouldStop() || run_.job.messenger().has(Leader, Topic::Order);
    });
  }

private:
  const Run &run_;
  Interval iterations_;
  bool hasStarted_ = false;
};

/// All ranks start together, and each goes on until all have measured enough.
class Benchmarking final : public Peers {
public:
  explicit Benchmarking(const Job &job) : job_(job) {}

  void initialise(HostNodes &nodes, uint64_t seed) override {
    job_.leaders(job_.gather(true));
    nodes.initialise(seed);
  }

  bool endsBenchmark(bool hasEnough) override {
    Messenger &messenger = job_.messenger();
    messenger.check();
    if (!hasEnough)
      return false;
    if (!job_.leads()) {
      if (!std::exchange(hasSaidSo_, true))
        messenger.post(Leader, Topic::Report);
      return messenger.has(Leader, Topic::Order);
    }
    for (int rank = 1; rank < job_.size(); ++rank)
      if (!messenger.has(rank, Topic::Report))
        return false;
    job_.tellOthers(Topic::Order);
    return true;
  }

private:
  const Job &job_;
  bool hasSaidSo_ = false;
};

/// How one rank's range ended.
struct Outcome {
  struct Output {
    int64_t begin = 0; ///< Tokens.
    int64_t end = 0;
    int64_t clipped = 0;
  };

  std::vector<Output> outputs; ///< For each port.
  bool hasFailed = false;

  auto fields() { return std::tie(outputs, hasFailed); }
};

/// Ends each output at its first gap, and with the first range that did not end well.
void joinOutputs(const PortFiles &files, std::span<const Outcome> outcomes) {
  for (size_t port = 0; port < outcomes[0].outputs.size(); ++port) {
    Outcome::Output whole;
    for (const Outcome &outcome : outcomes) {
      const Outcome::Output &part = outcome.outputs[port];
      if (part.begin != whole.end)
        break;
      whole = {0, part.end, whole.clipped + part.clipped};
    }
    if (PortWriter *writer = files.writer(port))
      writer->place()->endAt(whole.end, whole.clipped);
  }
}

/// For the leader, once its own range is done. Gives the first rank that failed.
int collect(const Run &run, const Outcome &own) {
  std::vector<Outcome> outcomes{own};
  int culprit = own.hasFailed ? Leader : Nobody;
  size_t counted = 0; // The outcomes up to the first that stops the run.
  for (int rank = 1; rank < run.job.size(); ++rank) {
    if (counted == 0 && (culprit != Nobody || interrupted())) {
      counted = outcomes.size();
      run.job.tellOthers(Topic::Order);
    }
    outcomes.push_back(run.job.messenger().await(rank, Topic::Report)->take<Outcome>());
    if (counted == 0 && outcomes.back().hasFailed)
      culprit = rank;
  }
  run.job.setUnderWay(false);
  joinOutputs(*run.files, std::span(outcomes).first(counted > 0 ? counted : outcomes.size()));
  return culprit;
}

} // namespace

Ranges::Ranges(const Run &run) : run_(run), shared_(run.job.rank()) {
  const Job &job = run.job;
  iterations_ = job.leaders(job.leads() ? countIterations(run.plan, run.options, *run.files) : 0);
  if (iterations_ < job.size())
    return;
  const std::vector<FileMark> marks =
      job.leaders(job.leads() ? markFiles(run.plan, *run.files, shared_) : decltype(marks)());
  if (std::ranges::any_of(marks, &std::string::empty, &FileMark::path))
    return;
  const std::vector<std::string> unseen = job.gather(job.leads() ? "" : openAsGuest(marks));
  for (int rank = int(unseen.size()) - 1; rank > 0; --rank)
    if (!unseen[rank].empty())
      obstacle_ = concat("rank ", rank, " does not share '", unseen[rank], "'");
  arePossible_ = job.leaders(obstacle_.empty());
}

/// Gives a file that it does not see, or nothing.
std::string Ranges::openAsGuest(const std::vector<FileMark> &marks) {
  for (const FileMark &mark : marks)
    if (shared_.open(mark.path, mark.isOutput) != mark)
      return mark.path;
  guestFiles_.emplace(run_.plan.ports, run_.options, Role::Guest);
  // A link may lead elsewhere on this machine.
  for (const std::string &path : guestFiles_->partialFiles())
    if (std::ranges::count(marks, path, &FileMark::path) == 0)
      return path;
  return {};
}

int64_t Ranges::firstIterationOf(int rank) const {
  const int size = run_.job.size();
  return iterations_ / size * rank + iterations_ % size * rank / size;
}

std::string Ranges::benchmark(const Sites &sites) {
  Benchmarking peers(run_.job);
  return addReports(run_.job.gather(
      runtime::execute(run_.plan, run_.options, &files(), sites, run_.trace, peers)));
}

/// The last rank does the firings that follow the last whole iteration.
void Ranges::executeOwn(const Sites &sites) {
  const int rank = run_.job.rank();
  Options options = run_.options;
  if (rank + 1 < run_.job.size())
    options.iterations = firstIterationOf(rank + 1);
  OneRange peers(run_, {firstIterationOf(rank), firstIterationOf(rank + 1)});
  runtime::execute(run_.plan, options, &files(), sites, run_.trace, peers);
  for (size_t port = 0; port < run_.plan.ports.size(); ++port)
    if (const PortReader *reader = files().reader(port))
      reader->checkEnd();
}

std::string Ranges::execute(const Sites &sites) {
  if (benchmarks(run_.options))
    return benchmark(sites);
  Job &job = run_.job;
  job.setUnderWay(true);
  Outcome outcome{std::vector<Outcome::Output>(run_.plan.ports.size())};
  for (const Node &node : run_.plan.nodes)
    if (node.kind == Node::Kind::Output && !job.leads()) {
      outcome.outputs[node.index].begin = firingsBefore(node, firstIterationOf(job.rank()));
      files().writer(node.index)->place()->seek(outcome.outputs[node.index].begin);
    }
  std::exception_ptr failure;
  try {
    executeOwn(sites);
    for (size_t port = 0; port < run_.plan.ports.size(); ++port)
      if (PortWriter *writer = files().writer(port); writer && !job.leads())
        writer->commit();
  } catch (...) {
    failure = std::current_exception();
  }
  outcome.hasFailed = failure != nullptr;
  for (size_t port = 0; port < run_.plan.ports.size(); ++port)
    if (PortWriter *writer = files().writer(port)) {
      outcome.outputs[port].end = writer->place()->token();
      outcome.outputs[port].clipped = writer->place()->clipped();
    }
  guestFiles_.reset(); // Closing a file sends it to its server.
  if (!job.leads())
    job.messenger().post(Leader, Topic::Report, Note::of(outcome));

  const int culprit = job.leaders(job.leads() ? collect(run_, outcome) : Nobody);
  if (culprit == job.rank())
    std::rethrow_exception(failure);
  if (culprit != Nobody && job.leads())
    job.messenger().await(culprit, Topic::Meeting); // It ends by throwing that rank's failure.
  return {};
}

} // namespace costream::runtime::ranks
