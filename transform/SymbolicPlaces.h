// Reads and writes a traced firing's variables, also at indices that depend on data.
#pragma once

#include "transform/SymbolicMemory.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVector.h>

namespace costream {

/// Byte `offset` of `variable`, plus `displacement` where an index depends on data.
struct Place {
  const Variable *variable = nullptr;
  int64_t offset = 0;
  std::optional<Use> displacement;
  llvm::SmallVector<int64_t, 1> choices{0}; ///< Every displacement there can be; not for tables.

  static Place of(const Variable &variable);
};

using Scalars = llvm::SmallVector<Use, 4>;

/// Throws `Untraceable` at an index that may be out of range.
class SymbolicPlaces {
public:
  SymbolicPlaces(const Operator &op, Symbols &symbols, SymbolicMemory &memory)
      : op_(op), symbols_(symbols), memory_(memory), windowStarts_(op.inputs.size()) {}

  /// Narrows `place`, of type `array`, to one element.
  void index(Place &place, const Type &array, Use position);
  Use read(const Place &place, Leaf leaf);
  Scalars read(const Place &place, const Type &type);
  void write(const Place &place, const Type &type, const Scalars &values);

  void slideWindow(size_t input, int64_t bytes) { windowStarts_[input] += bytes; }

  /// The constant arrays that were indexed by data, end to end.
  Bytes tables;
  /// The variables, inputs aside, that were read before they were written. They gave nonsense.
  llvm::DenseSet<const Variable *> readUnwritten;

private:
  Use picks(const Place &place, int64_t choice);
  Use readTable(const Place &place, Leaf leaf);
  Use readScalar(const Variable &variable, int64_t offset, Scalar type);

  const Operator &op_;
  Symbols &symbols_;
  SymbolicMemory &memory_;
  std::vector<int64_t> windowStarts_;
  llvm::DenseMap<std::pair<int32_t, int64_t>, Use> inputLoads_;
  llvm::DenseMap<const Variable *, int64_t> tableStarts_;
};

} // namespace costream
