#include "transform/AccurateSum.h"

#include <cmath>

namespace costream {

Use applyExactly(DataflowBuilder &builder, Op op, Scalar type, llvm::ArrayRef<Use> operands) {
  const TermId first = builder.flow.size();
  const Use result = builder.apply(op, type, operands);
  if (result.term >= first && !builder[result].isLeaf())
    builder.flow.terms[result.term].isExact = true;
  return result;
}

Use AccurateSum::apply(Op op, llvm::ArrayRef<Use> operands) {
  return applyExactly(builder_, op, typeOf(op, type_), operands);
}

void AccurateSum::addError(Use error) {
  error_ = error_ ? apply(Op::Add, {*error_, error}) : error;
}

void AccurateSum::addProductToError(Use value, double factor) {
  if (factor == 1)
    addError(value);
  else if (!Value::ofReal(type_, factor).isZero())
    error_ = error_ ? apply(Op::Fma, {value, constant(factor), *error_})
                    : apply(Op::Multiply, {value, constant(factor)});
}

void AccurateSum::add(TwoWords value, Quad weight) {
  const Use high = builder_.convert(type_, value.high);
  const double factor = Value::ofReal(type_, static_cast<double>(weight)).asReal();
  if (!compensated_) {
    sum_ = sum_ ? apply(Op::Fma, {high, constant(factor), *sum_})
                : apply(Op::Multiply, {high, constant(factor)});
    return;
  }

  Use product = high;
  if (factor != 1) {
    product = apply(Op::Multiply, {high, constant(factor)});
    addError(apply(Op::Fma, {high, constant(factor), apply(Op::Negate, product)}));
  }
  addProductToError(high, static_cast<double>(weight - factor));
  if (value.low)
    addProductToError(*value.low, factor);
  if (!sum_) {
    sum_ = product;
    return;
  }
  // Knuth's two-sum.
  const Use total = apply(Op::Add, {*sum_, product});
  const Use taken = apply(Op::Subtract, {total, *sum_});
  const Use lostOfSum = apply(Op::Subtract, {*sum_, apply(Op::Subtract, {total, taken})});
  addError(apply(Op::Add, {lostOfSum, apply(Op::Subtract, {product, taken})}));
  sum_ = total;
}

TwoWords AccurateSum::finish() {
  const Use sum = sum_.value_or(constant(0));
  if (!error_)
    return {sum, compensated_ ? std::optional(constant(0)) : std::nullopt};
  // The error of an infinite sum is NaN, which must not spoil it.
  const Use isFinite = apply(Op::Less, {apply(Op::Abs, *error_), constant(HUGE_VAL)});
  const Use error = apply(Op::Select, {isFinite, *error_, constant(0)});
  const Use high = apply(Op::Add, {sum, error});
  return {high, apply(Op::Subtract, {error, apply(Op::Subtract, {high, sum})})};
}

} // namespace costream
