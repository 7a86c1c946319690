#include "codegen/HostOperators.h"

#include "codegen/SharedCode.h"
#include "codegen/StmtPrinter.h"
#include "codegen/Text.h"
#include "transform/Effects.h"
#include "transform/FilledOutputs.h"
#include "transform/ParallelForm.h"
#include "transform/ShortenChains.h"

#include <fmt/core.h>

namespace costream {
namespace {

/// State up to this size is copied into locals for a batch, so that it can live in registers.
constexpr int64_t largestCopiedState = 256;

/// An operator, and how far it moves along each input: all that its code depends on.
struct Source {
  const Operator *op = nullptr;
  std::vector<int64_t> pops;
  bool fires = true; ///< Otherwise a kernel does, and the host has only its state and `init`.
  bool shortensChains = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0.
  auto operator<=>(const Source &) const = default;
};

/// Prints the bodies of an operator's `init` and `fire`.
class OperatorPrinter {
public:
  OperatorPrinter(Module &module, const Source &source, Style style)
      : module_(module), source_(source), op_(*source.op), style_(std::move(style)),
        escaped_(effectsOf(op_).escaped) {}

  std::string printInit() {
    ExprPrinter exprs(module_, op_.init, style_);
    const StateAccess state = accessState(exprs, /*copies=*/false);
    const std::string body = printStatements(module_, exprs, op_.init);
    defineCallees(module_, op_.init);
    return exprs.loads() + state.before + exprs.constants() + body;
  }

  std::string printFire() {
    const Block work = source_.shortensChains ? shortenChains(op_) : op_.work;
    const std::vector<bool> filled =
        effectsOf(op_).usesPointers ? std::vector<bool>(op_.outputs.size()) : fillsOutputs(op_);
    ExprPrinter exprs(module_, work, style_);
    const StateAccess state = accessState(exprs, /*copies=*/true);
    std::string windows;
    std::string advance;
    std::string firing;
    auto addWindow = [&](const Variable &window, const std::string &address, int64_t tokens) {
      windows += exprs.bind(window, address);
      advance += fmt::format(", {} += {}", exprs.name(window), exprs.printCount(tokens));
    };
    for (size_t port = 0; port < op_.inputs.size(); ++port)
      addWindow(*op_.inputs[port], fmt::format("inputs[{}]", port), source_.pops[port]);
    for (size_t port = 0; port < op_.outputs.size(); ++port) {
      const Variable &window = *op_.outputs[port];
      addWindow(window, fmt::format("outputs[{}]", port), window.type.length());
      if (!filled[port])
        firing += fmt::format("__builtin_memset({}, 0, {});\n", exprs.name(window),
                              exprs.printCount(window.type.size()));
    }
    firing += printStatements(module_, exprs, work);
    const bool calleesCanFault = !defineCallees(module_, op_.work).isEmpty();
    if (calleesCanFault || !exprs.sites().isEmpty())
      firing = "context.firing = firing;\n" + firing;
    return fmt::format("{}{}{}{}for (long firing = 0; firing < count; ++firing{}) {}\n{}",
                       exprs.loads(), state.before, exprs.constants(), windows, advance,
                       braced(firing), state.after);
  }

private:
  struct StateAccess {
    std::string before;
    std::string after;
  };

  StateAccess accessState(ExprPrinter &exprs, bool copies) {
    StateAccess access;
    const Type layout = layOutState(op_);
    for (size_t index = 0; index < op_.state.size(); ++index) {
      const Variable &variable = *op_.state[index];
      const std::string address =
          "(Pointer)state + " + exprs.printCount(layout.fields()[index].offset);
      if (!copies || escaped_.contains(&variable) || variable.type.size() > largestCopiedState) {
        access.before += exprs.bind(variable, address);
        continue;
      }
      const std::string &name = exprs.name(variable);
      access.before += fmt::format("{0};\n__builtin_memcpy(&{1}, {2}, sizeof {1});\n",
                                   module_.declare(variable.type, name), name, address);
      access.after += fmt::format("__builtin_memcpy({1}, &{0}, sizeof {0});\n", name, address);
    }
    return access;
  }

  Module &module_;
  const Source &source_;
  const Operator &op_;
  Style style_;
  llvm::SetVector<const Variable *> escaped_;
};

std::string nameOf(const Source &source, size_t item) {
  return fmt::format("{}_op{}", identifierFrom(source.op->name), item);
}

std::string printDefinition(Module &module, const Source &source, size_t item, const Style &style) {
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

/// The distinct sources that the host has code for. Gives each node the number of its own.
std::vector<Source> findSources(const StreamGraph &graph, const Partition &partition,
                                const Settings &settings, std::vector<int> &numbers) {
  std::vector<Source> sources;
  std::map<Source, int> known;
  const std::vector<bool> truncated = findTruncated(graph);
  numbers.assign(graph.nodes.size(), -1);
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node &node = graph.nodes[id];
    const bool fires = partition.regions[partition.regionOf[id]].kind == Region::Kind::Host;
    if (!node.op || (!fires && node.op->init.empty() && node.op->state.empty()))
      continue;
    Source source{.op = node.op.get(),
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
  const std::vector<Source> sources = findSources(graph, partition, settings, result.rowOf);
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
        fmt::format("{{{}, {}, {}, {}, {}, {}}}", printString(op.name), layOutState(op).size(),
                    op.init.empty() ? "nullptr" : name + "_init",
                    sources[item].fires ? name + "_fire" : "nullptr", effectsOf(op.work).prints,
                    numbers ? fmt::format("tables + {}", *numbers) : "nullptr"));
  }
  return result;
}

} // namespace costream
