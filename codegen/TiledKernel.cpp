#include "codegen/TiledKernel.h"

#include "codegen/CarryKernel.h"
#include "codegen/Dialect.h"
#include "codegen/Slices.h"
#include "codegen/Text.h"
#include "partition/DeviceModel.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// A value with one use is written where it is used, while that stays this short.
constexpr size_t maxInlineLength = 48;
constexpr size_t maxNamesListed = 6;

/// The distinct names of the operators among `nodes`, in order.
std::vector<std::string> operatorNames(const StreamGraph &graph, std::span<const NodeId> nodes) {
  std::vector<std::string> names;
  for (NodeId node : nodes) {
    std::string name = identifierFrom(graph.nodes[node].name);
    if (graph.nodes[node].op && names.size() < maxNamesListed && !llvm::is_contained(names, name))
      names.push_back(name);
  }
  return names.empty() ? std::vector<std::string>{"route"} : names;
}

class Printer {
public:
  Printer(const StreamGraph &graph, const Region &region, const Tiling &tiling, TablePool &pool)
      : graph_(graph), region_(region), tiling_(tiling), out_(tiling, pool),
        tablesStart_(pool.add(tiling_.tables)) {}

  std::string run() {
    printPrologue();
    if (printStaging(Buffer::Kind::Input))
      out_.printBarrier();
    for (const Phase &phase : tiling_.phases) {
      out_.line("");
      out_.line("// {}: {} of {}.", fmt::join(operatorNames(graph_, phase.operators), ", "),
                counted(phase.steps, "step"), counted(phase.stepPeriods, "period"));
      for (const Form &form : phase.forms)
        printForm(phase, form);
      bool isLast = &phase == &tiling_.phases.back();
      if (isLast ? stages(Buffer::Kind::Output) : tiling_.buffers[phase.result()].turns == 1)
        out_.printBarrier();
    }
    printStaging(Buffer::Kind::Output);
    return printKernelParameters(tiling_.count(Buffer::Kind::Input),
                                 tiling_.count(Buffer::Kind::Output)) +
           " {\n" + out_.text() + "}\n";
  }

private:
  // Buffers.

  std::string streamName(size_t port) const {
    size_t inputs = tiling_.count(Buffer::Kind::Input);
    const std::vector<EdgeId> &edges = port < inputs ? region_.inputs : region_.outputs;
    size_t index = port < inputs ? port : port - inputs;
    return index < edges.size() ? identifierFrom(graph_.edges[edges[index]].name) : "state";
  }

  void printPrologue() {
    if (tiling_.groupsPerTile == 1) {
      out_.line("const uint tile = get_group_id(0), id = get_local_id(0);");
    } else {
      out_.line(
          "const uint tile = (uint)get_global_id(0) / {0}, id = (uint)get_global_id(0) % {0};",
          out_.lanes());
    }
    if (tiling_.localBytes > 0)
      out_.line("local uint4 memory[{}];", tiling_.localBytes / device::vectorBytes);
    for (size_t index = 0; index < tiling_.buffers.size(); ++index) {
      const Buffer &buffer = tiling_.buffers[index];
      if (buffer.isPort())
        out_.line("{0} += {0}_at + tile * {1};", out_.portName(index),
                  tiling_.periods * buffer.periodBytes);
      if (buffer.isLocal)
        out_.line("local uchar *{} = {};", out_.bufferName(index),
                  plus("(local uchar *)memory", buffer.localOffset));
    }
    if (!tiling_.tables.empty())
      out_.line("global const uchar *constants = {};", plus("tables", tablesStart_));
  }

  // Staging.

  bool stages(Buffer::Kind kind) const {
    return llvm::any_of(tiling_.buffers,
                        [&](const Buffer &b) { return b.kind == kind && b.isLocal; });
  }

  bool printStaging(Buffer::Kind kind) {
    for (size_t port = 0; port < tiling_.buffers.size(); ++port)
      if (tiling_.buffers[port].kind == kind && tiling_.buffers[port].isLocal)
        printCopy(port);
    return stages(kind);
  }

  void printCopy(size_t port) {
    const Buffer &buffer = tiling_.buffers[port];
    bool isInput = buffer.kind == Buffer::Kind::Input;
    out_.line("");
    out_.line("// {} {} bytes of {}.", isInput ? "Stage" : "Write", buffer.extent,
              streamName(port));
    out_.forEachItem(buffer.extent / device::vectorBytes, /*termsEach=*/2, [&] {
      std::string offset = fmt::format("item * {}", device::vectorBytes);
      std::string near = fmt::format("*(local uint4 *)({} + {})", out_.bufferName(port),
                                     padded(offset, buffer.padding));
      std::string far = fmt::format("*(global {}uint4 *)({} + {})", isInput ? "const " : "",
                                    out_.portName(port), offset);
      out_.line("{} = {};", isInput ? near : far, isInput ? far : near);
    });
  }

  // Clusters.

  void printForm(const Phase &phase, const Form &form) {
    auto store = [&](const std::vector<std::string> &results) {
      for (auto [access, result] : llvm::zip(form.stores, results))
        out_.line("{} = {};", out_.printPlace(phase, access), result);
    };
    bool takesTurns = tiling_.buffers[phase.result()].turns > 1;
    if (!phase.inPlace && !takesTurns)
      return out_.forEachItem(form, [&] { store(printTerms(phase, form)); });

    std::vector<std::string> held;
    for (const Access &access : form.stores)
      out_.line("{} {};", vectorType(access), held.emplace_back(out_.freshName("result")));
    out_.forEachItem(form, [&] {
      std::vector<std::string> results = printTerms(phase, form);
      for (auto [name, result] : llvm::zip(held, results))
        out_.line("{} = {};", name, result);
    });
    if (takesTurns) {
      preloaded_ = printTurns(out_, phase, held);
      return;
    }
    out_.line("// The results overwrite what other work-items read.");
    out_.printBarrier();
    out_.forEachItem(form, [&] { store(held); });
  }

  /// Gives the value for each store.
  std::vector<std::string> printTerms(const Phase &phase, const Form &form) {
    Dataflow flow{form.terms};
    for (const Access &access : form.stores)
      for (Access::Lane lane : access.lanes)
        flow.stores.push_back({{lane.term}});
    std::vector<int32_t> uses = countUses(flow);

    printClock(phase, form);
    std::vector<std::string> values(form.terms.size());
    for (TermId id = 0; id < flow.size(); ++id) {
      const Term &term = flow.terms[id];
      if (term.kind == Term::Kind::Constant)
        values[id] = printLiteral(Dialect::OpenCL, term.value());
      else if (term.kind == Term::Kind::Clock)
        values[id] = term.type == Scalar::I64 ? "period" : "early_period";
      else if (term.kind != Term::Kind::Load)
        values[id] = printOperation(flow, term, values, uses[id]);
      else if (values[id].empty())
        printLoad(phase, form.loads[term.source], values);
    }

    std::vector<std::string> results;
    for (const Access &access : form.stores) {
      std::vector<std::string_view> lanes;
      for (Access::Lane lane : access.lanes)
        lanes.push_back(withoutParentheses(values[lane.term]));
      results.push_back(access.width == 1
                            ? std::string(lanes[0])
                            : fmt::format("({})({})", vectorType(access), fmt::join(lanes, ", ")));
    }
    return results;
  }

  void printClock(const Phase &phase, const Form &form) {
    if (llvm::none_of(form.terms, [](const Term &term) { return term.kind == Term::Kind::Clock; }))
      return;
    out_.line("const long period = (first_tile + tile) * {} + item / {} * {};", tiling_.periods,
              form.instances, phase.stepPeriods);
    out_.line("const int early_period = min(period, 1L << 30);");
  }

  void printLoad(const Phase &phase, const Access &access, std::vector<std::string> &values) {
    const Buffer &buffer = tiling_.buffers[access.buffer];
    std::string name = out_.freshName(buffer.kind == Buffer::Kind::Tables ? "k" : "x");
    if (buffer.turns == 1)
      out_.line("const {} {} = {};", vectorType(access), name, out_.printPlace(phase, access));
    for (Access::Lane lane : access.lanes)
      values[lane.term] =
          buffer.turns > 1 ? preloaded_[lane.term] : laneOf(name, access, lane.index);
  }

  std::string printOperation(const Dataflow &flow, const Term &term,
                             const std::vector<std::string> &values, int32_t uses) {
    std::string_view type = typeName(Dialect::OpenCL, term.type);
    llvm::SmallVector<std::string, 3> operands;
    for (Use operand : term.operands())
      operands.push_back(values[operand.term]);
    std::string value =
        term.kind == Term::Kind::Lookup
            ? fmt::format("(*(global const {} *)(constants + {}))", type, operands[0])
            : printOp(Dialect::OpenCL, term.op, term.type, flow[term.operands().back()].type,
                      operands);
    if (uses == 1 && value.size() <= maxInlineLength)
      return value;
    std::string name = out_.freshName(identifierFrom(graph_.nodes[term.origin].name));
    // Not `const`: Clang tries to evaluate a chain of constants, recursing until its stack ends.
    out_.line("{} {} = {};", type, name, withoutParentheses(value));
    return name;
  }

  const StreamGraph &graph_;
  const Region &region_;
  const Tiling &tiling_;
  TileWriter out_;
  int64_t tablesStart_;

  std::vector<std::string> preloaded_; ///< By term, for the phase after a sliced buffer.
};

Kernel printTiling(const StreamGraph &graph, const Region &region, const Tiling &tiling,
                   TablePool &tables) {
  std::vector<std::string> names = operatorNames(graph, region.nodes);
  Kernel kernel{.name = fmt::format("{}", fmt::join(names, "_")),
                .description = fmt::format("{}, fused. A tile is {} in {}.", fmt::join(names, ", "),
                                           counted(tiling.periods, "period"),
                                           counted(std::ssize(tiling.phases), "phase")),
                .code = Printer(graph, region, tiling, tables).run(),
                .groupSize = tiling.groupSize,
                .itemsPerTile = tiling.groupSize * tiling.groupsPerTile};
  for (const Buffer &buffer : tiling.buffers)
    if (buffer.isPort())
      kernel.ports.push_back({tiling.periods * buffer.periodBytes, buffer.extent, buffer.lead});
  return kernel;
}

} // namespace

Kernel printTiledKernel(const StreamGraph &graph, const Region &region, TablePool &tables) {
  Kernel kernel = printTiling(graph, region, *region.tiling, tables);
  const std::optional<Scan> &scan = region.tiling->scan;
  if (!scan)
    return kernel;
  Kernel summaries = printTiling(graph, region, *scan->summaries, tables);
  summaries.name += "_summaries";
  summaries.description = "What each tile by itself does to the state.";
  for (auto [port, other] : llvm::zip(kernel.ports, summaries.ports))
    port.reach = std::max(port.reach, other.reach);
  kernel.scanRowBytes = kernel.ports.back().advance;
  kernel.ports.pop_back();
  kernel.ports.erase(kernel.ports.begin() + std::ssize(region.inputs));
  kernel.scanPasses = {summaries, printCarryKernel(*scan)};
  return kernel;
}

} // namespace costream
