#include "runtime/Firings.h"

#include <algorithm>
#include <cmath>

namespace costream::runtime {
namespace {

int64_t firingsAllowedBy(const Edge &edge, const Counts &fired) {
  const int64_t tokens = fired[edge.from] * edge.push;
  return tokens < edge.peek ? 0 : (tokens - edge.peek) / edge.pop + 1;
}

int64_t firingsNeededBy(const Edge &edge, const Counts &fired) {
  const int64_t tokens = fired[edge.to] == 0 ? 0 : (fired[edge.to] - 1) * edge.pop + edge.peek;
  return (tokens + edge.push - 1) / edge.push;
}

bool isRouter(const Node &node) { return node.kind >= Node::Kind::Duplicate; }

} // namespace

bool hasInput(const Plan &plan) {
  return std::any_of(plan.ports.begin(), plan.ports.end(),
                     [](const Port &port) { return port.isInput; });
}

int64_t firingsBefore(const Node &node, int64_t iteration) {
  if (iteration == Startup)
    return 0;
  return iteration > (INT64_MAX - node.startup) / node.repetitions
             ? INT64_MAX
             : node.startup + iteration * node.repetitions;
}

FiringCounter::FiringCounter(const Plan &plan, int64_t iterations)
    : plan_(plan), fired_(plan.nodes.size()), finished_(plan.nodes.size()),
      heard_(plan.nodes.size(), true), needed_(plan.nodes.size(), true) {
  const bool inputsDrive = hasInput(plan);
  for (int32_t id = 0; id < std::ssize(plan.nodes); ++id) {
    const Node &node = plan.nodes[id];
    bool driven = inputsDrive ? node.kind == Node::Kind::Input : node.inputs.count == 0;
    if (driven)
      drivers_.push_back({.node = id});
    for (const int32_t edge : plan.indices[node.inputs])
      driven = driven || driven_[plan.edges[edge].from];
    driven_.push_back(driven);
    limits_.push_back(firingsBefore(node, iterations));
  }
  for (const Task &task : plan.tasks)
    if (task.kind == Task::Kind::Lockstep)
      for (const int32_t node : plan.indices[task.nodes])
        lockstep_.push_back(node);
}

long double FiringCounter::progressOf(const Driver &driver) const {
  const Node &node = plan_.nodes[driver.node];
  return static_cast<long double>(driver.supplied - node.startup) / node.repetitions;
}

std::vector<int64_t> FiringCounter::targets(double step) const {
  const Driver *slowest = nullptr;
  for (const Driver &driver : drivers_)
    if (isReady(driver) && (!slowest || progressOf(driver) < progressOf(*slowest)))
      slowest = &driver;

  std::vector<int64_t> targets;
  for (const Driver &driver : drivers_) {
    int64_t target = driver.supplied;
    if (isReady(driver)) {
      const Node &node = plan_.nodes[driver.node];
      const long double goal = std::max(progressOf(*slowest), 0.0L) + step;
      const long double share =
          std::min<long double>(node.startup + std::round(goal * node.repetitions),
                                std::min(limits_[driver.node], driver.offered));
      target = std::max(target + (&driver == slowest), static_cast<int64_t>(share));
    }
    targets.push_back(target);
  }
  return targets;
}

bool FiringCounter::done() const {
  return std::none_of(drivers_.begin(), drivers_.end(),
                      [&](const Driver &driver) { return isReady(driver); });
}

int64_t FiringCounter::wholeIterations(bool liveOnly) const {
  int64_t iterations = INT64_MAX;
  for (const Driver &driver : drivers_)
    if (!liveOnly || isLive(driver))
      iterations = std::min(iterations, iterationOf(plan_.nodes[driver.node], driver.supplied));
  return iterations;
}

void FiringCounter::update() {
  // Nodes in lockstep start an iteration only when all of them can finish it, or never will.
  Counts caps = limits_;
  const int64_t whole = wholeIterations(/*liveOnly=*/true);
  for (const int32_t id : lockstep_)
    caps[id] = std::min(caps[id], firingsBefore(plan_.nodes[id], whole));
  // With no input, a library's caller asks for whole iterations, though tokens may allow more.
  if (!drivers_.empty() && !hasInput(plan_)) {
    const int64_t asked = iterationOf(plan_.nodes[drivers_[0].node], drivers_[0].offered);
    for (size_t id = 0; id < caps.size(); ++id)
      caps[id] = std::min(caps[id], firingsBefore(plan_.nodes[id], asked));
  }
  for (const Driver &driver : drivers_)
    fired_[driver.node] = std::min(driver.supplied, caps[driver.node]);

  fireForward(caps, /*withSources=*/false);
  if (std::find(driven_.begin(), driven_.end(), false) != driven_.end()) {
    meetDemand(caps);
    fireForward(caps, /*withSources=*/true);
  }
  findFinished();
}

/// Without sources, an edge that no driver feeds counts as endless.
void FiringCounter::fireForward(const Counts &caps, bool withSources) {
  for (size_t id = 0; id < plan_.nodes.size(); ++id) {
    const Node &node = plan_.nodes[id];
    if (node.inputs.count == 0 || (!withSources && !driven_[id]))
      continue;
    fired_[id] = caps[id];
    for (const int32_t edge : plan_.indices[node.inputs])
      if (withSources || driven_[plan_.edges[edge].from])
        fired_[id] = std::min(fired_[id], firingsAllowedBy(plan_.edges[edge], fired_));
  }
}

void FiringCounter::meetDemand(const Counts &caps) {
  const int64_t whole = wholeIterations(/*liveOnly=*/false);
  for (size_t id = plan_.nodes.size(); id-- > 0;) {
    if (driven_[id])
      continue;
    const Node &node = plan_.nodes[id];
    int64_t firings = firingsBefore(node, whole);
    for (const int32_t edge : plan_.indices[node.outputs])
      firings = std::max(firings, firingsNeededBy(plan_.edges[edge], fired_));
    fired_[id] = std::min(firings, caps[id]);
  }
}

void FiringCounter::findFinished() {
  const int64_t whole = wholeIterations(/*liveOnly=*/false);
  bool iterationsAreOver = false;
  for (const Driver &driver : drivers_) {
    finished_[driver.node] = driver.ended && fired_[driver.node] == driver.supplied;
    iterationsAreOver |=
        driver.ended && iterationOf(plan_.nodes[driver.node], driver.supplied) == whole;
  }
  for (size_t id = 0; id < plan_.nodes.size(); ++id) {
    const Node &node = plan_.nodes[id];
    bool finished = finished_[id] || fired_[id] == limits_[id] ||
                    (node.inputs.count == 0 && !driven_[id] && iterationsAreOver && !needed_[id] &&
                     fired_[id] >= firingsBefore(node, whole));
    for (const int32_t number : plan_.indices[node.inputs]) {
      const Edge &edge = plan_.edges[number];
      finished = finished || (finished_[edge.from] && firingsAllowedBy(edge, fired_) == fired_[id]);
    }
    finished_[id] = finished;
  }
  for (size_t id = plan_.nodes.size(); id-- > 0;) {
    bool heard = false;
    bool needed = driven_[id] && !finished_[id];
    for (const int32_t edge : plan_.indices[plan_.nodes[id].outputs]) {
      const int32_t reader = plan_.edges[edge].to;
      heard = heard || (!finished_[reader] && (!isRouter(plan_.nodes[reader]) || heard_[reader]));
      needed = needed || needed_[reader];
    }
    heard_[id] = heard;
    needed_[id] = needed;
  }
}

} // namespace costream::runtime
