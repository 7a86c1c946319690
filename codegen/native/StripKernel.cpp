#include "codegen/native/StripKernel.h"

#include "codegen/CarryKernel.h"
#include "codegen/Dialect.h"
#include "codegen/Text.h"
#include "codegen/TileWriter.h"
#include "codegen/TiledKernel.h"
#include "codegen/native/FormFunction.h"
#include "transform/ScanRule.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace costream {
namespace {

/// A call's halo is then a small part of its work.
constexpr int64_t tilesPerHaloTile = 16;
constexpr size_t mostPrefetchedPorts = 3;
constexpr int64_t mostPrefetchedBytes = 1 << 20;

class StripPrinter {
public:
  StripPrinter(const StreamGraph &graph, const VectorPlan &plan, const Settings &settings,
               NativeCode &code)
      : graph_(graph), plan_(plan), lanes_{plan.vectors, plan.lanes, settings.strictFloats},
        code_(code) {
    for (const VectorPhase &phase : plan.phases)
      for (const VectorForm &form : phase.forms)
        formCycles_ += form.cycles * double(form.instances());
    if (settings.enables("prefetching"))
      choosePrefetched();
  }

  std::string run() {
    std::string strip = fmt::format("const long tiles = min_i64(count - done, {});\n"
                                    "const long first_period = (context.firstTile + done) * {};\n",
                                    plan_.stripTiles, plan_.tilePeriods());
    strip += declareBuffers();
    strip += printTransposes(Buffer::Kind::Input);
    for (const VectorPhase &phase : plan_.phases)
      for (const VectorForm &form : phase.forms)
        strip += printCall(phase, form);
    strip += printTransposes(Buffer::Kind::Output);
    if (const std::string halos = printHalos(); !halos.empty())
      strip += fmt::format("if (done + tiles < count) {}\n", braced(halos));
    return fmt::format("for (long done = 0; done < count; done += {}) {}\n", plan_.stripTiles,
                       braced(strip));
  }

private:
  /// The busiest ports, of those whose lines are mostly used and whose strips fit in the cache.
  void choosePrefetched() {
    for (size_t index = 0; index < plan_.buffers.size(); ++index) {
      const RowBuffer &buffer = plan_.buffers[index];
      if (buffer.kind != Buffer::Kind::Scratch && buffer.isUsed() &&
          std::ssize(buffer.rows[0].offsets) * core::lineBytes >= buffer.periodBytes &&
          plan_.stripTiles * plan_.advanceOf(buffer) <= mostPrefetchedBytes)
        prefetched_.push_back(index);
    }
    llvm::stable_sort(prefetched_, [&](size_t a, size_t b) {
      return plan_.buffers[a].periodBytes > plan_.buffers[b].periodBytes;
    });
    prefetched_.resize(std::min(prefetched_.size(), mostPrefetchedPorts));
  }

  /// What a port touches next after the forms of this strip. Earlier forms took the `share` before.
  std::string printAhead(size_t port, double share) const {
    const RowBuffer &buffer = plan_.buffers[port];
    const bool isThisStrip = buffer.kind == Buffer::Kind::Output && !buffer.isDirect;
    const double tiles =
        double(buffer.ahead) + double(plan_.stripTiles) * (isThisStrip ? share : 1 + share);
    return plus(fmt::format("stream{}", port), int64_t(tiles * double(plan_.advanceOf(buffer))));
  }

  /// Outputs that it never stores to are not among its arguments.
  std::string declareBuffers() const {
    std::string text;
    int outputs = 0;
    for (size_t index = 0; index < plan_.buffers.size(); ++index) {
      const RowBuffer &buffer = plan_.buffers[index];
      if (buffer.isUsed() && buffer.kind != Buffer::Kind::Scratch)
        text +=
            fmt::format("char *const stream{} = (char *){} + done * {};\n", index,
                        buffer.kind == Buffer::Kind::Input ? fmt::format("inputs[{}]", index)
                                                           : fmt::format("outputs[{}]", outputs++),
                        plan_.advanceOf(buffer));
      if (buffer.isInScratch())
        text += fmt::format("char *const rows{} = {};\n", index,
                            plus("context.scratch", buffer.scratchOffset));
    }
    return text;
  }

  /// The tiles to compute, or their columns. After the first strip, the halo is already there.
  static std::string printRange(int64_t ahead, int64_t unit) {
    const std::string end =
        plus(unit == 1 ? "tiles" : fmt::format("tiles * {}", unit), ahead * unit);
    return ahead == 0 ? "0, " + end : fmt::format("done ? {} : 0, {}", ahead * unit, end);
  }

  /// The scalar and the lanes of a register that moves them.
  std::string printMover(const RowBlocks &blocks) const {
    const Scalar type = blocks.size == 8 ? Scalar::F64 : Scalar::F32;
    return fmt::format("{}, {}", typeName(Dialect::Cpp, type),
                       lanes_.count / lanes_.registersFor(type));
  }

  std::string printOffsets(const RowBlocks &blocks) {
    return fmt::format("(const int *)({}), {}",
                       code_.addTable(std::as_bytes(std::span(blocks.offsets))),
                       blocks.offsets.size());
  }

  std::string printTransposes(Buffer::Kind kind) {
    std::string text;
    for (size_t index = 0; index < plan_.buffers.size(); ++index)
      if (const RowBuffer &buffer = plan_.buffers[index]; buffer.kind == kind)
        for (const RowBlocks &blocks : buffer.blocks)
          text += fmt::format("Blocks<{1}, {2}, {3}, {4}>::{5}(rows{0}, stream{0}, {6}, {7});\n",
                              index, printMover(blocks), blocks.width, buffer.columns,
                              buffer.periodBytes, kind == Buffer::Kind::Input ? "read" : "write",
                              printOffsets(blocks), printRange(buffer.ahead, lanes_.count));
    return text;
  }

  std::string printHalos() {
    std::string text;
    for (size_t index = 0; index < plan_.buffers.size(); ++index)
      if (const RowBuffer &buffer = plan_.buffers[index]; buffer.isInScratch() && buffer.ahead > 0)
        for (const RowBlocks &rows : buffer.rows)
          text += fmt::format("keepHalo<{}>(rows{}, {}, {}, {}, {});\n", printMover(rows), index,
                              buffer.columns, printOffsets(rows), plan_.stripTiles * lanes_.count,
                              buffer.ahead * lanes_.count);
    return text;
  }

  /// A narrow scalar is looked up as a whole word, so a few bytes follow the last.
  const std::string &lookups() {
    if (lookups_.empty()) {
      Bytes tables = plan_.tables;
      tables.resize(tables.size() + sizeof(int32_t));
      lookups_ = plan_.tables.empty() ? "nullptr" : code_.addTable(tables);
    }
    return lookups_;
  }

  std::string printCall(const VectorPhase &phase, const VectorForm &form) {
    const double share = form.cycles / formCycles_;
    std::vector<int64_t> prefetched;
    std::string aheads;
    for (const size_t port : prefetched_) {
      prefetched.push_back(std::lround(share * double(plan_.advanceOf(plan_.buffers[port]))));
      if (prefetched.back() == 0)
        prefetched.pop_back();
      else
        aheads += printAhead(port, sharesTaken_) + ", ";
    }
    sharesTaken_ += share * double(form.instances());
    const FormFunction function = printFormFunction(plan_, form, lanes_, prefetched);
    const std::vector<std::string> names = operatorNames(graph_, phase.operators);
    std::string call = code_.define(names.back(), fmt::format("{}.", fmt::join(names, ", ")),
                                    function.parameters, function.body) +
                       "(";
    for (const int32_t index : function.buffers)
      call += fmt::format("{}{}, ", plan_.buffers[index].isDirect ? "stream" : "rows", index);
    return call + aheads +
           fmt::format("{}, {}, {}, first_period, {});\n",
                       function.numbers.empty() ? "nullptr" : code_.addTable(function.numbers),
                       form.instances(), printRange(phase.ahead, 1), lookups());
  }

  const StreamGraph &graph_;
  const VectorPlan &plan_;
  core::Lanes lanes_;
  NativeCode &code_;
  std::string lookups_;
  std::vector<size_t> prefetched_;
  double formCycles_ = 0;
  double sharesTaken_ = 0;
};

std::string printCarry(const VectorPlan &plan) {
  const ScanWords words = printScanWords(Dialect::Cpp, *plan.scan->rule);
  return fmt::format(R"(struct Words {{{} }};
const Words *summaries = (const Words *)inputs[0];
Words *states = (Words *)outputs[0];
if (context.firstTile == 0)
  states[0] = {{{}}};
Words sum = states[0];
for (long period = 0; period < count * {}; ++period) {{
  const Words a = sum, b = summaries[period];
{}  states[period + 1] = sum;
}}
)",
                     words.members, words.initial, plan.tilePeriods(),
                     printJoin(Dialect::Cpp, *plan.scan->rule, plan.scan->blocks));
}

} // namespace

NativeKernel printStripKernel(const StreamGraph &graph, const Region &region,
                              const VectorPlan &plan, const Settings &settings, NativeCode &code) {
  const std::vector<std::string> names = operatorNames(graph, region.nodes);
  NativeKernel kernel{.name = fmt::to_string(fmt::join(names, "_")),
                      .cycles = plan.cycles,
                      .scratchBytes = plan.scratchBytes};
  kernel.run = code.define(kernel.name,
                           fmt::format("{}, fused. A strip is {} of {}.", fmt::join(names, ", "),
                                       counted(plan.stripTiles, "tile"),
                                       counted(plan.tilePeriods(), "period")),
                           nativeParameters, StripPrinter(graph, plan, settings, code).run());
  const size_t inputs = region.inputs.size();
  for (size_t port = 0; port < inputs + region.outputs.size(); ++port) {
    const RowBuffer &buffer = plan.buffers[port + (plan.scan && port >= inputs ? 1 : 0)];
    const int64_t reach = std::max(
        buffer.reach, plan.scan && port < inputs ? plan.summaries->buffers[port].reach : 0);
    kernel.ports.push_back({plan.advanceOf(buffer), reach, buffer.lead});
  }
  kernel.leastTiles = std::max<int64_t>(1, tilesPerHaloTile * plan.phases[0].ahead);
  if (plan.scan) {
    kernel.scratchBytes = std::max(kernel.scratchBytes, plan.summaries->scratchBytes);
    kernel.states = {plan.advanceOf(plan.buffers[inputs]), plan.buffers[inputs].reach};
    kernel.summarise =
        code.define(kernel.name + "_summaries", "What each period by itself does to the state.",
                    nativeParameters, StripPrinter(graph, *plan.summaries, settings, code).run());
    kernel.carry = code.define("carry", "Turns each period's summary into the state after it.",
                               nativeParameters, printCarry(plan));
  }
  return kernel;
}

} // namespace costream
