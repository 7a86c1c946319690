#include "transform/Contract.h"

#include "transform/Trace.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

void markOperands(Dataflow &block) {
  for (Term &term : llvm::reverse(block.terms))
    for (Use operand : term.operands()) {
      bool truncates = term.is(Op::Convert) && !isFloat(term.type) && isFloat(block[operand].type);
      block.terms[operand.term].isExact |= term.isExact || truncates;
    }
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

void markExactTerms(Dataflow &block) {
  markOperands(block);
  // What one block truncates may come from any that came before.
  if (llvm::none_of(block.terms,
                    [](const Term &term) { return term.isExact && Trace::isState(term); }))
    return;
  for (const Store &store : block.stores)
    block.terms[store.value.term].isExact |= store.target == Trace::stateBuffer;
  markOperands(block);
}

Dataflow contractMultiplyAdds(const Dataflow &firing) {
  std::vector<int32_t> uses = countUses(firing);
  auto isLoneProduct = [&](Use use) { return firing[use].is(Op::Multiply) && uses[use.term] == 1; };

  DataflowBuilder builder;
  std::vector<Use> moved;
  for (const Term &old : firing.terms) {
    Term term = old;
    for (Use &operand : term.operands())
      operand = moved[operand.term].later(operand.shift);
    bool isSum = (old.is(Op::Add) || old.is(Op::Subtract)) && isFloat(old.type) && !old.isExact;
    if (isSum && (isLoneProduct(old.uses[0]) || isLoneProduct(old.uses[1])))
      moved.push_back(fuse(builder, term, isLoneProduct(old.uses[1]) ? 1 : 0));
    else
      moved.push_back(builder.flow.add(term));
  }
  builder.flow.stores = firing.stores;
  for (Store &store : builder.flow.stores)
    store.value = moved[store.value.term].later(store.value.shift);
  return removeDeadTerms(builder.flow);
}

ExprRef contractSum(const ExprRef &sum, llvm::function_ref<bool(const ExprRef &)> chosen) {
  auto is = [](const Expr &expr, Op op) { return expr.kind == Expr::Kind::Apply && expr.op == op; };
  if (!(is(*sum, Op::Add) || is(*sum, Op::Subtract)) || !isFloat(sum->type.scalar()))
    return sum;
  const Scalar type = sum->type.scalar();
  for (const int side : {1, 0}) {
    const ExprRef &product = sum->operands[side];
    if (!is(*product, Op::Multiply) || !chosen(product))
      continue;
    std::vector operands{product->operands[0], product->operands[1], sum->operands[1 - side]};
    if (sum->op == Op::Subtract) {
      ExprRef &negative = operands[side == 0 ? 2 : 0];
      negative = makeApply(Op::Negate, type, {negative}, sum->location);
    }
    return makeApply(Op::Fma, type, std::move(operands), sum->location);
  }
  return sum;
}

} // namespace costream
