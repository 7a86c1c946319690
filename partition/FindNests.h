// Searches for the cheapest way to cut a firing into nests of parallel loops.
#pragma once

#include "partition/NestShape.h"
#include "transform/Obstacle.h"
#include "transform/loops/Dependence.h"

#include <map>

namespace costream {

struct NestSequence {
  /// Each must end before the next begins.
  std::vector<Nest> nests;
  double cost = 0;
};

/// Goes down a firing's loops. Each may stay inside a work-item, become an axis, split into partial
/// reductions, change places with a loop inside it, or unroll; what stands beside it is
/// distributed. A loop that is reordered may fault at one place at most, so the first fault of a
/// firing is always that of the first nest that has one.
class NestFinder {
public:
  /// `effortLeft` bounds the time of all searches in a program.
  NestFinder(const loops::Checks &checks, loops::DependenceTest &test, int64_t &effortLeft)
      : checks_(checks), test_(test), effortLeft_(effortLeft) {}

  NestSequence find(const Block &firing, const NestTarget &target);

  /// By a loop's place in the source: why its iterations run in order.
  std::map<uint32_t, std::string> obstacles;

private:
  using Axes = std::vector<VariableRef>;

  NestSequence keepWhole(const Axes &axes, const Block &body);
  NestSequence cut(const Axes &axes, const Block &body);
  NestSequence cutLoop(const Axes &axes, const Block &definitions, const Stmt &loop);
  NestSequence spread(const Axes &axes, const Block &definitions, const Stmt &loop,
                      const loops::Dependences &dependences);
  NestSequence cutUnrolled(const Axes &axes, const Block &definitions, const Stmt &loop);

  const loops::Checks &checks_;
  loops::DependenceTest &test_;
  int64_t &effortLeft_;
  const NestTarget *target_ = nullptr;
  /// The loops within the parts of reductions, which are not split again.
  loops::Variables settled_;
};

} // namespace costream
