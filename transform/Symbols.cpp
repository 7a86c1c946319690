#include "transform/Symbols.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <cmath>

namespace costream {
namespace {

/// How far to look into a condition or an index. Guards are written close to what they guard.
constexpr int searchDepth = 4;

/// Only a power of two has one.
std::optional<Value> exactReciprocal(std::optional<Value> divisor) {
  int exponent = 0;
  if (!divisor || std::abs(std::frexp(divisor->asReal(), &exponent)) != 0.5 ||
      std::abs(exponent) > 100)
    return std::nullopt;
  return Value::ofReal(divisor->type, 1 / divisor->asReal());
}

} // namespace

Use Symbols::integer(int64_t number, Scalar type) {
  return constant(Value::ofInteger(type, number));
}

Use Symbols::load(Scalar type, int32_t source, int64_t offset) {
  return flow().add(Term::load(type, source, offset));
}

bool Symbols::isInteger(Use use, int64_t number) const {
  std::optional<Value> value = constantOf(use);
  return value && !isFloat(value->type) && value->asInteger() == number;
}

Use Symbols::select(Use condition, Use then, Use otherwise) {
  return apply(Op::Select, (*this)[then].type, {condition, then, otherwise});
}

Use Symbols::apply(Op op, Scalar type, llvm::ArrayRef<Use> operands) {
  if (std::optional<Use> simpler = simplify(op, type, operands))
    return *simpler;
  // With constants on the right, what looks for them has one place to look.
  bool commutes = op == Op::Add || op == Op::Multiply || op == Op::And;
  bool swaps = commutes && constantOf(operands[0]);
  Use result =
      swaps ? builder_.apply(op, operands[1], operands[0]) : builder_.apply(op, type, operands);
  if (isFloat(type) || (*this)[result].isLeaf())
    return result;
  Interval range = bounds(result);
  return range.low == range.high ? integer(static_cast<int64_t>(range.low), type) : result;
}

std::optional<Use> Symbols::simplify(Op op, Scalar type, llvm::ArrayRef<Use> operands) {
  if (op == Op::Convert)
    return simplifyConversion(type, operands[0]);
  if (op == Op::Select)
    return simplifySelect(operands[0], operands[1], operands[2]);
  if (isComparison(op))
    return simplifyComparison(op, operands[0], operands[1]);
  if (op == Op::Divide && isFloat(type))
    if (std::optional<Value> factor = exactReciprocal(constantOf(operands[1])))
      return apply(Op::Multiply, operands[0], constant(*factor));
  if (op == Op::Add || op == Op::Or || op == Op::Xor)
    for (int side : {0, 1})
      if (isInteger(operands[side], 0))
        return operands[1 - side];
  return std::nullopt;
}

/// A `float` with the same value as the `double` `use`, if one is at hand.
std::optional<Use> Symbols::exactlyAsFloat(Use use) {
  Term term = (*this)[use];
  if (term.type != Scalar::F64)
    return std::nullopt;
  if (term.is(Op::Convert) && (*this)[term.uses[0]].type == Scalar::F32)
    return term.uses[0];
  if (term.kind == Term::Kind::Constant) {
    Value narrow = Value::ofReal(Scalar::F32, term.value().asReal());
    if (narrow.asReal() == term.value().asReal())
      return constant(narrow);
  }
  return std::nullopt;
}

/// An unsuffixed literal drags float code into double, which most GPUs run slowly.
std::optional<Use> Symbols::simplifyConversion(Scalar type, Use operand) {
  Term term = (*this)[operand];
  if (term.type == type)
    return operand;
  if (type != Scalar::F32 || term.type != Scalar::F64)
    return std::nullopt;
  if (std::optional<Use> narrow = exactlyAsFloat(operand))
    return narrow;
  // With one arm a leaf or a conversion, this walks a chain and not a tree.
  if (term.is(Op::Select) && ((*this)[term.uses[1]].arity < 2 || (*this)[term.uses[2]].arity < 2)) {
    Use then = apply(Op::Convert, type, term.uses[1]);
    return select(term.uses[0], then, apply(Op::Convert, type, term.uses[2]));
  }
  // A double has over twice a float's digits, so rounding these twice gives the same float.
  if (term.is(Op::Add) || term.is(Op::Subtract) || term.is(Op::Multiply) || term.is(Op::Divide)) {
    std::optional<Use> a = exactlyAsFloat(term.uses[0]);
    std::optional<Use> b = exactlyAsFloat(term.uses[1]);
    if (a && b)
      return apply(term.op, type, {*a, *b});
  }
  return std::nullopt;
}

std::optional<Use> Symbols::simplifyComparison(Op op, Use a, Use b) {
  if (std::optional<Use> narrowA = exactlyAsFloat(a))
    if (std::optional<Use> narrowB = exactlyAsFloat(b))
      return apply(op, Scalar::I32, {*narrowA, *narrowB});
  bool asksIfTrue = (op == Op::NotEqual && isInteger(b, 0)) || (op == Op::Equal && isInteger(b, 1));
  if (asksIfTrue && (*this)[a].type == Scalar::I32 && bounds(a).within({0, 1}))
    return a;
  return std::nullopt;
}

std::optional<Use> Symbols::simplifySelect(Use condition, Use then, Use otherwise) {
  if (then == otherwise)
    return then;
  Term test = (*this)[condition];
  if (test.kind != Term::Kind::Apply || !isComparison(test.op))
    return std::nullopt;
  Use a = test.uses[0];
  Use b = test.uses[1];
  Scalar type = (*this)[a].type;
  if (test.op == Op::Equal && type == Scalar::I32 && isInteger(b, 0))
    return select(a, otherwise, then);
  if (test.op == Op::Equal || test.op == Op::NotEqual)
    return std::nullopt;
  bool picksA = isCompared(then, a) && isCompared(otherwise, b);
  if (!picksA && !(isCompared(then, b) && isCompared(otherwise, a)))
    return std::nullopt;
  // A float's order is not total, so its choice stays a choice: between the compared terms.
  if (isFloat(type))
    return builder_.apply(Op::Select, type, {condition, picksA ? a : b, picksA ? b : a});
  bool less = test.op == Op::Less || test.op == Op::LessEqual;
  Scalar result = (*this)[then].type;
  return apply(Op::Convert, result, apply(less == picksA ? Op::Min : Op::Max, type, {a, b}));
}

/// Whether `operand` of a comparison is `value`, which may be narrow or have been computed twice.
bool Symbols::isCompared(Use value, Use operand) const {
  const Term &term = (*this)[operand];
  bool isPromoted =
      term.is(Op::Convert) && term.type == Scalar::I32 && sizeOf((*this)[value].type) < 4;
  return isSame(value, isPromoted ? term.uses[0] : operand, searchDepth);
}

bool Symbols::isSame(Use a, Use b, int depth) const {
  const Term &first = (*this)[a];
  const Term &second = (*this)[b];
  if (a == b)
    return true;
  if (first.kind != second.kind || first.op != second.op || first.type != second.type)
    return false;
  if (first.isLeaf())
    return first.source == second.source && first.payload == second.payload;
  return depth > 0 && llvm::all_of_zip(first.operands(), second.operands(),
                                       [&](Use x, Use y) { return isSame(x, y, depth - 1); });
}

Interval Symbols::bounds(Use use) {
  while (static_cast<TermId>(bounds_.size()) <= use.term)
    bounds_.push_back(computeBounds(flow().terms[bounds_.size()]));
  return bounds_[use.term];
}

void Symbols::assume(Use load, Interval range) {
  bounds(load);
  bounds_[load.term] = range;
}

Interval Symbols::computeBounds(const Term &term) {
  if (term.kind == Term::Kind::Constant)
    return Interval::of(term.value());
  if (term.kind != Term::Kind::Apply || isFloat(term.type))
    return Interval::of(term.type);
  if (term.op == Op::Select)
    return hull(bounds(term.uses[1], Assumption{term.uses[0], true}),
                bounds(term.uses[2], Assumption{term.uses[0], false}));
  llvm::SmallVector<Interval, 3> operands;
  for (Use operand : term.operands())
    operands.push_back(bounds(operand));
  return boundsOf(term.op, term.type, operands);
}

Interval Symbols::bounds(Use use, llvm::ArrayRef<Assumption> assumptions) {
  Facts facts;
  for (Assumption assumption : assumptions)
    learn(assumption, searchDepth, facts);
  Interval refined = refine(use, facts, searchDepth);
  return refined.low <= refined.high ? refined : bounds(use);
}

void Symbols::learn(Assumption assumption, int depth, Facts &facts) {
  auto [condition, holds] = assumption;
  auto record = [&](Op comparison, Use a, Interval b) {
    facts.push_back({a, satisfying(comparison, bounds(a), b)});
  };
  record(holds ? Op::NotEqual : Op::Equal, condition, {0, 0});
  const Term &term = (*this)[condition];
  if (term.kind != Term::Kind::Apply || depth == 0)
    return;
  auto [a, b, c] = term.uses;
  if (term.op == Op::Select) {
    // `&&` and `||`: an arm that is the wrong constant cannot be the one that was picked.
    for (bool picksThen : {true, false}) {
      std::optional<Value> other = constantOf(picksThen ? c : b);
      if (other && other->isZero() == holds) {
        learn({a, picksThen}, depth - 1, facts);
        learn({picksThen ? b : c, holds}, depth - 1, facts);
      }
    }
  } else if (isComparison(term.op) && !isFloat((*this)[a].type)) {
    Op comparison = holds ? term.op : negated(term.op);
    record(comparison, a, bounds(b));
    record(mirrored(comparison), b, bounds(a));
    if (term.op == Op::Equal && isInteger(b, 0))
      learn({a, !holds}, depth - 1, facts);
  }
}

Interval Symbols::refine(Use use, const Facts &facts, int depth) {
  Interval result = bounds(use);
  const Term &term = (*this)[use];
  if (term.kind == Term::Kind::Apply && !isFloat(term.type) && depth > 0) {
    llvm::SmallVector<Interval, 3> operands;
    for (Use operand : term.operands())
      operands.push_back(refine(operand, facts, depth - 1));
    result = intersection(result, boundsOf(term.op, term.type, operands));
  }
  for (const auto &[subject, range] : facts)
    if (subject == use)
      result = intersection(result, range);
  return result;
}

} // namespace costream
