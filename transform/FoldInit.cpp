#include "transform/FoldInit.h"

#include "ir/Evaluator.h"
#include "ir/Walk.h"
#include "transform/Effects.h"
#include "transform/MapOperators.h"

#include <algorithm>

namespace costream {
namespace {

// A step takes a few nanoseconds, so folding costs a compilation about a second at most.
constexpr int64_t stepsPerOperator = 50'000'000;
constexpr int64_t stepsPerProgram = 300'000'000;
// What is folded is stored in the executable.
constexpr int64_t bytesPerOperator = int64_t{64} << 20;
constexpr int64_t bytesPerProgram = int64_t{256} << 20;
/// Small state is folded however much came before it.
constexpr int64_t fewestBytes = 4 << 10;

/// Where `place` lies in a constant, if its indices are literals within their arrays.
const std::byte *findConstant(const Expr &place) {
  if (place.kind == Expr::Kind::Variable)
    return place.variable->storage == Variable::Storage::Constant ? place.variable->contents.data()
                                                                  : nullptr;
  if (place.kind != Expr::Kind::Member && place.kind != Expr::Kind::Element)
    return nullptr;
  const Expr &object = *place.operands[0];
  const std::byte *base = findConstant(object);
  if (!base)
    return nullptr;
  if (place.kind == Expr::Kind::Member)
    return base + object.type.fields()[place.field].offset;
  const Expr &index = *place.operands[1];
  if (index.kind != Expr::Kind::Literal || index.value.bits >= uint64_t(object.type.length()))
    return nullptr;
  return base + index.value.asInteger() * place.type.size();
}

Block propagateConstants(const Block &code) {
  const Effects effects = effectsOf(code);
  return rewrite(code, [&](const ExprRef &expr) {
    const std::byte *bytes = expr->type.isScalar() ? findConstant(*expr) : nullptr;
    if (!bytes || effects.escaped.contains(rootOf(*expr).get()))
      return expr;
    return makeLiteral(Value::load(expr->type.scalar(), bytes), expr->location);
  });
}

class InitFolder {
public:
  Operator fold(const Operator &op) {
    Operator folded = op;
    if (const std::optional<std::vector<Bytes>> values = runInit(op))
      bindState(folded, *values);
    folded.init = propagateConstants(folded.init);
    folded.work = propagateConstants(folded.work);
    return folded;
  }

private:
  bool isFoldable(const Operator &op) const {
    int64_t bytes = 0;
    for (const VariableRef &variable : op.state)
      bytes += variable->type.size();
    const Effects init = effectsOf(op.init);
    // The evaluator's pointers mean nothing to the code that fires.
    const bool mayPassPointers = init.usesPointers && effectsOf(op.work).usesPointers;
    return bytes <= std::clamp(bytesLeft_, fewestBytes, bytesPerOperator) && init.globals.empty() &&
           !mayPassPointers;
  }

  /// The state after `init`. The evaluator refuses prints, `random()` and host functions.
  std::optional<std::vector<Bytes>> runInit(const Operator &op) {
    if ((op.state.empty() && op.init.empty()) || !isFoldable(op))
      return std::nullopt;
    Evaluator evaluator;
    // A short `init` is folded however many came before it.
    const int64_t budget = std::clamp(stepsLeft_, stepsPerOperator / 1000, stepsPerOperator);
    evaluator.setStepBudget(budget);
    const bool failed = evaluator.run(op.init).has_value();
    stepsLeft_ -= budget - evaluator.stepsLeft();
    if (failed)
      return std::nullopt;
    std::vector<Bytes> values;
    for (const VariableRef &variable : op.state) {
      const std::span<const std::byte> bytes = evaluator.bytesOf(variable);
      values.emplace_back(bytes.begin(), bytes.end());
    }
    return values;
  }

  void bindState(Operator &op, const std::vector<Bytes> &values) {
    const Effects work = effectsOf(op.work);
    const std::vector<VariableRef> state = std::exchange(op.state, {});
    op.init.clear();
    Substitution constants;
    for (size_t index = 0; index < state.size(); ++index) {
      const VariableRef &variable = state[index];
      const Bytes &value = values[index];
      if (!work.written.contains(variable.get())) {
        constants[variable.get()] = constantFor(*variable, value);
        continue;
      }
      op.state.push_back(variable);
      const Location location = variable->location;
      if (std::any_of(value.begin(), value.end(), [](std::byte b) { return b != std::byte{}; }))
        op.init.push_back({Assign{makeVariable(variable, location),
                                  makeVariable(constantFor(*variable, value), location)},
                           location});
    }
    op.work = substitute(op.work, constants);
  }

  VariableRef constantFor(const Variable &variable, const Bytes &value) {
    const size_t hash =
        std::hash<std::string_view>{}({reinterpret_cast<const char *>(value.data()), value.size()});
    // Faults name the array, so a table keeps its own name. The back end pools equal bytes.
    for (auto [entry, end] = constants_.equal_range(hash); entry != end; ++entry) {
      const Variable &known = *entry->second;
      if (known.name == variable.name && known.type == variable.type && known.contents == value)
        return entry->second;
    }
    Variable constant = variable;
    constant.storage = Variable::Storage::Constant;
    constant.contents = value;
    bytesLeft_ -= std::ssize(value);
    return constants_.emplace(hash, std::make_shared<const Variable>(std::move(constant)))->second;
  }

  int64_t stepsLeft_ = stepsPerProgram;
  int64_t bytesLeft_ = bytesPerProgram;
  std::unordered_multimap<size_t, VariableRef> constants_;
};

} // namespace

StreamGraph foldInit(StreamGraph graph) {
  InitFolder folder;
  return mapOperators(std::move(graph), [&](const Operator &op) { return folder.fold(op); });
}

} // namespace costream
