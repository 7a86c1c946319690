#include "codegen/HostOperators.h"

#include "codegen/StmtPrinter.h"
#include "codegen/Text.h"
#include "transform/Effects.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// Up to this many operators of one shape each get code with their own numbers folded in.
constexpr size_t mostSpecialisations = 4;
/// State up to this size is copied into locals for a batch, so that it can live in registers.
constexpr int64_t largestCopiedState = 256;

/// An operator, and how far it moves along each input: all that its code depends on.
struct Source {
  const Operator *op = nullptr;
  std::vector<int64_t> pops;
  bool fires = true; ///< Otherwise a kernel does, and the host has only its state and `init`.

  auto operator<=>(const Source &) const = default;
};

/// Prints the bodies of an operator's `init` and `fire`.
class OperatorPrinter {
public:
  OperatorPrinter(Module &module, const Source &source, Style style)
      : module_(module), source_(source), op_(*source.op), style_(std::move(style)),
        escaped_(effectsOf(op_).escaped) {}

  std::string printInit() {
    if (op_.init.empty())
      return "";
    ExprPrinter exprs(module_, op_.init, style_);
    const StateAccess state = accessState(exprs, /*copies=*/false);
    const std::string body = printStatements(module_, exprs, op_.init);
    return state.before + exprs.constants() + body;
  }

  std::string printFire() {
    if (!source_.fires)
      return "";
    ExprPrinter exprs(module_, op_.work, style_);
    const StateAccess state = accessState(exprs, /*copies=*/true);
    std::string windows;
    std::string advance;
    std::string firing;
    auto addWindow = [&](const Variable &window, const std::string &address, int64_t tokens) {
      windows += exprs.bind(window, address);
      advance += fmt::format(", {} += {}", exprs.name(window), printCount(exprs, tokens));
    };
    for (size_t port = 0; port < op_.inputs.size(); ++port)
      addWindow(*op_.inputs[port], fmt::format("inputs[{}]", port), source_.pops[port]);
    for (size_t port = 0; port < op_.outputs.size(); ++port) {
      const Variable &window = *op_.outputs[port];
      addWindow(window, fmt::format("outputs[{}]", port), window.type.length());
      firing += fmt::format("__builtin_memset({}, 0, {});\n", exprs.name(window),
                            printCount(exprs, window.type.size()));
    }
    firing += printStatements(module_, exprs, op_.work);
    const bool calleesCanFault = !defineCallees(module_, op_.work).isEmpty();
    if (calleesCanFault || !exprs.sites().isEmpty())
      firing = "context.firing = firing;\n" + firing;
    return fmt::format("{}{}{}for (long firing = 0; firing < count; ++firing{}) {}\n{}",
                       state.before, exprs.constants(), windows, advance, braced(firing),
                       state.after);
  }

private:
  struct StateAccess {
    std::string before;
    std::string after;
  };

  static std::string printCount(ExprPrinter &exprs, int64_t count) {
    return exprs.printNumber(Value::ofInteger(Scalar::I64, count));
  }

  StateAccess accessState(ExprPrinter &exprs, bool copies) {
    StateAccess access;
    const Type layout = layOutState(op_);
    for (size_t index = 0; index < op_.state.size(); ++index) {
      const Variable &variable = *op_.state[index];
      const std::string address =
          "(Pointer)state + " + printCount(exprs, layout.fields()[index].offset);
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

/// The operators that have one shape and the same numbers, and so the same code.
struct Variant {
  const Source *source = nullptr; ///< The first of them.
  std::vector<Value> numbers;
  std::string init = "nullptr";
  std::string fire = "nullptr";
  std::string constants = "nullptr";
};

class HostOperatorPrinter {
public:
  explicit HostOperatorPrinter(Module &module) : module_(module) {}

  /// The result has its functions' names once `define` has run.
  const Variant &add(const Source &source) {
    defineCallees(module_, source.op->init);
    std::vector<Value> numbers;
    auto collect = [&](Value number) {
      numbers.push_back(number);
      return fmt::format("#{}", static_cast<int>(number.type));
    };
    OperatorPrinter printer(module_, source, {.printNumber = collect, .isAnonymous = true});
    std::string text = printer.printInit() + "\n";
    text += printer.printFire();

    std::vector<uint64_t> bits;
    bits.reserve(numbers.size());
    for (const Value number : numbers)
      bits.push_back(number.bits);
    auto &variant = shapes_[text][bits];
    if (!variant)
      variant = std::make_unique<Variant>(Variant{&source, std::move(numbers)});
    return *variant;
  }

  std::string define() {
    for (auto &[text, shape] : shapes_) {
      std::vector<Variant *> variants;
      for (auto &[bits, variant] : shape)
        variants.push_back(variant.get());
      if (variants.size() > mostSpecialisations)
        defineShared(variants);
      else
        for (Variant *&variant : variants)
          defineShared({&variant, 1});
    }
    return std::move(definitions_);
  }

private:
  /// One `init` and one `fire` for all of `variants`, which load the numbers that they differ in.
  void defineShared(std::span<Variant *const> variants) {
    const Variant &first = *variants.front();
    std::vector<size_t> varying;
    std::string loads;
    size_t next = 0;
    auto printNumber = [&](Value number) {
      const size_t index = next++;
      if (llvm::all_of(variants, [&](const Variant *v) { return v->numbers[index] == number; }))
        return printLiteral(Dialect::Cpp, number);
      std::string name = fmt::format("number{}", varying.size());
      loads +=
          fmt::format("const {0} {1} = *(const {0} *)((const long *)context.constants + {2});\n",
                      typeName(Dialect::Cpp, number.type), name, varying.size());
      varying.push_back(index);
      return name;
    };
    OperatorPrinter printer(module_, *first.source, {.printNumber = printNumber});
    std::string init = printer.printInit();
    init.insert(0, std::exchange(loads, {}));
    std::string fire = printer.printFire();
    fire.insert(0, loads);

    const Operator &op = *first.source->op;
    const std::string name = fmt::format("{}_op{}", identifierFrom(op.name), ++functions_);
    definitions_ += fmt::format(
        "\n// {} ({}){}\n", commentFrom(op.name), module_.describeLine(op.location),
        variants.size() > 1 ? fmt::format(", and {} more of its shape", variants.size() - 1) : "");
    if (!init.empty())
      definitions_ += fmt::format("static void {}_init(void *state, Context &context) {}\n", name,
                                  braced(init));
    if (first.source->fires)
      definitions_ +=
          fmt::format("static void {}_fire(void *state, Context &context,\n"
                      "    const void *const *inputs, void *const *outputs, long count) {}\n",
                      name, braced(fire));
    for (Variant *variant : variants) {
      if (first.source->fires)
        variant->fire = name + "_fire";
      if (!init.empty())
        variant->init = name + "_init";
      if (!varying.empty())
        variant->constants = storeNumbers(variant->numbers, varying);
    }
  }

  std::string storeNumbers(const std::vector<Value> &numbers, const std::vector<size_t> &chosen) {
    Bytes table(chosen.size() * sizeof(int64_t));
    for (size_t slot = 0; slot < chosen.size(); ++slot)
      numbers[chosen[slot]].store(&table[slot * sizeof(int64_t)]);
    return fmt::format("tables + {}", module_.tables().add(table));
  }

  using Shape = std::map<std::vector<uint64_t>, std::unique_ptr<Variant>>;

  Module &module_;
  std::map<std::string, Shape> shapes_;
  std::string definitions_;
  int functions_ = 0;
};

} // namespace

HostOperators printHostOperators(const StreamGraph &graph, const Partition &partition,
                                 Module &module) {
  HostOperators result{.rowOf = std::vector<int>(graph.nodes.size(), -1)};
  HostOperatorPrinter printer(module);
  std::map<Source, int> rowOfSource;
  std::vector<std::pair<const Operator *, const Variant *>> rows;
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node &node = graph.nodes[id];
    const bool fires = partition.regions[partition.regionOf[id]].kind == Region::Kind::Host;
    if (!node.op || (!fires && node.op->init.empty() && node.op->state.empty()))
      continue;
    Source source{.op = node.op.get(), .fires = fires};
    for (const EdgeId edge : node.inputs)
      source.pops.push_back(graph.edges[edge].pop);
    const auto [entry, isNew] = rowOfSource.try_emplace(source, static_cast<int>(rows.size()));
    if (isNew)
      rows.emplace_back(node.op.get(), &printer.add(entry->first));
    result.rowOf[id] = entry->second;
  }
  result.definitions = printer.define();
  for (const auto &[op, variant] : rows)
    result.rows.push_back(fmt::format("{{{}, {}, {}, {}, {}, {}}}", printString(op->name),
                                      layOutState(*op).size(), variant->init, variant->fire,
                                      effectsOf(op->work).prints, variant->constants));
  return result;
}

} // namespace costream
