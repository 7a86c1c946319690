// Which indices and divisors may fault, in a form that outlasts rewriting the code.
#pragma once

#include "transform/loops/Counted.h"

#include <set>

namespace costream::loops {

class Inspector;

class Checks {
public:
  /// A place in the source, and the size of the array that is indexed there.
  using Site = std::pair<uint32_t, int64_t>;
  using Sites = std::set<Site>;

  /// Nothing unless `expr` is an `Element` or an integer division.
  static std::optional<Site> siteOf(const Expr &expr);

  /// No check at all.
  Checks() = default;
  /// The checks that `Ranges` leaves.
  explicit Checks(const Block &code);

  /// Drops those that can be proved from the same code with its loops counted.
  void narrow(const Block &counted, Inspector &inspector);

  bool isChecked(const Expr &expr) const;
  /// Covers the operands too.
  bool mayFault(const ExprRef &expr) const;
  Sites in(const Block &code) const;

private:
  Sites sites_;
};

} // namespace costream::loops
