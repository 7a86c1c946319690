#include "transform/Contract.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

std::vector<bool> findTermsTurnedIntoIntegers(const Dataflow &firing) {
  Dataflow conversions{.terms = firing.terms};
  for (const Term &term : firing.terms)
    if (term.is(Op::Convert) && !isFloat(term.type) && isFloat(firing[term.uses[0]].type))
      conversions.stores.push_back({term.uses[0]});
  return findLiveTerms(conversions);
}

/// `product + addend`, `product - addend` or `addend - product`, by the side the product is on.
Use fuse(DataflowBuilder &builder, const Term &sum, int side) {
  Term product = builder[sum.uses[side]];
  std::array<Use, 3> operands{product.uses[0], product.uses[1], sum.uses[1 - side]};
  if (sum.op == Op::Subtract) {
    int factor = builder.constantOf(operands[0]) ? 0 : 1;
    Use &negative = operands[side == 0 ? 2 : factor];
    negative = builder.apply(Op::Negate, sum.type, negative);
  }
  return builder.apply(Op::Fma, sum.type, operands);
}

} // namespace

Dataflow contractMultiplyAdds(const Dataflow &firing) {
  std::vector<int32_t> uses = countUses(firing);
  std::vector<bool> exact = findTermsTurnedIntoIntegers(firing);
  auto isLoneProduct = [&](Use use) { return firing[use].is(Op::Multiply) && uses[use.term] == 1; };

  DataflowBuilder builder;
  std::vector<Use> moved;
  for (TermId id = 0; id < firing.size(); ++id) {
    const Term &old = firing.terms[id];
    Term term = old;
    for (Use &operand : term.operands())
      operand = moved[operand.term];
    bool isSum = (old.is(Op::Add) || old.is(Op::Subtract)) && isFloat(old.type) && !exact[id];
    if (isSum && (isLoneProduct(old.uses[0]) || isLoneProduct(old.uses[1])))
      moved.push_back(fuse(builder, term, isLoneProduct(old.uses[1]) ? 1 : 0));
    else
      moved.push_back(builder.flow.add(term));
  }
  builder.flow.stores = firing.stores;
  for (Store &store : builder.flow.stores)
    store.value = moved[store.value.term];
  return removeDeadTerms(builder.flow);
}

} // namespace costream
