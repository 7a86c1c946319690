// How to combine what two runs of blocks do to some state, which is all that a scan needs.
#pragma once

#include "transform/BitMap.h"
#include "transform/Dataflow.h"
#include "transform/Quad.h"

namespace costream {

/// A run of blocks turns the state s into `A s joiner z`, where A depends only on the length of the
/// run. Its summary is z: what it would make of the joiners' identities. A summary is a few words:
/// one for each row of z, then those that the rows name. A state has the same words.
using Summary = std::vector<Use>;

template <typename Number>
using SquareMatrix = std::vector<std::vector<Number>>;

struct ScanRule {
  /// `join` spans at most 2^`doublings` blocks.
  static constexpr int doublings = 18;

  struct Row {
    /// `Add`, `Min`, `Max`, `And`, `Or` or `Xor`; or `Select`, if the state is only ever replaced.
    /// Only `Add` and `Xor` mix rows.
    Op joiner = Op::Add;
    /// A `Min` or `Max` stays NaN once it is, as a comparison leaves it.
    bool keepsNaN = false;
    /// The word with the rounding error of a sum of floats.
    std::optional<size_t> low;
    /// The word that is zero if the run forgets the state before it, which leaves z alone.
    std::optional<size_t> keeps;

    Value identity(Scalar type) const;
  };

  std::vector<Row> rows;
  std::vector<Value> initial; ///< The state before the first block, which gives each word's type.
  /// A for 1, 2, 4, ... blocks: for the rows of floats, the sums of integers and the rows of `Xor`.
  std::vector<SquareMatrix<Quad>> floatPowers;
  std::vector<SquareMatrix<uint64_t>> integerPowers;
  std::vector<SquareMatrix<BitMap>> bitPowers;

  /// Fills the powers, given A for one block.
  void setStep(SquareMatrix<Quad> floats, SquareMatrix<uint64_t> integers,
               SquareMatrix<BitMap> bits);

  /// The summary of two runs in a row, or the state after a run. `laterBlocks` is a power of two.
  Summary join(DataflowBuilder &builder, const Summary &earlier, const Summary &later,
               int64_t laterBlocks) const;

  /// The words lie in memory as the members of a C struct would. The last entry is its size.
  std::vector<int64_t> offsets() const;
};

constexpr bool isOrder(Op joiner) { return joiner == Op::Min || joiner == Op::Max; }

} // namespace costream
