// Straight-line code on scalars: what one firing, one period or one work-item computes.
#pragma once

#include "ir/StreamGraph.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>

#include <array>

namespace costream {

using TermId = int32_t;

/// A term's value, `shift` blocks or periods from now.
struct Use {
  TermId term = 0;
  int32_t shift = 0;

  Use later(int64_t periods) const { return {term, static_cast<int32_t>(shift + periods)}; }
  bool operator==(const Use &) const = default;
};

/// One scalar value. No term can fault, so computing one that is not needed does no harm.
struct Term {
  enum class Kind : uint8_t {
    Constant, ///< The value whose bits are `payload`.
    Load,     ///< From byte `payload` of buffer number `source`.
    Lookup,   ///< From the tables, at the byte that its operand gives.
    Apply,    ///< `op` on its operands.
    /// The number of this block or period. As an `int` it stops counting at 2^30.
    Clock,
    /// Its operand, or before the first block `Trace::histories[source]`. Only in a `Trace`.
    History,
  };

  Kind kind = Kind::Constant;
  Op op = Op::Convert;
  Scalar type = Scalar::I32;
  uint8_t arity = 0;
  /// Its operator turns it into an integer, where one ulp can show, so it is never regrouped.
  bool isExact = false;
  int32_t source = 0;
  NodeId origin = 0; ///< The operator that computes it.
  std::array<Use, 3> uses{};
  uint64_t payload = 0;

  static Term load(Scalar type, int32_t source, int64_t offset);

  std::span<const Use> operands() const { return {uses.data(), arity}; }
  std::span<Use> operands() { return {uses.data(), arity}; }
  bool isLeaf() const { return arity == 0; }
  bool is(Op operation) const { return kind == Kind::Apply && op == operation; }
  Value value() const { return {type, payload}; }
  int64_t offset() const { return static_cast<int64_t>(payload); }
};

/// Writes `value` to byte `offset` of buffer number `target`.
struct Store {
  Use value;
  int32_t target = 0;
  int64_t offset = 0;
};

/// Operands come before the terms that use them.
struct Dataflow {
  std::vector<Term> terms;
  std::vector<Store> stores;

  const Term &operator[](Use use) const { return terms[use.term]; }
  TermId size() const { return static_cast<TermId>(terms.size()); }
  Use add(const Term &term);
};

/// How many operands and stores use each term.
std::vector<int32_t> countUses(const Dataflow &flow);

/// Which terms some store depends on.
std::vector<bool> findLiveTerms(const Dataflow &flow);

/// Keeps the terms in `order`, which must hold the operands of each before it.
Dataflow reorder(const Dataflow &flow, std::span<const TermId> order);

Dataflow removeDeadTerms(const Dataflow &flow);

/// The type of a binary operation on operands of type `operands`.
constexpr Scalar typeOf(Op op, Scalar operands) {
  return isComparison(op) ? Scalar::I32 : operands;
}

/// Appends terms, sharing constants and folding operations on them.
class DataflowBuilder {
public:
  const Term &operator[](Use use) const { return flow[use]; }
  std::optional<Value> constantOf(Use use) const;

  Use constant(Value value);
  Use apply(Op op, Scalar type, llvm::ArrayRef<Use> operands);
  Use apply(Op op, Use a, Use b) { return apply(op, typeOf(op, flow[a].type), {a, b}); }
  /// With a constant of the type of `a`.
  Use apply(Op op, Use a, int64_t b) {
    return apply(op, a, constant(Value::ofInteger(flow[a].type, b)));
  }
  Use convert(Scalar type, Use a) { return flow[a].type == type ? a : apply(Op::Convert, type, a); }
  Use lookup(Scalar type, Use offset);
  Use clock() { return flow.add({.kind = Term::Kind::Clock, .type = Scalar::I64}); }

  Dataflow flow;
  NodeId origin = 0; ///< Given to new terms.

private:
  llvm::DenseMap<std::pair<unsigned, uint64_t>, Use> constants_;
};

} // namespace costream
