// A block of firings on its way to having no state.
#pragma once

#include "transform/Trace.h"

namespace costream {

/// Some scalars of the state, by their numbers.
using Group = std::vector<int64_t>;

/// Copies the terms of a block as their operands become available. A scalar of the state becomes
/// available when it is given a value in `builder`.
class BlockCopy {
public:
  BlockCopy(const Trace &trace, std::span<const StateScalar> state);

  bool has(Use use) const { return copies_[use.term].has_value(); }
  Use of(Use use) const { return copies_[use.term].value_or(Use{}); }

  void supply(int64_t scalar, Use value) { copies_[loads[scalar].term] = value; }
  void copyReadyTerms();
  /// Makes `copyReadyTerms` compute everything anew from the state and the input.
  void forgetOperations();

  /// What the block makes of `scalars` if it finds `starts` there.
  std::vector<Use> nextFrom(const Group &scalars, llvm::ArrayRef<Value> starts);
  /// The state that `roots` wait for, directly or through other state, ascending.
  Group missingFor(std::vector<Use> roots);
  /// The terms that depend on `scalars` within the block.
  std::vector<bool> termsAfter(const Group &scalars);

  const Dataflow &block;
  const Bytes &tables;
  std::span<const StateScalar> state;
  /// For each scalar, in `block`: its value before, if anything reads that, and after.
  std::vector<Use> loads;
  std::vector<Use> next;
  DataflowBuilder builder;
  int64_t visits = 0; ///< A measure of the time spent.

private:
  std::vector<std::optional<Use>> copies_;
};

} // namespace costream
