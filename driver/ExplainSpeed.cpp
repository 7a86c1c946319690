#include "driver/ExplainSpeed.h"

#include "partition/Demands.h"
#include "partition/DeviceModel.h"
#include "partition/Work.h"
#include "runtime/model/Estimate.h"

#include <fmt/format.h>

namespace costream::driver {
namespace {

using runtime::Demand;

struct Pipe {
  std::string_view name;
  Demand (*partOf)(const Demand &);
};

constexpr Pipe pipes[] = {
    {"global memory",
     [](const Demand &all) { return Demand{.bytes = all.bytes, .wasted = all.wasted}; }},
    {"arithmetic",
     [](const Demand &all) {
       return Demand{.arithmetic = all.arithmetic, .doubles = all.doubles, .stall = all.stall};
     }},
    {"accesses to local memory and caches",
     [](const Demand &all) { return Demand{.traffic = all.traffic, .stall = all.stall}; }},
    {"latency", [](const Demand &all) { return Demand{.latency = all.latency}; }}};

} // namespace

std::string describeBound(const ScheduledProgram &program, const Region &region) {
  const std::vector<Demand> launches = demandsOf(program.graph, program.rates, region);
  auto seconds = [&](auto partOf) {
    double sum = 0;
    for (const Demand &launch : launches)
      sum += runtime::secondsOf(partOf(launch), device::speeds);
    return sum;
  };
  const Pipe &busiest =
      *std::ranges::max_element(pipes, {}, [&](const Pipe &pipe) { return seconds(pipe.partOf); });
  const bool hasInputs = !region.inputs.empty();
  double tokens = 0;
  for (const EdgeId edge : hasInputs ? region.inputs : region.outputs)
    tokens += bytesPerIteration(program.graph, program.rates, edge) /
              static_cast<double>(program.graph.edges[edge].token.size());
  return fmt::format("{}; about {:.3g} G tokens/s {}", busiest.name,
                     tokens / seconds(std::identity{}) / 1e9, hasInputs ? "in" : "out");
}

} // namespace costream::driver
