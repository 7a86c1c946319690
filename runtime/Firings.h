// How often each node has fired, as a function of the input so far. It is the same function
// however the input is cut into batches.
#pragma once

#include "runtime/Plan.h"

#include <vector>

namespace costream::runtime {

/// Firings since the start of the run, for each node.
using Counts = std::vector<int64_t>;

/// The start-up counts as the iteration before the first.
constexpr int64_t Startup = -1;

inline int64_t iterationOf(const Node &node, int64_t firing) {
  return firing < node.startup ? Startup : (firing - node.startup) / node.repetitions;
}

bool hasInput(const Plan &plan);

/// The firings that come before `iteration`, or `INT64_MAX` if there are more.
int64_t firingsBefore(const Node &node, int64_t iteration);

/// The bytes that have been written to `edge`, and that its reader has left behind.
inline int64_t bytesPushed(const Edge &edge, const Counts &fired) {
  return fired[edge.from] * edge.push * edge.tokenSize;
}
inline int64_t bytesPopped(const Edge &edge, const Counts &fired) {
  return fired[edge.to] * edge.pop * edge.tokenSize;
}

/// The inputs drive a program or, if it has none, the sources do. Every other source fires for
/// the iterations that all inputs complete, and beyond as others need. The rest fire as their
/// tokens allow.
class FiringCounter {
public:
  struct Driver {
    int32_t node;
    int64_t supplied = 0; ///< Tokens read, or firings granted to a source.
    bool ended = false;
    int64_t offered = INT64_MAX; ///< The most that can be supplied for now.
  };

  /// No node goes beyond `iterations`.
  FiringCounter(const Plan &plan, int64_t iterations);

  /// The caller raises `supplied` and sets `ended`, then calls `update`.
  std::vector<Driver> &drivers() { return drivers_; }
  /// For each driver, the supply that is `step` iterations ahead of the slowest one that is ready.
  std::vector<int64_t> targets(double step) const;
  void update();

  const Counts &fired() const { return fired_; }
  /// Which nodes will never fire again.
  const std::vector<bool> &finished() const { return finished_; }
  /// Whether anything more than a router would see the node's further tokens.
  bool isHeard(int32_t node) const { return heard_[node]; }
  bool isLive(const Driver &driver) const {
    return !driver.ended && driver.supplied < limits_[driver.node];
  }
  bool isReady(const Driver &driver) const {
    return isLive(driver) && driver.supplied < driver.offered;
  }
  /// Whether no driver is ready.
  bool done() const;
  /// How many iterations every driver, or every live one, has supplied in full.
  int64_t wholeIterations(bool liveOnly) const;

private:
  long double progressOf(const Driver &driver) const;
  void fireForward(const Counts &caps, bool withSources);
  void meetDemand(const Counts &caps);
  void findFinished();

  const Plan &plan_;
  std::vector<Driver> drivers_;
  Counts limits_;
  std::vector<bool> driven_; ///< A driver, or downstream of one.
  std::vector<int32_t> lockstep_;
  Counts fired_;
  std::vector<bool> finished_;
  std::vector<bool> heard_;
  std::vector<bool> needed_; ///< Driven and unfinished, or upstream of such a node.
};

} // namespace costream::runtime
