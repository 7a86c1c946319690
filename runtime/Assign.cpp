#include "runtime/Assign.h"

#include "runtime/model/Estimate.h"
#include "runtime/model/Machine.h"

#include <cmath>
#include <numeric>

namespace costream::runtime {
namespace {

using SiteList = std::vector<std::unique_ptr<Site>>;

/// A share is a whole number of these parts of the largest.
constexpr double ShareSteps = 32;
/// How much of its share a far slower site gives up, in case the model flatters it.
constexpr double Caution = 0.25;

SiteSet only(size_t site) { return SiteSet().set(site); }

/// Gives the sites of each kernel task by its number.
template <typename Choose>
std::vector<SiteSet> mapKernels(const Plan &plan, Choose choose) {
  std::vector<SiteSet> sites(plan.tasks.size());
  for (size_t task = 0; task < sites.size(); ++task)
    if (plan.tasks[task].kind == Task::Kind::Kernel)
      sites[task] = choose(task);
  return sites;
}

SiteSet sitesWith(const std::vector<double> &shares) {
  SiteSet sites;
  for (size_t site = 0; site < shares.size(); ++site)
    sites[site] = shares[site] > 0;
  return sites;
}

class Assigner {
public:
  Assigner(const Plan &plan, const SiteList &sites, const SiteRequest &request)
      : plan_(plan), sites_(sites), taskOf_(tasksOfNodes(plan)) {
    // Sites may round differently, so shares must not follow speeds that change from run to run.
    const bool measures = plan.strictFloats || canKeepSpeeds();
    for (const std::unique_ptr<Site> &site : sites) {
      devices_.push_back(measures ? site->measure() : DeviceSpeeds{});
      if (!site->device) {
        host_ = measures ? hostSpeeds() : HostSpeeds{.cores = availableCores()};
        host_.cores = std::min(host_.cores, request.threads.value_or(host_.cores));
      }
    }
    for (size_t site = 0; site < sites.size(); ++site)
      alone_.push_back(secondsAt(site, allAt(site).sitesOfTask, 1));
    fastestFirst_.resize(sites.size());
    std::iota(fastestFirst_.begin(), fastestFirst_.end(), 0);
    std::ranges::stable_sort(fastestFirst_, {}, [&](size_t site) { return alone_[site]; });
  }

  Assignment choose(const Division &division) const {
    if (division.kind == Division::Kind::Graph)
      return follow(fittingPlacement());
    std::vector<Assignment> candidates;
    for (const size_t keeper : fastestFirst_)
      candidates.push_back(
          share(keeper, division.shares.empty() ? evenOut(keeper) : division.shares));
    if (division.kind == Division::Kind::Auto) {
      for (const Placement &placement : plan_.onDevices)
        if (placement.parts <= std::ssize(sites_))
          candidates.push_back(follow(placement));
      candidates.push_back(allAt(fastestFirst_[0]));
    }
    return std::ranges::min(candidates, {}, [&](const Assignment &one) { return secondsOf(one); });
  }

private:
  Assignment allAt(size_t site) const {
    return {mapKernels(plan_, [&](size_t) { return only(site); }), alike()};
  }

  Assignment follow(const Placement &placement) const {
    const List<int32_t> partOf = plan_.indices[placement.partOfTask];
    return {mapKernels(plan_, [&](size_t task) { return only(fastestFirst_[partOf[task]]); }),
            alike()};
  }

  /// `keeper` has the kernels that carry state.
  Assignment share(size_t keeper, const std::vector<double> &shares) const {
    const SiteSet sharers = sitesWith(shares);
    auto sitesOf = [&](size_t task) {
      return carriesState(plan_, plan_.tasks[task]) ? only(keeper) : sharers;
    };
    return {mapKernels(plan_, sitesOf), shares};
  }

  std::vector<double> alike() const { return std::vector<double>(sites_.size(), 1); }

  /// The shares with which all sites end together. They err on the low side, since a slow site that
  /// gets a little too much holds up a fast one for long.
  std::vector<double> evenOut(size_t keeper) const {
    const std::vector<SiteSet> sitesOfTask = share(keeper, alike()).sitesOfTask;
    const double kept = secondsAt(keeper, sitesOfTask, 0);
    std::vector<double> shares;
    for (size_t site = 0; site < sites_.size(); ++site)
      shares.push_back(1 / (secondsAt(site, sitesOfTask, 1) - (site == keeper ? kept : 0)));
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    if (!std::isfinite(total)) // There is next to nothing to share.
      return alike();
    shares[keeper] *= std::max(1 - kept * total / (1 + kept * shares[keeper]), 0.0);
    const double largest = std::ranges::max(shares);
    for (double &share : shares)
      share = std::floor(share / largest * (1 - Caution * (1 - share / largest)) * ShareSteps);
    return shares;
  }

  /// It has the most parts that there are sites for, and the ratio nearest to that of their speeds.
  const Placement &fittingPlacement() const {
    const double ratio = alone_[fastestFirst_[1]] / alone_[fastestFirst_[0]];
    auto misfit = [&](const Placement &placement) {
      return std::tuple(placement.parts > std::ssize(sites_), -placement.parts,
                        std::abs(std::log(placement.ratio / ratio)));
    };
    if (plan_.onDevices.size() == 0)
      throw UsageError("--divide=graph needs several kernels; compile with --parts=N");
    return *std::ranges::min_element(plan_.onDevices, {}, misfit);
  }

  /// Of one steady iteration, for the site that takes longest.
  double secondsOf(const Assignment &assignment) const {
    const std::vector<double> &shares = assignment.shares;
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    double seconds = 0;
    for (size_t site = 0; site < sites_.size(); ++site)
      seconds = std::max(seconds, secondsAt(site, assignment.sitesOfTask, shares[site] / total));
    return seconds;
  }

  /// The site does the fraction `share` of each task that it shares.
  double secondsAt(size_t site, const std::vector<SiteSet> &sitesOfTask, double share) const {
    auto fractionOf = [&](SiteSet sites) {
      return !sites[site] ? 0 : sites.count() > 1 ? share : 1;
    };
    const bool isDevice = sites_[site]->device.has_value();
    double computing = 0;
    for (size_t task = 0; task < plan_.tasks.size(); ++task)
      if (sitesOfTask[task][site])
        computing += fractionOf(sitesOfTask[task]) *
                     (isDevice ? secondsOnDevice(plan_, plan_.tasks[task], devices_[site])
                               : secondsOnHost(plan_, plan_.tasks[task], host_, host_.cores));
    if (!isDevice)
      return computing;

    double up = 0;
    double down = 0;
    for (const Edge &edge : plan_.edges) {
      const SiteSet from = sitesOfTask[taskOf_[edge.from]];
      const SiteSet to = sitesOfTask[taskOf_[edge.to]];
      const double bytes = from == to ? 0 : bytesPerIteration(plan_, edge);
      up += bytes * fractionOf(to);
      down += bytes * fractionOf(from);
    }
    // A CPU device copies with the cores that it computes with.
    const double moving = secondsOnLink(up, down, devices_[site]);
    return sites_[site]->isGpu() ? std::max(computing, moving) : computing + moving;
  }

  const Plan &plan_;
  const SiteList &sites_;
  std::vector<int32_t> taskOf_;
  std::vector<DeviceSpeeds> devices_; ///< For each site.
  HostSpeeds host_;
  std::vector<double> alone_; ///< The seconds that each site would take for all the kernels.
  std::vector<size_t> fastestFirst_;
};

} // namespace

Assignment assignKernels(const Plan &plan, const SiteList &sites, const SiteRequest &request) {
  const Division &division = request.division;
  if (!division.shares.empty() && division.shares.size() != sites.size())
    throw UsageError(concat("--divide has ", division.shares.size(), " shares, but --device names ",
                            sites.size()));
  // Measuring takes a second the first time, so it waits until there is something to decide.
  const bool areAlike = std::ranges::all_of(
      sites, [&](const std::unique_ptr<Site> &site) { return site->name == sites[0]->name; });
  const bool hasState = std::ranges::any_of(plan.tasks, [&](const Task &task) {
    return task.kind == Task::Kind::Kernel && carriesState(plan, task);
  });
  const bool areSharesKnown =
      !division.shares.empty() || (areAlike && division.kind != Division::Kind::Graph);
  if (sites.size() > 1 && (hasState || !areSharesKnown))
    return Assigner(plan, sites, request).choose(division);
  const std::vector<double> shares =
      division.shares.empty() ? std::vector<double>(sites.size(), 1) : division.shares;
  return {mapKernels(plan, [&](size_t) { return sitesWith(shares); }), shares};
}

} // namespace costream::runtime
