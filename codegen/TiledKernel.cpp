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
constexpr size_t maxUnrolledTerms = 1024;

std::string vectorType(const Access &access) {
  return fmt::format("{}{}", typeName(Dialect::OpenCL, access.type),
                     access.width > 1 ? std::to_string(access.width) : "");
}

std::string laneOf(const std::string &vector, const Access &access, int lane) {
  return access.width == 1 ? vector : fmt::format("{}.s{:x}", vector, lane);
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

  void printCopy(size_t port) {
    const Buffer &buffer = tiling_.buffers[port];
    bool isInput = buffer.kind == Buffer::Kind::Input;
    line("");
    line("// {} {} bytes of {}.", isInput ? "Stage" : "Write", buffer.extent,
         identifierFrom(edgeOf(port).name));
    forEachItem(buffer.extent / device::vectorBytes, /*termsEach=*/2, [&] {
      std::string offset = fmt::format("item * {}", device::vectorBytes);
      std::string near = fmt::format("*(local uint4 *)({} + {})", bufferName(port),
                                     padded(offset, buffer.padding));
      std::string far = fmt::format("*(global {}uint4 *)({} + {})", isInput ? "const " : "",
                                    portName(port), offset);
      line("{} = {};", isInput ? near : far, isInput ? far : near);
    });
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

  int64_t turnOf(const Phase &phase, const Access &access, int64_t item) const {
    return addressOf(phase, access, item) / tiling_.buffers[access.buffer].sliceBytes();
  }

  /// Calls `move` with the index and the place of each of `accesses` that falls in one slice.
  void printSlice(const Phase &phase, const std::vector<Access> &accesses, int32_t sliced,
                  int64_t turn, llvm::function_ref<void(size_t, const std::string &)> move) {
    const Form &form = phase.forms[0];
    int64_t size = tiling_.buffers[sliced].sliceBytes();
    // By the work-items that they concern.
    std::map<std::vector<bool>, std::vector<size_t>> groups;
    for (size_t index = 0; index < accesses.size(); ++index) {
      std::vector<bool> items(form.items);
      for (int64_t item = 0; item < form.items && accesses[index].buffer == sliced; ++item)
        items[item] = turnOf(phase, accesses[index], item) == turn;
      if (llvm::is_contained(items, true))
        groups[items].push_back(index);
    }
    forEachItem(form, [&] {
      for (const auto &group : groups) {
        std::vector<std::string> places;
        for (size_t index : group.second)
          places.push_back(printPlace(phase, accesses[index], turn * size));
        std::string address = printAddress(phase, accesses[group.second[0]], turn * size);
        bool concernsAll = !llvm::is_contained(group.first, false);
        block(concernsAll ? "" : fmt::format("if ((uint)({}) < {})", address, size), [&] {
          for (auto [index, place] : llvm::zip(group.second, places))
            move(index, place);
        });
      }
    });
  }

  /// Gives each value that the next phase loads from the sliced buffer a variable. It takes that of
  /// a result which every work-item has stored by then, since no compiler could see that it may.
  void choosePreloaded(const Phase &phase, const std::vector<std::string> &results) {
    const Phase &next = *std::next(&phase);
    const Form &writer = phase.forms[0];
    const Form &reader = next.forms[0];
    std::vector<int> lanesTaken(results.size());
    auto isFree = [&](size_t index, const Access &load) {
      const Access &store = writer.stores[index];
      if (store.type != load.type || lanesTaken[index] == store.width)
        return false;
      for (int64_t item = 0; item < std::min(writer.items, reader.items); ++item)
        if (turnOf(phase, store, item) > turnOf(next, load, item))
          return false;
      return true;
    };
    preloaded_.assign(reader.terms.size(), "");
    for (const Access &load : reader.loads)
      for (size_t lane = 0; lane < load.lanes.size() && load.buffer == phase.result(); ++lane) {
        size_t index = 0;
        while (index < results.size() && !isFree(index, load))
          ++index;
        std::string &name = preloaded_[load.lanes[lane].term];
        if (index < results.size())
          name = laneOf(results[index], writer.stores[index], lanesTaken[index]++);
        else
          line("{} {};", typeName(Dialect::OpenCL, load.type), name = freshName("x"));
      }
  }

  /// Passes `results` to the phase after `phase`, which finds them in `preloaded_`.
  void printTurns(const Phase &phase, const std::vector<std::string> &results) {
    const Phase &next = *std::next(&phase);
    const std::vector<Access> &loads = next.forms[0].loads;
    int32_t sliced = phase.result();
    choosePreloaded(phase, results);
    for (int64_t turn = 0; turn < tiling_.buffers[sliced].turns; ++turn) {
      line("// Slice {} of {}.", turn + 1, tiling_.buffers[sliced].turns);
      printBarrier();
      printSlice(
          phase, phase.forms[0].stores, sliced, turn,
          [&](size_t index, const std::string &place) { line("{} = {};", place, results[index]); });
      printBarrier();
      printSlice(next, loads, sliced, turn, [&](size_t index, const std::string &place) {
        std::string name = freshName("x");
        line("const {} {} = {};", vectorType(loads[index]), name, place);
        for (Access::Lane lane : loads[index].lanes)
          line("{} = {};", preloaded_[lane.term], laneOf(name, loads[index], lane.index));
      });
    }
  }

  // Clusters.

  /// Short rounds are unrolled with no test in the whole ones, so that all their loads are in
  /// flight together.
  void forEachItem(int64_t items, size_t termsEach, llvm::function_ref<void()> body) {
    if (items == 0)
      return;
    bases_.clear();
    auto [whole, rest] = std::div(items, lanes());
    if (items > lanes() && whole * termsEach > maxUnrolledTerms)
      return block(fmt::format("for (uint item = id; item < {}; item += {})", items, lanes()),
                   body);
    std::string head = rest > 0 ? fmt::format("if (id < {})", rest) : "";
    if (items > lanes()) {
      line("#pragma unroll");
      head = fmt::format("for (uint round = 0; round < {}; round++)", whole + (rest > 0 ? 1 : 0));
      head += rest > 0 ? fmt::format(" if (round < {} || id < {})", whole, rest) : "";
    }
    block(head, [&] {
      line("const uint item = id{};", items > lanes() ? fmt::format(" + round * {}", lanes()) : "");
      body();
    });
  }

  void forEachItem(const Form &form, llvm::function_ref<void()> body) {
    forEachItem(form.items, form.terms.size(), body);
  }

  void printForm(const Phase &phase, const Form &form) {
    auto store = [&](const std::vector<std::string> &results) {
      for (auto [access, result] : llvm::zip(form.stores, results))
        line("{} = {};", printPlace(phase, access), result);
    };
    bool takesTurns = tiling_.buffers[phase.result()].turns > 1;
    if (!phase.inPlace && !takesTurns)
      return forEachItem(form, [&] { store(printTerms(phase, form)); });

    std::vector<std::string> held;
    for (const Access &access : form.stores)
      line("{} {};", vectorType(access), held.emplace_back(freshName("result")));
    forEachItem(form, [&] {
      std::vector<std::string> results = printTerms(phase, form);
      for (auto [name, result] : llvm::zip(held, results))
        line("{} = {};", name, result);
    });
    if (takesTurns)
      return printTurns(phase, held);
    line("// The results overwrite what other work-items read.");
    printBarrier();
    forEachItem(form, [&] { store(held); });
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
    line("const long period = (first_tile + tile) * {} + item / {} * {};", tiling_.periods,
         form.instances, phase.stepPeriods);
    line("const int early_period = min(period, 1L << 30);");
  }

  void printLoad(const Phase &phase, const Access &access, std::vector<std::string> &values) {
    const Buffer &buffer = tiling_.buffers[access.buffer];
    std::string name = freshName(buffer.kind == Buffer::Kind::Tables ? "k" : "x");
    if (buffer.turns == 1)
      line("const {} {} = {};", vectorType(access), name, printPlace(phase, access));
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
  std::vector<std::string> preloaded_; ///< By term, for the phase after a sliced buffer.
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
