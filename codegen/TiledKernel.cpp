#include "codegen/TiledKernel.h"

#include "codegen/Dialect.h"
#include "codegen/IndexFormula.h"
#include "partition/DeviceModel.h"
#include "partition/Tiling.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <map>

namespace costream {
namespace {

/// A value with one use is written where it is used, while that stays this short.
constexpr size_t maxInlineLength = 48;
constexpr size_t maxNamesListed = 6;

std::string vectorType(const Access &access) {
  return fmt::format("{}{}", typeName(Dialect::OpenCL, access.type),
                     access.width > 1 ? std::to_string(access.width) : "");
}

std::string plus(const std::string &base, int64_t offset) {
  return offset == 0 ? base
                     : fmt::format("{} {} {}", base, offset < 0 ? '-' : '+', std::abs(offset));
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string padded(const std::string &offset, Padding padding) {
  if (padding.gap == 0)
    return offset;
  return fmt::format("pad({}, {}, {})", offset, padding.interval, padding.gap);
}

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
  Printer(const StreamGraph &graph, const Region &region, TablePool &pool)
      : graph_(graph), region_(region), tiling_(*region.tiling), pool_(pool),
        tablesStart_(pool.add(tiling_.tables)) {}

  std::string run() {
    text_ = printKernelParameters(region_.inputs.size(), region_.outputs.size()) + " {\n";
    printPrologue();
    if (printStaging(Buffer::Kind::Input))
      printBarrier();
    for (const Phase &phase : tiling_.phases) {
      line("");
      line("// {}: {} of {}.", fmt::join(operatorNames(graph_, phase.operators), ", "),
           counted(phase.steps, "step"), counted(phase.stepPeriods, "period"));
      for (const Form &form : phase.forms)
        printForm(phase, form);
      bool isLast = &phase == &tiling_.phases.back();
      if (isLast ? stages(Buffer::Kind::Output) : tiling_.buffers[phase.result()].turns == 1)
        printBarrier();
    }
    printStaging(Buffer::Kind::Output);
    return std::move(text_) + "}\n";
  }

private:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args &&...args) {
    std::string content = fmt::format(format, std::forward<Args>(args)...);
    text_ += std::string(content.empty() ? 0 : 2 * depth_, ' ') + content + "\n";
  }

  void block(const std::string &head, llvm::function_ref<void()> body) {
    line("{}{{", head.empty() ? "" : head + " ");
    ++depth_;
    body();
    --depth_;
    line("}}");
  }

  std::string freshName(std::string_view stem) { return fmt::format("{}_{}", stem, ++names_); }
  void printBarrier() { line("barrier(CLK_LOCAL_MEM_FENCE);"); }
  int64_t lanes() const { return tiling_.groupSize * tiling_.groupsPerTile; }

  // Buffers.

  const Edge &edgeOf(size_t port) const {
    size_t inputs = region_.inputs.size();
    return graph_.edges[port < inputs ? region_.inputs[port] : region_.outputs[port - inputs]];
  }

  std::string portName(size_t port) const {
    size_t inputs = region_.inputs.size();
    return port < inputs ? fmt::format("in{}", port) : fmt::format("out{}", port - inputs);
  }

  std::string bufferName(size_t index) const {
    const Buffer &buffer = tiling_.buffers[index];
    if (buffer.isPort())
      return portName(index) + (buffer.isLocal ? "_staged" : "");
    if (buffer.kind == Buffer::Kind::Tables)
      return "constants";
    return fmt::format("phase{}", index - region_.inputs.size() - region_.outputs.size());
  }

  void printPrologue() {
    if (tiling_.groupsPerTile == 1) {
      line("const uint tile = get_group_id(0), id = get_local_id(0);");
    } else {
      line("const uint tile = (uint)get_global_id(0) / {0}, id = (uint)get_global_id(0) % {0};",
           lanes());
    }
    if (tiling_.localBytes > 0)
      line("local uint4 memory[{}];", tiling_.localBytes / device::vectorBytes);
    for (size_t index = 0; index < tiling_.buffers.size(); ++index) {
      const Buffer &buffer = tiling_.buffers[index];
      if (buffer.isPort())
        line("{0} += {0}_at + tile * {1};", portName(index), tiling_.periods * buffer.periodBytes);
      if (buffer.isLocal)
        line("local uchar *{} = {};", bufferName(index),
             plus("(local uchar *)memory", buffer.localOffset));
    }
    if (!tiling_.tables.empty())
      line("global const uchar *constants = {};", plus("tables", tablesStart_));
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

  /// The whole rounds have no test between them, so all their loads are in flight together.
  void printCopy(size_t port) {
    const Buffer &buffer = tiling_.buffers[port];
    bool isInput = buffer.kind == Buffer::Kind::Input;
    auto copy = [&](const std::string &vector) {
      line("const uint at = ({}) * {};", vector, device::vectorBytes);
      std::string near =
          fmt::format("*(local uint4 *)({} + {})", bufferName(port), padded("at", buffer.padding));
      std::string far =
          fmt::format("*(global {}uint4 *)({} + at)", isInput ? "const " : "", portName(port));
      line("{} = {};", isInput ? near : far, isInput ? far : near);
    };
    line("");
    line("// {} {} bytes of {}.", isInput ? "Stage" : "Write", buffer.extent,
         identifierFrom(edgeOf(port).name));
    auto [rounds, rest] = std::div(buffer.extent / device::vectorBytes, lanes());
    if (rounds > 0) {
      line("#pragma unroll");
      block(fmt::format("for (uint round = 0; round < {}; round++)", rounds),
            [&] { copy(fmt::format("id + round * {}", lanes())); });
    }
    if (rest > 0)
      block(fmt::format("if (id < {})", rest),
            [&, done = rounds * lanes()] { copy(plus("id", done)); });
  }

  // Addresses.

  std::string printOffset(const Phase &phase, const Access &access) {
    int64_t stepBytes = phase.stepBytes(tiling_.buffers[access.buffer]);
    if (std::optional<IndexFormula> formula = fitIndexFormula(access.offsets)) {
      formula->append({phase.steps, stepBytes});
      return formula->print("item");
    }
    std::vector<uint32_t> offsets(access.offsets.begin(), access.offsets.end());
    return fmt::format("((global const uint *)({0}))[item % {1}] + item / {1} * {2}",
                       plus("tables", pool_.add(std::as_bytes(std::span(offsets)))), offsets.size(),
                       stepBytes);
  }

  int64_t addressOf(const Phase &phase, const Access &access, int64_t item) const {
    const Buffer &buffer = tiling_.buffers[access.buffer];
    return buffer.padding.apply(access.offsetFor(item, phase.stepBytes(buffer)));
  }

  /// Accesses that stay the same distance apart share one computed offset.
  std::string printAddress(const Phase &phase, const Access &access, int64_t origin) {
    const Buffer &buffer = tiling_.buffers[access.buffer];
    int64_t first = addressOf(phase, access, 0);
    std::vector<int64_t> pattern{access.buffer};
    int64_t items = std::ssize(access.offsets) * (buffer.padding.gap > 0 ? phase.steps : 1);
    for (int64_t item = 1; item < items; ++item)
      pattern.push_back(addressOf(phase, access, item) - first);

    auto [entry, isNew] = bases_.try_emplace(std::move(pattern));
    Base &base = entry->second;
    if (isNew) {
      base = {freshName("at"), first};
      line("const int {} = {};", base.name, padded(printOffset(phase, access), buffer.padding));
    }
    return plus(base.name, first - base.firstAddress - origin);
  }

  /// The vector at `access`, in a buffer that holds its bytes from `origin` on.
  std::string printPlace(const Phase &phase, const Access &access, int64_t origin = 0) {
    const Buffer &buffer = tiling_.buffers[access.buffer];
    std::string_view space = buffer.isLocal                        ? "local"
                             : buffer.kind == Buffer::Kind::Output ? "global"
                                                                   : "global const";
    return fmt::format("*({} {} *)({} + {})", space, vectorType(access), bufferName(access.buffer),
                       printAddress(phase, access, origin));
  }

  // Slices.

  /// Moves those of `accesses` that fall in one slice, to or from the variables `held`.
  void printSlice(const Phase &phase, const std::vector<Access> &accesses,
                  const std::vector<std::string> &held, int32_t sliced, int64_t turn) {
    const Form &form = phase.forms[0];
    int64_t size = tiling_.buffers[sliced].sliceBytes();
    // By the work-items that they concern.
    std::map<std::vector<bool>, std::vector<size_t>> groups;
    for (size_t index = 0; index < accesses.size(); ++index) {
      std::vector<bool> items(form.items);
      for (int64_t item = 0; item < form.items && accesses[index].buffer == sliced; ++item)
        items[item] = addressOf(phase, accesses[index], item) / size == turn;
      if (llvm::is_contained(items, true))
        groups[items].push_back(index);
    }
    forEachItem(form.items, [&] {
      for (const auto &[items, indices] : groups) {
        std::vector<std::string> moves;
        for (size_t index : indices) {
          std::string place = printPlace(phase, accesses[index], turn * size);
          moves.push_back(&accesses == &form.loads ? held[index] + " = " + place
                                                   : place + " = " + held[index]);
        }
        std::string address = printAddress(phase, accesses[indices[0]], turn * size);
        block(llvm::is_contained(items, false) ? fmt::format("if ((uint)({}) < {})", address, size)
                                               : "",
              [&] {
                for (const std::string &move : moves)
                  line("{};", move);
              });
      }
    });
  }

  /// Passes `results` to the phase after `phase`, which finds them in `preloaded_`.
  void printTurns(const Phase &phase, const std::vector<std::string> &results) {
    const Phase &next = *std::next(&phase);
    int32_t sliced = phase.result();
    preloaded_.clear();
    for (const Access &load : next.forms[0].loads) {
      preloaded_.push_back(load.buffer == sliced ? freshName("x") : "");
      if (load.buffer == sliced)
        line("{} {};", vectorType(load), preloaded_.back());
    }
    for (int64_t turn = 0; turn < tiling_.buffers[sliced].turns; ++turn) {
      line("// Slice {} of {}.", turn + 1, tiling_.buffers[sliced].turns);
      printBarrier();
      printSlice(phase, phase.forms[0].stores, results, sliced, turn);
      printBarrier();
      printSlice(next, next.forms[0].loads, preloaded_, sliced, turn);
    }
  }

  // Clusters.

  void forEachItem(int64_t items, llvm::function_ref<void()> body) {
    if (items == 0)
      return;
    bases_.clear();
    if (items > lanes())
      return block(fmt::format("for (uint item = id; item < {}; item += {})", items, lanes()),
                   body);
    block(items < lanes() ? fmt::format("if (id < {})", items) : "", [&] {
      line("const uint item = id;");
      body();
    });
  }

  void printForm(const Phase &phase, const Form &form) {
    auto store = [&](const std::vector<std::string> &results) {
      for (auto [access, result] : llvm::zip(form.stores, results))
        line("{} = {};", printPlace(phase, access), result);
    };
    bool takesTurns = tiling_.buffers[phase.result()].turns > 1;
    if (!phase.inPlace && !takesTurns)
      return forEachItem(form.items, [&] { store(printTerms(phase, form)); });

    std::vector<std::string> held;
    for (const Access &access : form.stores)
      line("{} {};", vectorType(access), held.emplace_back(freshName("result")));
    forEachItem(form.items, [&] {
      std::vector<std::string> results = printTerms(phase, form);
      for (auto [name, result] : llvm::zip(held, results))
        line("{} = {};", name, result);
    });
    if (takesTurns)
      return printTurns(phase, held);
    line("// The results overwrite what other work-items read.");
    printBarrier();
    forEachItem(form.items, [&] { store(held); });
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
        printLoad(phase, form, term.source, values);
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
    line("const long period = (first_tile + tile) * {} + item / {} * {};", tiling_.periods,
         form.instances, phase.stepPeriods);
    line("const int early_period = min(period, 1L << 30);");
  }

  void printLoad(const Phase &phase, const Form &form, size_t index,
                 std::vector<std::string> &values) {
    const Access &access = form.loads[index];
    const Buffer &buffer = tiling_.buffers[access.buffer];
    std::string name = buffer.turns > 1
                           ? preloaded_[index]
                           : freshName(buffer.kind == Buffer::Kind::Tables ? "k" : "x");
    if (buffer.turns == 1)
      line("const {} {} = {};", vectorType(access), name, printPlace(phase, access));
    for (Access::Lane lane : access.lanes)
      values[lane.term] = access.width == 1 ? name : fmt::format("{}.s{:x}", name, lane.index);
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
    std::string name = freshName(identifierFrom(graph_.nodes[term.origin].name));
    // Not `const`: Clang tries to evaluate a chain of constants, recursing until its stack ends.
    line("{} {} = {};", type, name, withoutParentheses(value));
    return name;
  }

  struct Base {
    std::string name;
    int64_t firstAddress = 0; ///< Its value for the first work-item.
  };

  const StreamGraph &graph_;
  const Region &region_;
  const Tiling &tiling_;
  TablePool &pool_;
  int64_t tablesStart_;

  std::string text_;
  size_t depth_ = 1;
  int names_ = 0;
  /// By buffer, then each work-item's distance from the first.
  std::map<std::vector<int64_t>, Base> bases_;
  std::vector<std::string> preloaded_; ///< For each load of the phase after a sliced buffer.
};

} // namespace

Kernel printTiledKernel(const StreamGraph &graph, const Region &region, TablePool &tables) {
  const Tiling &tiling = *region.tiling;
  std::vector<std::string> names = operatorNames(graph, region.nodes);
  Kernel kernel{.name = fmt::format("{}", fmt::join(names, "_")),
                .description = fmt::format("{}, fused. A tile is {} in {}.", fmt::join(names, ", "),
                                           counted(tiling.periods, "period"),
                                           counted(std::ssize(tiling.phases), "phase")),
                .code = Printer(graph, region, tables).run(),
                .groupSize = tiling.groupSize,
                .itemsPerTile = tiling.groupSize * tiling.groupsPerTile};
  for (const Buffer &buffer : tiling.buffers)
    if (buffer.isPort())
      kernel.ports.push_back({tiling.periods * buffer.periodBytes, buffer.extent, buffer.lead});
  return kernel;
}

} // namespace costream
