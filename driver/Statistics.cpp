#include "driver/Statistics.h"

#include "codegen/Generate.h"
#include "transform/StateKinds.h"

#include <fmt/format.h>

namespace costream::driver {
namespace {

std::string codeOf(const ScheduledProgram &program, const Settings &settings,
                   const Diagnostics &diags) {
  std::string code;
  for (const GeneratedFile &file :
       generate(program.graph, program.rates, program.partition, program.schedule, settings, diags))
    code += file.contents;
  return code;
}

std::string row(std::string_view group, std::string_view name, int count) {
  return fmt::format("{:<6}{:<20}{}\n", group, name, count);
}

std::string listStateKinds(const ScheduledProgram &program, const Settings &settings) {
  std::vector<int> counts(std::size(stateKindNames));
  for (const Region &region : program.partition.regions) {
    if (region.kind != Region::Kind::Tiled)
      continue;
    for (const NodeId node : region.nodes) {
      const StateKinds kinds = findStateKinds(program.graph, program.graph.nodes[node], settings);
      for (size_t kind = 0; kind < counts.size(); ++kind)
        counts[kind] += kinds[kind];
    }
  }
  std::string text;
  for (size_t kind = 0; kind < counts.size(); ++kind)
    text += row("state", stateKindNames[kind], counts[kind]);
  return text;
}

} // namespace

std::string listStatistics(const CheckedProgram &program, const Request &request,
                           Diagnostics &diags) {
  const ScheduledProgram whole = scheduleProgram(program, request, diags);
  const std::string code = codeOf(whole, request.settings, diags);
  std::string text;
  for (const std::string_view step : optionalSteps()) {
    Request without = request;
    without.dumpAfter.clear();
    const bool applies =
        without.settings.disabled.emplace(step).second &&
        codeOf(scheduleProgram(program, without, diags), without.settings, diags) != code;
    text += row("step", step, applies);
  }
  return text + listStateKinds(whole, request.settings);
}

} // namespace costream::driver
