#include "driver/ExplainParts.h"

#include "codegen/Text.h"
#include "driver/Wording.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <numeric>

namespace costream::driver {
namespace {

constexpr int mostPartsListed = 8;

struct Contents {
  int64_t operators = 0;
  std::set<int> kernels;
  std::set<int> stages;
};

std::string describeCut(const ScheduledProgram &program, const Placement &cut) {
  std::vector<Contents> parts(cut.parts);
  int kernels = 0;
  for (size_t id = 0; id < cut.partOf.size(); ++id) {
    if (cut.partOf[id] < 0)
      continue;
    const Region &region = program.partition.regions[id];
    Contents &part = parts[cut.partOf[id]];
    part.operators += llvm::count_if(
        region.nodes, [&](NodeId node) { return program.graph.nodes[node].op != nullptr; });
    part.stages.insert(program.schedule.stages[id]);
    if (region.kind != Region::Kind::Host)
      part.kernels.insert(kernels++);
  }

  const std::vector<double> &loads = cut.quality.loads;
  const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
  std::string text = row(counted(cut.parts, "part"), summarise(cut));
  for (size_t number = 0; number < parts.size(); ++number) {
    const auto &[operators, own, stages] = parts[number];
    text += row(fmt::format("part {}", number),
                stages.empty()
                    ? "empty"
                    : fmt::format("{:.0f}% of the work; {}; {}{}", 100 * loads[number] / total,
                                  counted(operators, "operator"),
                                  own.empty() ? "" : numbered("kernel", own) + "; ",
                                  numbered("stage", stages)));
  }
  return text;
}

} // namespace

std::string summarise(const Placement &placement) {
  return fmt::format("balance {:.2f}; {} bytes cut in an iteration", placement.quality.imbalance,
                     rounded(placement.quality.cut));
}

std::string explainParts(const ScheduledProgram &program) {
  std::string text;
  if (program.partition.cut)
    text = describeCut(program, *program.partition.cut);
  else
    for (const Placement &placement : program.partition.placements.onRanks)
      if (placement.parts <= mostPartsListed)
        text += row(counted(placement.parts, "part"), summarise(placement));
  return "Parts, for several devices or ranks\n" +
         (text.empty() ? row("1 part", "the program is one task") : text);
}

} // namespace costream::driver
