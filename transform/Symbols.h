// Arithmetic on values that are not known until run time.
#pragma once

#include "transform/Dataflow.h"
#include "transform/Interval.h"

namespace costream {

/// A condition, and whether it is known to be true or false.
struct Assumption {
  Use condition;
  bool holds = true;
};

/// Builds terms, simplifies them without changing a bit of any result, and bounds the integers.
class Symbols {
public:
  const Term &operator[](Use use) const { return builder_[use]; }
  std::optional<Value> constantOf(Use use) const { return builder_.constantOf(use); }
  Dataflow &flow() { return builder_.flow; }

  Use constant(Value value) { return builder_.constant(value); }
  Use integer(int64_t number, Scalar type = Scalar::I32);
  Use load(Scalar type, int32_t source, int64_t offset);
  Use lookup(Scalar type, Use offset) { return builder_.lookup(type, offset); }
  Use apply(Op op, Scalar type, llvm::ArrayRef<Use> operands);
  Use apply(Op op, Use a, Use b) { return apply(op, typeOf(op, (*this)[a].type), {a, b}); }
  Use select(Use condition, Use then, Use otherwise);

  /// Promises bounds for a load that nothing has used yet.
  void assume(Use load, Interval range);
  /// Bounds that always hold.
  Interval bounds(Use use);
  /// Tighter bounds that hold where `assumptions` do.
  Interval bounds(Use use, llvm::ArrayRef<Assumption> assumptions);

private:
  using Facts = llvm::SmallVector<std::pair<Use, Interval>, 8>;

  std::optional<Use> simplify(Op op, Scalar type, llvm::ArrayRef<Use> operands);
  std::optional<Use> simplifyConversion(Scalar type, Use operand);
  std::optional<Use> simplifyComparison(Op op, Use a, Use b);
  std::optional<Use> simplifySelect(Use condition, Use then, Use otherwise);
  std::optional<Use> exactlyAsFloat(Use use);
  bool isInteger(Use use, int64_t number) const;
  bool isCompared(Use value, Use operand) const;
  bool isSame(Use a, Use b, int depth) const;

  Interval computeBounds(const Term &term);
  void learn(Assumption assumption, int depth, Facts &facts);
  Interval refine(Use use, const Facts &facts, int depth);

  DataflowBuilder builder_;
  std::vector<Interval> bounds_;
};

} // namespace costream
