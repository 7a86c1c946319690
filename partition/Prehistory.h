// What a region's terms are before its streams begin.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

/// Inputs read as zero before their streams begin, so a delay that starts as zero usually needs no
/// code to make it so.
class Prehistory {
public:
  /// With `ignoresSignOfZero`, -0.0 may stand for 0.0.
  Prehistory(DataflowBuilder &builder, bool ignoresSignOfZero)
      : builder_(builder), ignoresSignOfZero_(ignoresSignOfZero) {}

  /// `value`, except in the periods before the first. It is block `block` of the `blocks` in a
  /// period, and `before` is one of `Trace::histories`.
  Use startWith(Use value, std::span<const Value> before, int64_t block, int64_t blocks);

private:
  /// A term is `value` in every period before `end`.
  struct Past {
    std::optional<Value> value;
    int64_t end = 0;
  };

  Past pastOf(Use use);
  Past derive(const Term &term);
  bool same(Value a, Value b) const;
  Use selectByClock(Op comparison, int64_t period, Value then, Use otherwise);

  DataflowBuilder &builder_;
  bool ignoresSignOfZero_;
  std::vector<Past> pasts_;
};

} // namespace costream
