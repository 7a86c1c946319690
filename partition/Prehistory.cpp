#include "partition/Prehistory.h"

#include <llvm/ADT/SmallVector.h>

namespace costream {
namespace {

constexpr int64_t forever = int64_t{1} << 60;

} // namespace

Prehistory::Past Prehistory::pastOf(Use use) {
  while (std::ssize(pasts_) <= use.term)
    pasts_.push_back(derive(builder_.flow.terms[pasts_.size()]));
  return {pasts_[use.term].value, pasts_[use.term].end - use.shift};
}

Prehistory::Past Prehistory::derive(const Term &term) {
  if (term.kind == Term::Kind::Constant)
    return {term.value(), forever};
  if (term.kind == Term::Kind::Load)
    return {Value{term.type}, 0};
  if (term.kind != Term::Kind::Apply)
    return {};
  llvm::SmallVector<Value, 3> operands;
  int64_t end = forever;
  for (Use operand : term.operands()) {
    Past past = pastOf(operand);
    if (!past.value)
      return {};
    operands.push_back(*past.value);
    end = std::min(end, past.end);
  }
  return {apply(term.op, term.type, operands), end};
}

bool Prehistory::same(Value a, Value b) const {
  return a == b || (ignoresSignOfZero_ && a.isZero() && b.isZero());
}

Use Prehistory::selectByClock(Op comparison, int64_t period, Value then, Use otherwise) {
  Use clock = builder_.flow.add(
      {.kind = Term::Kind::Clock, .type = Scalar::I32, .origin = builder_.origin});
  Use test = builder_.apply(comparison, clock, period);
  return builder_.apply(Op::Select, then.type, {test, builder_.constant(then), otherwise});
}

Use Prehistory::startWith(Use value, std::span<const Value> before, int64_t block, int64_t blocks) {
  Past past = pastOf(value);
  if (!past.value || past.end < 0 || !same(*past.value, before.back())) {
    value = selectByClock(Op::Less, 0, before.back(), value);
    pastOf(value);
    pasts_[value.term] = {before.back(), 0};
  }
  for (int64_t age = blocks - block, period = -1; age < std::ssize(before); age += blocks, --period)
    if (!same(before[age - 1], before.back()))
      value = selectByClock(Op::Equal, period, before[age - 1], value);
  return value;
}

} // namespace costream
