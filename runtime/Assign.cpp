#include "runtime/Assign.h"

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
    if (isKernel(plan.tasks[task]))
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
      // Sites may round differently, so shares must not follow speeds that change from run to run.
      : plan_(plan), sites_(sites),
        scenario_(scenarioOf(sites, request.threads, plan.strictFloats || canKeepSpeeds())) {
    for (size_t site = 0; site < sites.size(); ++site)
      alone_.push_back(forecastOf(allAt(site)).siteSeconds[site]);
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
    return std::ranges::min(
        candidates, {}, [&](const Assignment &one) { return forecastOf(one).iterationSeconds; });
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
    Assignment trial = share(keeper, alike());
    std::vector<double> fixed; // A site's seconds without a share.
    std::vector<double> rates; // The share that it does in each further second.
    for (size_t site = 0; site < sites_.size(); ++site) {
      auto secondsWith = [&](double own) {
        trial.shares.assign(sites_.size(), 1 - own);
        trial.shares[site] = own;
        return forecastOf(trial).siteSeconds[site];
      };
      fixed.push_back(secondsWith(0));
      rates.push_back(1 / (secondsWith(1) - fixed.back()));
    }
    const double end = std::inner_product(fixed.begin(), fixed.end(), rates.begin(), 1.0) /
                       std::accumulate(rates.begin(), rates.end(), 0.0);
    std::vector<double> shares;
    for (size_t site = 0; site < sites_.size(); ++site)
      shares.push_back(end > fixed[site] ? (end - fixed[site]) * rates[site] : 0);
    const double largest = std::ranges::max(shares);
    if (!std::isnormal(largest)) // There is nothing to share.
      return alike();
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

  Forecast forecastOf(const Assignment &assignment) const {
    Scenario scenario = scenario_;
    scenario.sitesOfTask = assignment.sitesOfTask;
    for (size_t site = 0; site < sites_.size(); ++site)
      scenario.sites[site].share = assignment.shares[site];
    return forecast(plan_, scenario);
  }

  const Plan &plan_;
  const SiteList &sites_;
  Scenario scenario_;
  std::vector<double> alone_; ///< The seconds that each site would take for all the kernels.
  std::vector<size_t> fastestFirst_;
};

} // namespace

Scenario scenarioOf(const SiteList &sites, std::optional<int> threads, bool measures) {
  Scenario scenario{measures ? hostSpeeds() : HostSpeeds{.cores = availableCores()},
                    threads.value_or(availableCores()), PortHome::Memory};
  for (const std::unique_ptr<Site> &site : sites) {
    scenario.sites.push_back({.copiesItself = !site->isGpu()});
    if (site->device)
      scenario.sites.back().device = measures ? site->measure() : DeviceSpeeds{};
  }
  return scenario;
}

Assignment assignKernels(const Plan &plan, const SiteList &sites, const SiteRequest &request) {
  const Division &division = request.division;
  if (!division.shares.empty() && division.shares.size() != sites.size())
    throw UsageError(concat("--divide has ", division.shares.size(), " shares, but --device names ",
                            sites.size()));
  // Measuring takes a second the first time, so it waits until there is something to decide.
  const bool areAlike = std::ranges::all_of(
      sites, [&](const std::unique_ptr<Site> &site) { return site->name == sites[0]->name; });
  const bool hasState = std::ranges::any_of(
      plan.tasks, [&](const Task &task) { return isKernel(task) && carriesState(plan, task); });
  const bool areSharesKnown =
      !division.shares.empty() || (areAlike && division.kind != Division::Kind::Graph);
  if (sites.size() > 1 && (hasState || !areSharesKnown))
    return Assigner(plan, sites, request).choose(division);
  const std::vector<double> shares =
      division.shares.empty() ? std::vector<double>(sites.size(), 1) : division.shares;
  return {mapKernels(plan, [&](size_t) { return sitesWith(shares); }), shares};
}

} // namespace costream::runtime
