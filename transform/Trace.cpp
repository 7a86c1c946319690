#include "transform/Trace.h"

#include "transform/SymbolicMemory.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace costream {
namespace {

// Past these an operator keeps its loops. They bound the time and the stack that a trace takes.
constexpr int64_t maxSteps = 6'000'000;
constexpr int64_t maxTerms = 400'000;
constexpr int64_t maxVariableBytes = 4 << 20;
constexpr size_t maxBranchDepth = 80;
constexpr int maxCallDepth = 16;
/// An index that depends on data picks among registers, at a select for each.
constexpr size_t maxChoices = 32;

struct Untraceable {};

void require(bool condition) {
  if (!condition)
    throw Untraceable{};
}

/// Byte `offset` of `variable`, plus `displacement` where an index depends on data.
struct Place {
  const Variable *variable = nullptr;
  int64_t offset = 0;
  std::optional<Use> displacement;
  llvm::SmallVector<int64_t, 1> choices{0}; ///< Every displacement there can be; not for tables.
};

using Scalars = llvm::SmallVector<Use, 4>;

class Tracer {
public:
  /// With `allowEffects`, state and prints are traced too, and the result has no meaning.
  Tracer(const Operator &op, bool allowEffects) : op_(op), allowEffects_(allowEffects) {}

  Trace run() {
    runBlock(op_.work);
    for (size_t port = 0; port < op_.outputs.size(); ++port) {
      Place window = whole(*op_.outputs[port]);
      for (Leaf leaf : leavesOf(window.variable->type)) {
        Use value = read(window, leaf);
        symbols_.flow().stores.push_back({value, static_cast<int32_t>(port), leaf.offset});
      }
    }
    return {removeDeadTerms(symbols_.flow()), std::move(tables_)};
  }

  bool readEarlierValueOf(const Variable &state) const { return readState_.count(&state) != 0; }

private:
  using Cell = SymbolicMemory::Cell;

  void spend(int64_t steps) {
    steps_ += steps;
    require(steps_ < maxSteps && symbols_.flow().size() < maxTerms);
  }

  void branch(Use condition, llvm::function_ref<void()> then, llvm::function_ref<void()> other) {
    require(memory_.assumptions().size() < maxBranchDepth);
    memory_.branch(condition, then, other);
  }

  // Places.

  static Place whole(const Variable &variable) {
    require(variable.type.size() <= maxVariableBytes);
    return {&variable};
  }

  Place locate(const Expr &expr) {
    if (expr.kind == Expr::Kind::Variable)
      return whole(*expr.variable);
    require(expr.kind == Expr::Kind::Member || expr.kind == Expr::Kind::Element);
    const Expr &outer = *expr.operands[0];
    Place place = locate(outer);
    if (expr.kind == Expr::Kind::Member)
      place.offset += outer.type.fields()[expr.field].offset;
    else
      index(place, outer.type, evaluate(*expr.operands[1]));
    return place;
  }

  void index(Place &place, const Type &array, Use position) {
    int64_t stride = array.element().size();
    Interval valid{0, array.length() - 1};
    if (std::optional<Value> known = symbols_.constantOf(position)) {
      require(Interval::of(*known).within(valid));
      place.offset += known->asInteger() * stride;
      return;
    }
    Interval range = symbols_.bounds(position, memory_.assumptions());
    require(range.within(valid));
    position = symbols_.apply(Op::Convert, Scalar::I32, position);
    if (!symbols_.bounds(position).within(valid)) {
      // Only a branch keeps it in range, and both sides of a branch are computed.
      position = compute(Op::Max, position, symbols_.integer(0));
      position = compute(Op::Min, position, symbols_.integer(array.length() - 1));
    }
    Use bytes = compute(Op::Multiply, position, symbols_.integer(stride));
    place.displacement = compute(Op::Add, place.displacement.value_or(symbols_.integer(0)), bytes);
    if (place.variable->storage == Variable::Storage::Constant)
      return;
    require((range.high - range.low + 1) * place.choices.size() <= maxChoices);
    llvm::SmallVector<int64_t, 1> choices;
    for (int64_t outer : place.choices)
      for (Interval::Bound element = range.low; element <= range.high; ++element)
        choices.push_back(outer + static_cast<int64_t>(element) * stride);
    place.choices = choices;
  }

  Use picks(const Place &place, int64_t choice) {
    Use displacement = place.displacement.value_or(symbols_.integer(0));
    return symbols_.apply(Op::Equal, Scalar::I32, {displacement, symbols_.integer(choice)});
  }

  Use readTable(const Place &place, Leaf leaf) {
    const Bytes &contents = place.variable->contents;
    int64_t offset = place.offset + leaf.offset;
    if (!place.displacement)
      return symbols_.constant(Value::load(leaf.type, &contents[offset]));
    auto [start, isNew] = tableStarts_.try_emplace(place.variable, tables_.size());
    if (isNew) {
      llvm::append_range(tables_, contents);
      tables_.resize(llvm::alignTo(tables_.size(), sizeof(double)));
    }
    Use first = symbols_.integer(start->second + offset);
    return symbols_.lookup(leaf.type, compute(Op::Add, *place.displacement, first));
  }

  Use readScalar(const Variable &variable, int64_t offset, Scalar type) {
    Cell cell = memory_.locate(variable) + offset;
    if (std::optional<Use> value = memory_.read(cell, type))
      return *value;
    if (variable.storage != Variable::Storage::Input) {
      require(allowEffects_);
      readState_.insert(&variable);
      return symbols_.load(type, 0, 0);
    }
    auto [load, isNew] = inputLoads_.try_emplace(cell);
    if (isNew) {
      auto port = llvm::find_if(op_.inputs, [&](auto &input) { return input.get() == &variable; });
      load->second = symbols_.load(type, static_cast<int32_t>(port - op_.inputs.begin()), offset);
    }
    return load->second;
  }

  Use read(const Place &place, Leaf leaf) {
    spend(1);
    if (place.variable->storage == Variable::Storage::Constant)
      return readTable(place, leaf);
    auto at = [&](int64_t choice) {
      return readScalar(*place.variable, place.offset + leaf.offset + choice, leaf.type);
    };
    Use value = at(place.choices.front());
    for (int64_t choice : llvm::drop_begin(place.choices)) {
      Use picked = picks(place, choice);
      value = symbols_.select(picked, at(choice), value);
    }
    return value;
  }

  void write(const Place &place, const Type &type, const Scalars &values) {
    Variable::Storage storage = place.variable->storage;
    require(allowEffects_ || storage == Variable::Storage::Local ||
            storage == Variable::Storage::Output);
    Cell first = memory_.locate(*place.variable) + place.offset;
    auto writeAt = [&](Cell cell) {
      spend(static_cast<int64_t>(values.size()));
      if (type.isScalar())
        return memory_.write(cell, values[0]);
      for (auto [leaf, value] : llvm::zip(leavesOf(type), values))
        memory_.write(cell + leaf.offset, value);
    };
    if (!place.displacement)
      return writeAt(first);
    for (int64_t choice : place.choices)
      branch(
          picks(place, choice), [&] { writeAt(first + choice); }, [] {});
  }

  // Expressions.

  Use compute(Op op, Use a, Use b) { return symbols_.apply(op, symbols_[a].type, {a, b}); }

  Use evaluate(const Expr &expr) {
    spend(1);
    require(expr.type.isScalar());
    if (expr.kind == Expr::Kind::Literal)
      return symbols_.constant(expr.value);
    if (expr.kind != Expr::Kind::Apply)
      return read(locate(expr), {expr.type.scalar(), 0});
    if (expr.op == Op::Select)
      return evaluateSelect(expr);
    Scalars operands;
    for (const ExprRef &operand : expr.operands)
      operands.push_back(evaluate(*operand));
    if ((expr.op == Op::Divide || expr.op == Op::Remainder) && !isFloat(expr.type.scalar()))
      operands[1] = safeDivisor(operands[1]);
    return symbols_.apply(expr.op, expr.type.scalar(), operands);
  }

  Use evaluateSelect(const Expr &expr) {
    Use condition = evaluate(*expr.operands[0]);
    if (std::optional<Value> known = symbols_.constantOf(condition))
      return evaluate(*expr.operands[known->isZero() ? 2 : 1]);
    Use then;
    Use otherwise;
    branch(
        condition, [&] { then = evaluate(*expr.operands[1]); },
        [&] { otherwise = evaluate(*expr.operands[2]); });
    return symbols_.select(condition, then, otherwise);
  }

  Use safeDivisor(Use divisor) {
    if (!symbols_.bounds(divisor).contains(0))
      return divisor;
    require(!symbols_.bounds(divisor, memory_.assumptions()).contains(0));
    Scalar type = symbols_[divisor].type;
    Use isZero = symbols_.apply(Op::Equal, Scalar::I32, {divisor, symbols_.integer(0, type)});
    return symbols_.select(isZero, symbols_.integer(1, type), divisor);
  }

  /// Every scalar of `expr`, which may be an aggregate.
  Scalars evaluateAll(const Expr &expr) {
    if (expr.type.isScalar())
      return {evaluate(expr)};
    require(!expr.type.containsPointer());
    Place place = locate(expr);
    Scalars values;
    for (Leaf leaf : leavesOf(expr.type))
      values.push_back(read(place, leaf));
    return values;
  }

  // Statements. A jump sets a flag, and what follows it runs only where no flag is set.

  Use flag(Cell cell) { return memory_.read(cell, Scalar::I32).value_or(Use{}); }
  void setFlag(Cell cell, bool value) { memory_.write(cell, value ? true_ : false_); }

  Use hasJumped() {
    Use jumped = false_;
    for (Cell cell : {continued_, broke_, returned_})
      if (flag(cell) != false_)
        jumped = compute(Op::Or, jumped, flag(cell));
    return jumped;
  }

  void unless(Use jumped, llvm::function_ref<void()> rest) {
    branch(
        jumped, [] {},
        [&] {
          for (Cell cell : {continued_, broke_, returned_})
            setFlag(cell, false);
          rest();
        });
  }

  void runBlock(llvm::ArrayRef<Stmt> block) {
    for (; !block.empty(); block = block.drop_front()) {
      if (Use jumped = hasJumped(); jumped != false_)
        return unless(jumped, [&] { runBlock(block); });
      std::visit([&](const auto &stmt) { execute(stmt); }, block.front().node);
    }
  }

  void iterate(const Loop &loop) {
    auto runOnce = [&] {
      runBlock(loop.body);
      setFlag(continued_, false);
      runBlock(loop.step);
    };
    for (;; runOnce()) {
      if (Use jumped = hasJumped(); jumped != false_)
        return unless(jumped, [&] { iterate(loop); });
      Use condition = evaluate(*loop.condition);
      std::optional<Value> known = symbols_.constantOf(condition);
      if (!known || known->isZero())
        return branch(
            condition,
            [&] {
              runOnce();
              iterate(loop);
            },
            [] {});
    }
  }

  void execute(const Loop &loop) {
    iterate(loop);
    setFlag(broke_, false);
  }

  void execute(const Declare &declare) {
    spend(whole(*declare.variable).variable->type.size() / 16);
    memory_.clear(*declare.variable);
  }

  void execute(const Assign &assign) {
    Place target = locate(*assign.target);
    write(target, assign.target->type, evaluateAll(*assign.value));
  }

  void execute(const If &test) {
    branch(
        evaluate(*test.condition), [&] { runBlock(test.then); }, [&] { runBlock(test.otherwise); });
  }

  void execute(const Break &) { setFlag(broke_, true); }
  void execute(const Continue &) { setFlag(continued_, true); }

  void execute(const Return &leave) {
    if (leave.value)
      write(whole(resultOf(*calls_.back())), leave.value->type, evaluateAll(*leave.value));
    setFlag(returned_, true);
  }

  const Variable &resultOf(const Function &function) {
    std::unique_ptr<Variable> &result = results_[&function];
    if (!result)
      result = std::make_unique<Variable>(Variable{function.name, function.result});
    return *result;
  }

  void execute(const Call &call) {
    const Function &callee = *call.callee;
    // A function has one set of cells, so it cannot be entered twice.
    if (!callee.body || calls_.size() == maxCallDepth || llvm::is_contained(calls_, &callee))
      throw Untraceable{};
    std::vector<Scalars> arguments;
    for (const ExprRef &argument : call.arguments)
      arguments.push_back(evaluateAll(*argument));
    for (auto [parameter, values] : llvm::zip(callee.parameters, arguments))
      write(whole(*parameter), parameter->type, values);
    const Variable &result = resultOf(callee);
    memory_.clear(result);
    calls_.push_back(&callee);
    runBlock(*callee.body);
    calls_.pop_back();
    setFlag(returned_, false);
    if (!call.result)
      return;
    Scalars values;
    for (Leaf leaf : leavesOf(result.type))
      values.push_back(read(whole(result), leaf));
    write(locate(*call.result), result.type, values);
  }

  void execute(const Random &random) {
    require(allowEffects_);
    write(locate(*random.result), Scalar::F64, {symbols_.load(Scalar::F64, 0, 0)});
  }

  void execute(const Print &print) {
    require(allowEffects_);
    for (const auto &item : print.items)
      if (const ExprRef *value = std::get_if<ExprRef>(&item))
        evaluate(**value);
  }

  const Operator &op_;
  bool allowEffects_;
  int64_t steps_ = 0;
  Symbols symbols_;
  SymbolicMemory memory_{symbols_};
  Use false_ = symbols_.integer(0);
  Use true_ = symbols_.integer(1);
  Cell continued_ = memory_.allocate();
  Cell broke_ = memory_.allocate();
  Cell returned_ = memory_.allocate();
  std::vector<const Function *> calls_;
  llvm::DenseMap<const Function *, std::unique_ptr<Variable>> results_;
  llvm::DenseMap<Cell, Use> inputLoads_;
  llvm::DenseMap<const Variable *, int64_t> tableStarts_;
  llvm::DenseSet<const Variable *> readState_;
  Bytes tables_;
};

} // namespace

std::optional<Trace> traceFiring(const Operator &op) {
  try {
    return Tracer(op, /*allowEffects=*/false).run();
  } catch (const Untraceable &) {
    return std::nullopt;
  }
}

std::vector<bool> readsEarlierState(const Operator &op) {
  std::vector<bool> reads(op.state.size(), true);
  Tracer tracer(op, /*allowEffects=*/true);
  try {
    tracer.run();
  } catch (const Untraceable &) {
    return reads;
  }
  for (size_t index = 0; index < reads.size(); ++index)
    reads[index] = tracer.readEarlierValueOf(*op.state[index]);
  return reads;
}

} // namespace costream
