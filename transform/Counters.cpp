#include "transform/Counters.h"

#include <bit>
#include <cmath>

namespace costream {
namespace {

/// `factor * x + offset`, right in its low `bits` bits.
struct Affine {
  uint64_t factor = 0;
  uint64_t offset = 0;
  int bits = 64;
};

std::optional<int> bitsOfMask(uint64_t mask) {
  return std::has_single_bit(mask + 1) ? std::optional(std::popcount(mask)) : std::nullopt;
}

std::optional<Affine> combine(Op op, Affine a, Affine b, int width) {
  int bits = std::min({a.bits, b.bits, width});
  if (op == Op::Convert)
    return Affine{a.factor, a.offset, bits};
  if (op == Op::Add)
    return Affine{a.factor + b.factor, a.offset + b.offset, bits};
  if (op == Op::Subtract)
    return Affine{a.factor - b.factor, a.offset - b.offset, bits};
  if (op == Op::ShiftLeft && b.factor == 0 && b.bits >= width)
    return Affine{a.factor << b.offset % width, a.offset << b.offset % width, bits};
  if (op == Op::Multiply && (a.factor == 0 || b.factor == 0))
    return Affine{a.factor * b.offset + b.factor * a.offset, a.offset * b.offset, bits};
  return std::nullopt;
}

std::optional<Affine> affineOf(const Dataflow &block, Use state, Use next) {
  std::vector<std::optional<Affine>> forms(block.terms.size());
  for (TermId id = 0; id <= next.term; ++id) {
    const Term &term = block.terms[id];
    if (isFloat(term.type))
      continue;
    if (id == state.term)
      forms[id] = Affine{1, 0};
    else if (term.kind == Term::Kind::Constant)
      forms[id] = Affine{0, term.payload};
    if (term.kind != Term::Kind::Apply)
      continue;
    std::optional<Affine> a = forms[term.operands().front().term];
    std::optional<Affine> b = forms[term.operands().back().term];
    if (std::optional<int> kept = bitsKept(block, term); a && kept)
      forms[id] = Affine{a->factor, a->offset, std::min(a->bits, *kept)};
    else if (a && b)
      forms[id] = combine(term.op, *a, *b, 8 * sizeOf(term.type));
  }
  return forms[next.term];
}

/// Applies `step` 2^k times for each bit k of `count`.
Use jumpAhead(DataflowBuilder &builder, Use value, Use count, Affine step) {
  Scalar type = builder[value].type;
  for (int bit = 0; bit < step.bits; ++bit) {
    Use product = builder.apply(Op::Multiply, value, static_cast<int64_t>(step.factor));
    Use stepped = builder.apply(Op::Add, product, static_cast<int64_t>(step.offset));
    Use isSet = builder.apply(Op::And, builder.apply(Op::ShiftRight, count, bit), 1);
    value = builder.apply(Op::Select, type, {builder.convert(Scalar::I32, isSet), stepped, value});
    step = {step.factor * step.factor, step.factor * step.offset + step.offset, step.bits};
  }
  return value;
}

std::optional<Counter> solveInteger(const Dataflow &block, Use state, Use next, Value initial,
                                    DataflowBuilder &builder) {
  std::optional<Affine> step = affineOf(block, state, next);
  int bits = std::min(bitsKept(block, block[next]).value_or(64), 8 * sizeOf(initial.type));
  uint64_t mask = bits == 8 * sizeOf(initial.type) ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
  // With an odd factor the sequence repeats after 2^bits steps, so only as many bits of the clock
  // matter.
  if (!step || step->bits < bits || step->factor % 2 == 0 || (initial.bits & ~mask) != 0)
    return std::nullopt;
  Scalar wide = bits > 32 ? Scalar::U64 : Scalar::U32;
  Use count = builder.convert(wide, builder.clock());
  Use value = builder.convert(wide, builder.constant(initial));
  if (step->factor == 1)
    value = builder.apply(Op::Add, value,
                          builder.apply(Op::Multiply, count, static_cast<int64_t>(step->offset)));
  else
    value = jumpAhead(builder, value, count, {step->factor, step->offset, bits});
  value = builder.apply(Op::And, value, static_cast<int64_t>(mask));
  return Counter{builder.convert(initial.type, value), step->factor != 1};
}

/// Adding one stops changing a float once its digits run out.
std::optional<Counter> solveFloat(const Dataflow &block, Use state, Use next, Value initial,
                                  DataflowBuilder &builder) {
  const Value one = Value::ofReal(initial.type, 1);
  int64_t ones = 0;
  for (; next != state; next = block[next].uses[0], ++ones) {
    const Term &addend = block[block[next].uses[1]];
    if (!block[next].is(Op::Add) || addend.kind != Term::Kind::Constant || addend.value() != one)
      return std::nullopt;
  }
  int64_t last = int64_t{1} << (initial.type == Scalar::F32 ? 24 : 53);
  double first = initial.asReal();
  if (!(std::abs(first) <= static_cast<double>(last)) ||
      Value::ofInteger(initial.type, static_cast<int64_t>(first)) != initial)
    return std::nullopt;
  Use count = builder.apply(Op::Multiply, builder.clock(), ones);
  count = builder.apply(Op::Min, builder.apply(Op::Add, count, static_cast<int64_t>(first)), last);
  return Counter{builder.convert(initial.type, count)};
}

} // namespace

std::optional<int> bitsKept(const Dataflow &block, const Term &term) {
  if (term.arity != 2 || block[term.uses[1]].kind != Term::Kind::Constant)
    return std::nullopt;
  uint64_t operand = block[term.uses[1]].payload;
  if (term.is(Op::And))
    return bitsOfMask(operand);
  if (term.is(Op::Remainder) && !isSignedInteger(term.type))
    return bitsOfMask(operand - 1);
  return std::nullopt;
}

std::optional<Counter> solveCounter(const Dataflow &block, Use state, Use next, Value initial,
                                    DataflowBuilder &builder) {
  return (isFloat(initial.type) ? solveFloat : solveInteger)(block, state, next, initial, builder);
}

} // namespace costream
