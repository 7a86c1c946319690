#include "codegen/HostOperators.h"

#include "codegen/OperatorPrinter.h"
#include "codegen/SharedCode.h"
#include "codegen/Text.h"
#include "transform/Effects.h"
#include "transform/ParallelForm.h"
#include "transform/ShortenChains.h"

#include <fmt/core.h>

namespace costream {
namespace {

std::string nameOf(const OperatorSource &source, size_t item) {
  return fmt::format("{}_op{}", identifierFrom(source.op->name), item);
}

std::string printDefinition(Module &module, const OperatorSource &source, size_t item,
                            const Style &style) {
  const Operator &op = *source.op;
  OperatorPrinter printer(module, source, style);
  std::string text =
      fmt::format("\n// {} ({})\n", commentFrom(op.name), module.describeLine(op.location));
  if (!op.init.empty())
    text += fmt::format("static void {}_init(void *state, Context &context) {}\n",
                        nameOf(source, item), braced(printer.printInit()));
  if (!source.fires)
    return text;
  auto define = [&](std::string_view suffix, const std::string &body) {
    return fmt::format("static void {}_{}(void *state, Context &context,\n"
                       "    const void *const *inputs, void *const *outputs, long count) {}\n",
                       nameOf(source, item), suffix, braced(body));
  };
  const std::string body = printer.printFire();
  if (body.find("__builtin_fma(") == std::string::npos &&
      body.find("__builtin_fmaf(") == std::string::npos)
    return text + define("fire", body);
  // Where the CPU lacks the instruction, the C library computes the same bits. The plan names a
  // wrapper, since GCC takes quadratic time over many references to a cloned function.
  return text + "WITH_FMA_WHERE_PRESENT\n" + define("fused", body) +
         define("fire", nameOf(source, item) + "_fused(state, context, inputs, outputs, count);\n");
}

bool isPure(const Operator &op) {
  const Effects work = effectsOf(op.work);
  auto outlivesFiring = [](const Variable *variable) {
    return variable->storage != Variable::Storage::Local &&
           variable->storage != Variable::Storage::Output;
  };
  return !work.prints && !work.drawsRandom && !work.callsHost && !work.usesPointers &&
         llvm::none_of(work.written, outlivesFiring);
}

/// The distinct sources that the host has code for. Gives each node the number of its own.
std::vector<OperatorSource> findSources(const StreamGraph &graph, const Partition &partition,
                                        const Settings &settings, std::vector<int> &numbers) {
  std::vector<OperatorSource> sources;
  std::map<OperatorSource, int> known;
  const std::vector<bool> truncated = findTruncated(graph);
  numbers.assign(graph.nodes.size(), -1);
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node &node = graph.nodes[id];
    const bool fires = partition.regions[partition.regionOf[id]].kind == Region::Kind::Host;
    if (!node.op || (!fires && node.op->init.empty() && node.op->state.empty()))
      continue;
    OperatorSource source{.op = node.op.get(),
                          .fires = fires,
                          .shortensChains = !node.op->state.empty() && !truncated[id] &&
                                            mayRegroup(settings, "serial-chains")};
    for (const EdgeId edge : node.inputs)
      source.pops.push_back(graph.edges[edge].pop);
    const auto [entry, isNew] = known.try_emplace(source, static_cast<int>(sources.size()));
    if (isNew)
      sources.push_back(std::move(source));
    numbers[id] = entry->second;
  }
  return sources;
}

} // namespace

HostOperators printHostOperators(const StreamGraph &graph, const Partition &partition,
                                 const Settings &settings, Module &module) {
  HostOperators result;
  const std::vector<OperatorSource> sources = findSources(graph, partition, settings, result.rowOf);
  auto printShape = [&](size_t item, const Style &style) {
    OperatorPrinter printer(module, sources[item], style);
    std::string shape = sources[item].op->init.empty() ? "" : braced(printer.printInit());
    return sources[item].fires ? shape + "\n" + printer.printFire() : shape;
  };
  auto define = [&](size_t item, const Style &style) {
    result.definitions += printDefinition(module, sources[item], item, style);
  };
  const std::vector<SharedCode> codes =
      shareCode(sources.size(), module.tables(), printShape, define);
  for (size_t item = 0; item < sources.size(); ++item) {
    const Operator &op = *sources[item].op;
    const auto &[definer, numbers] = codes[item];
    const std::string name = nameOf(sources[definer], definer);
    result.rows.push_back(
        fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}}}", printString(op.name),
                    layOutState(op).size(), op.init.empty() ? "nullptr" : name + "_init",
                    sources[item].fires ? name + "_fire" : "nullptr", effectsOf(op.work).prints,
                    numbers ? fmt::format("tables + {}", *numbers) : "nullptr", isPure(op),
                    effectsOf(op).callsHost));
  }
  return result;
}

} // namespace costream
