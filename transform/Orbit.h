// State that does not depend on the input, and sooner or later repeats.
#pragma once

#include "transform/Trace.h"

namespace costream {

/// The values of some scalars of the state before each block.
class Orbit {
public:
  /// Takes in the state that `scalars` depend on too. `next` gives each scalar's value after
  /// `block`.
  Orbit(const Trace &block, std::span<const StateScalar> state, std::span<const Use> next,
        std::span<const int64_t> scalars);

  bool dependsOnInput() const { return dependsOnInput_; }
  /// Runs blocks until the state repeats. Fails if that would make too large a table.
  bool findRepetition();

  /// These need a repetition. The first gives the running block's row, which the second reads.
  Use buildRow(DataflowBuilder &builder) const;
  Use buildValue(int64_t scalar, Use row, DataflowBuilder &builder, Bytes &tables) const;

private:
  llvm::ArrayRef<Value> rowAt(int64_t block) const {
    return llvm::ArrayRef<Value>(rows_).slice(block * columns_.size(), columns_.size());
  }
  void appendRow();

  const Trace &block_;
  std::span<const Use> next_;
  std::vector<TermId> terms_;             ///< That the next values need, ascending.
  std::vector<Computation> computations_; ///< For each of `terms_`.
  std::vector<TermId> columns_;           ///< The loads of state among them.
  std::vector<Value> values_;             ///< By `TermId`.
  std::vector<Value> rows_;
  bool dependsOnInput_ = false;
  int64_t transient_ = 0;
  int64_t period_ = 0;
};

} // namespace costream
