// Weighted sums of floats, in twice their precision.
#pragma once

#include "transform/Dataflow.h"
#include "transform/Quad.h"

namespace costream {

/// A number as `high + low`, where `low` is below the rounding of `high`.
struct TwoWords {
  Use high;
  std::optional<Use> low;
};

/// `op`, which no later step may regroup.
Use applyExactly(DataflowBuilder &builder, Op op, Scalar type, llvm::ArrayRef<Use> operands);

/// Builds a sum of `type`. If it is `compensated`, the rounding error of each product and addition
/// is found exactly and summed in a second word. That needs no `double` on the device for a
/// `float`, and serves for a `double` too.
class AccurateSum {
public:
  AccurateSum(DataflowBuilder &builder, Scalar type, bool compensated)
      : builder_(builder), type_(type), compensated_(compensated) {}

  void add(TwoWords value, Quad weight);
  /// `low` is there if the sum is compensated, and means nothing unless `high` is finite.
  TwoWords finish();

private:
  Use apply(Op op, llvm::ArrayRef<Use> operands);
  Use constant(double number) { return builder_.constant(Value::ofReal(type_, number)); }
  void addError(Use error);
  void addProductToError(Use value, double factor);

  DataflowBuilder &builder_;
  Scalar type_;
  bool compensated_;
  std::optional<Use> sum_;
  std::optional<Use> error_;
};

} // namespace costream
