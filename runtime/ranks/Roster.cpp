#include "runtime/ranks/Roster.h"

#include "runtime/model/Estimate.h"
#include "runtime/ranks/Job.h"

#include <numeric>

namespace costream::runtime::ranks {
namespace {

/// Bytes a second in each direction: about what shared memory and a 100 Gbit/s network both carry.
constexpr double LinkSpeed = 10e9;

class Rostering {
public:
  Rostering(const Plan &plan, const Sites &sites, int ranks, int cores)
      : plan_(plan), taskOf_(tasksOfNodes(plan)), ranks_(ranks), cores_(cores),
        hasGpu_(std::ranges::any_of(sites.all, &Site::isGpu)) {}

  Roster leaderAlone() const { return {std::vector(plan_.tasks.size(), Leader)}; }

  /// The parts of the finest placement that there are ranks for.
  Roster inStages() const {
    const Placement *finest = nullptr;
    for (const Placement &placement : plan_.onRanks)
      finest = placement.parts <= ranks_ ? &placement : finest;
    Roster roster = leaderAlone();
    if (!finest)
      return roster;
    const List<int32_t> partOf = plan_.indices[finest->partOfTask];
    const bool keepsHostTasks = callsHostFunctions(plan_);
    std::map<int32_t, int> rankOf{{nearestToPorts(*finest), Leader}};
    for (size_t task = 0; task < partOf.size(); ++task)
      if (partOf[task] >= 0 && (isKernel(plan_.tasks[task]) || !keepsHostTasks))
        roster.rankOfTask[task] = rankOf.emplace(partOf[task], int(rankOf.size())).first->second;
    roster.followers = ranksBetween(1, int(rankOf.size()));
    return roster;
  }

  /// The leader takes no turn if it has enough to do.
  Roster inTurns() const {
    Roster roster{.followers = ranksBetween(0, ranks_)};
    for (const Task &task : plan_.tasks)
      roster.rankOfTask.push_back(isKernel(task) && !needsOrder(plan_, task) ? Dealt : Leader);
    return faster(roster, {roster.rankOfTask, ranksBetween(1, ranks_)});
  }

  /// The first, unless the other is faster.
  const Roster &faster(const Roster &one, const Roster &other) const {
    return secondsOf(other) < secondsOf(one) ? other : one;
  }

private:
  /// What one rank does for a steady iteration, in seconds. All of it overlaps.
  struct Load {
    double device = 0;
    double cores = 0;
    double longestSerial = 0;
    double sent = 0;
    double received = 0;

    double seconds() const { return std::max({device, cores, longestSerial, sent, received}); }
  };

  static std::vector<int> ranksBetween(int first, int end) {
    std::vector<int> ranks(end - first);
    std::iota(ranks.begin(), ranks.end(), first);
    return ranks;
  }

  /// The part that exchanges the most bytes with the ports.
  int32_t nearestToPorts(const Placement &placement) const {
    const List<int32_t> partOf = plan_.indices[placement.partOfTask];
    std::map<int32_t, double> bytes;
    for (const int32_t part : partOf)
      bytes[part];
    for (const Edge &edge : plan_.edges) {
      const auto [low, high] = std::minmax(partOf[taskOf_[edge.from]], partOf[taskOf_[edge.to]]);
      bytes[high] += low < 0 ? bytesPerIteration(plan_, edge) : 0;
    }
    bytes.erase(-1);
    return std::ranges::max_element(bytes, {}, [](auto &part) { return part.second; })->first;
  }

  double secondsOf(const Roster &roster) const {
    std::vector<Load> loads(ranks_);
    auto add = [&](int32_t task, double Load::*resource, double seconds) {
      if (const int rank = roster.rankOfTask[task]; rank != Dealt)
        loads[rank].*resource += seconds;
      else
        for (const int worker : roster.followers)
          loads[worker].*resource += seconds / double(roster.followers.size());
    };
    for (int32_t id = 0; id < std::ssize(plan_.tasks); ++id) {
      const Task &task = plan_.tasks[id];
      if (isKernel(task) && hasGpu_) {
        add(id, &Load::device, secondsOnDevice(plan_, task, {}));
        continue;
      }
      const double seconds = secondsOnHost(plan_, task, {});
      add(id, &Load::cores, seconds / cores_);
      if (!isKernel(task)) {
        double &longest = loads[roster.rankOfTask[id]].longestSerial;
        longest = std::max(longest, seconds);
      }
    }
    for (const Edge &edge : plan_.edges) {
      const int32_t from = taskOf_[edge.from];
      const int32_t to = taskOf_[edge.to];
      if (roster.rankOfTask[from] == roster.rankOfTask[to])
        continue;
      const double bytes = bytesPerIteration(plan_, edge);
      add(from, &Load::sent, bytes / LinkSpeed);
      add(to, &Load::received, bytes / LinkSpeed);
      for (const int32_t end : {from, to}) // One loads the bytes, and the other stores them.
        add(end, &Load::cores, bytes / HostSpeeds().bytesOfOneCore / cores_);
    }
    return std::ranges::max(loads, {}, &Load::seconds).seconds();
  }

  const Plan &plan_;
  std::vector<int32_t> taskOf_;
  int ranks_;
  int cores_;
  bool hasGpu_;
};

} // namespace

Roster makeRoster(const Plan &plan, const Sites &sites, int ranks, const Options &options) {
  const Rostering rostering(plan, sites, ranks, options.threads.value_or(availableCores()));
  const Roster stages = rostering.inStages();
  const Roster turns = rostering.inTurns();
  if (options.ranks != Options::Ranks::Auto)
    return turns.deals() && options.ranks == Options::Ranks::Batches ? turns : stages;
  return rostering.faster(rostering.leaderAlone(),
                          turns.deals() ? rostering.faster(turns, stages) : stages);
}

bool needsOrder(const Plan &plan, const Task &task) {
  if (isKernel(task))
    return carriesState(plan, task);
  return task.kind == Task::Kind::Lockstep ||
         std::ranges::any_of(plan.indices[task.nodes], [&](int32_t id) {
           const Node &node = plan.nodes[id];
           return node.kind == Node::Kind::Operator && !plan.operators[node.index].isPure;
         });
}

bool callsHostFunctions(const Plan &plan) {
  return std::ranges::any_of(plan.operators, &HostOperator::callsHost);
}

} // namespace costream::runtime::ranks
