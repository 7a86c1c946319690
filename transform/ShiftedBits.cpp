#include "transform/ShiftedBits.h"

namespace costream {
namespace {

constexpr uint64_t everyBit = ~uint64_t{0};

/// A carry takes a bit to all above it.
uint64_t carried(uint64_t mask) { return mask | (0 - mask); }

/// Masks are extended as their types' values are, so a sign bit brings its copies along.
uint64_t bitsOf(const Dataflow &flow, const Term &term, const std::vector<uint64_t> &masks) {
  uint64_t any = 0;
  for (Use operand : term.operands())
    any |= masks[operand.term];
  if (any == 0)
    return 0;
  const Term &last = flow[term.operands().back()];
  if (term.kind != Term::Kind::Apply || isFloat(term.type) || isFloat(last.type))
    return everyBit;
  const bool isConstant = last.kind == Term::Kind::Constant;
  switch (term.op) {
  case Op::Convert:
  case Op::Complement:
  case Op::Or:
  case Op::Xor: return any;
  case Op::And: return isConstant ? any & last.payload : any;
  case Op::Select: return masks[term.uses[0].term] == 0 ? any : everyBit;
  case Op::Add:
  case Op::Subtract: return carried(any);
  case Op::Multiply: return carried(isConstant ? (any & (0 - any)) * last.payload : any);
  case Op::ShiftLeft:
  case Op::ShiftRight:
    return isConstant ? computationOf(term.op, term.type, term.type)(any, last.payload, 0)
                      : everyBit;
  default: return everyBit;
  }
}

} // namespace

std::vector<uint64_t> findBitsFrom(const Dataflow &flow, TermId source) {
  std::vector<uint64_t> masks(flow.terms.size());
  for (TermId id = source; id < flow.size(); ++id) {
    const Term &term = flow.terms[id];
    uint64_t mask = id == source ? everyBit : bitsOf(flow, term, masks);
    masks[id] =
        isFloat(term.type) ? mask : Value::ofInteger(term.type, static_cast<int64_t>(mask)).bits;
  }
  return masks;
}

} // namespace costream
