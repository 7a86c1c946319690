// Integers and addresses as sums of multiples of loop indices.
#pragma once

#include "transform/Ranges.h"
#include "transform/loops/Counted.h"

namespace costream::loops {

/// `constant + factor * atom + ...`, in arithmetic that does not wrap.
struct Affine {
  struct Term {
    ExprRef atom;
    int64_t factor = 1; ///< Never zero.
    Interval values;    ///< Of the atom.
  };

  int64_t constant = 0;
  std::vector<Term> terms;

  Interval bounds() const;
  int64_t factorOf(const Expr &atom) const;
  /// This and `scale` times `other`. Atoms that are the same are taken to have one value.
  Affine plus(const Affine &other, int64_t scale = 1) const;
  bool isZero() const { return constant == 0 && terms.empty(); }
};

/// The atoms are indices. With `ranges`, any other part that has bounds becomes an atom too.
std::optional<Affine> affineOf(const ExprRef &expr, const Ranges *ranges = nullptr);
/// The offset of `place` in its variable, in bytes. With `ranges` there always is one.
std::optional<Affine> addressOf(const Expr &place, const Ranges *ranges = nullptr);
/// Needs a form that `affineOf` gave.
ExprRef toExpr(const Affine &form, Scalar type);

/// `expr` in the spelling of `toExpr` if it is affine, and otherwise as it is.
ExprRef respell(const ExprRef &expr);

/// Calls `visit` with each value of a form of indices. The first term changes fastest.
void forEachValue(const Affine &form, llvm::function_ref<void(int64_t)> visit);
/// How many calls that makes.
double countValues(const Affine &form);

/// Whether two places of one variable are a constant distance apart, and do not overlap.
bool areApart(const Expr &a, const Expr &b);

} // namespace costream::loops
