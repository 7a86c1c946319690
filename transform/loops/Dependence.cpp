#include "transform/loops/Dependence.h"

#include "transform/loops/Affine.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

#include <map>
#include <numeric>

namespace costream::loops {
namespace {

using Bound = Interval::Bound;

constexpr int mostGuesses = 2000;
constexpr size_t mostPairs = 20'000;

Bound floorDivide(Bound a, Bound b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Whether a sum of multiples of bounded integers can fall in an interval. Tries each value of the
/// term with the greatest factor that the others can make up for; nested loops leave one or two.
class Equation {
public:
  void add(int64_t factor, Interval values) {
    if (factor == 0)
      return;
    Interval &sum = terms_[std::abs(factor)];
    sum.low += factor > 0 ? values.low : -values.high;
    sum.high += factor > 0 ? values.high : -values.low;
  }

  bool mayReach(Interval target) { return mayReach(terms_.begin(), target); }

private:
  using Terms = std::map<int64_t, Interval, std::greater<>>;

  bool mayReach(Terms::const_iterator first, Interval target) {
    if (first == terms_.end())
      return target.contains(0);
    const auto &[factor, values] = *first++;
    Interval rest;
    int64_t divisor = factor;
    for (auto term = first; term != terms_.end(); ++term) {
      rest = {rest.low + term->first * term->second.low,
              rest.high + term->first * term->second.high};
      divisor = std::gcd(divisor, term->first);
    }
    if (floorDivide(target.high, divisor) * divisor < target.low)
      return false;
    const Interval guesses = intersection(values, {-floorDivide(rest.high - target.low, factor),
                                                   floorDivide(target.high - rest.low, factor)});
    for (Bound guess = guesses.low; guess <= guesses.high; ++guess)
      if (++guesses_ > mostGuesses ||
          mayReach(first, {target.low - guess * factor, target.high - guess * factor}))
        return true;
    return false;
  }

  Terms terms_;
  int guesses_ = 0;
};

struct Access {
  ExprRef place;
  Affine address;
  bool isWrite = false;
};

/// The accesses of one loop.
class Footprint {
public:
  Footprint(llvm::ArrayRef<VariableRef> around, const Stmt &loop)
      : index_(makeVariable(indexOf(loop))), varying_(writtenIn({loop})) {
    varying_.set_union(declaredIn({loop}));
    const Block code = declareIndices(makeLoops(around, {loop}));
    const Ranges ranges(code);
    // An atomic addition is already known to commute with all else that its variable meets.
    forEachStmt(bodyOf(loop), [&](const Stmt &stmt) {
      forEachAccess(stmt, [&](const ExprRef &place, bool isWrite) {
        if (varying_.contains(rootOf(*place)) &&
            !(isWrite && std::holds_alternative<Call>(stmt.node)))
          accesses_[rootOf(*place)].push_back({place, *addressOf(*place, &ranges), isWrite});
      });
    });
  }

  bool mayCarry(const VariableRef &variable) {
    const std::vector<Access> &accesses = accesses_[variable];
    size_t pairs = 0;
    for (const Access &a : accesses)
      for (const Access &b : accesses)
        if (a.isWrite && (++pairs > mostPairs || mayOverlap(a, b)))
          return true;
    return false;
  }

  /// Whether some address leaves the iterations without a pattern that `mayCarry` could follow.
  bool isIrregular(const VariableRef &variable) {
    const std::vector<Access> &accesses = accesses_[variable];
    return llvm::any_of(accesses, [&](const Access &access) {
      return !addressOf(*access.place) ||
             access.address.factorOf(*index_) != accesses[0].address.factorOf(*index_);
    });
  }

  /// Whether every iteration finds `variable` at the same addresses.
  bool standsStill(const VariableRef &variable) {
    return llvm::all_of(accesses_[variable], [&](const Access &access) {
      return llvm::none_of(access.address.terms, [&](const Affine::Term &term) {
        return mentionsAny(term.atom, varying_);
      });
    });
  }

private:
  bool mayOverlap(const Access &a, const Access &b) const {
    const Interval all{0, countOf(*index_->variable) - 1};
    const int64_t factor = a.address.factorOf(*index_);
    const bool keepPace = factor == b.address.factorOf(*index_);
    Equation equation;
    Affine fixed{a.address.constant - b.address.constant};
    for (const auto &[access, sign] : {std::pair(&a, 1), std::pair(&b, -1)})
      for (const Affine::Term &term : access->address.terms)
        if (!mentionsAny(term.atom, varying_))
          fixed = fixed.plus({0, {term}}, sign);
        else if (!keepPace || !isSame(*term.atom, *index_))
          equation.add(sign * term.factor, term.values);
    for (const Affine::Term &term : fixed.terms)
      equation.add(term.factor, term.values);

    const Interval target{1 - a.place->type.size() - fixed.constant,
                          b.place->type.size() - 1 - fixed.constant};
    if (!keepPace)
      return equation.mayReach(target);
    return llvm::any_of(std::array{factor, -factor}, [&](int64_t direction) {
      Equation apart = equation;
      apart.add(direction, {1, all.high});
      return apart.mayReach(target);
    });
  }

  ExprRef index_;
  Variables varying_;
  std::unordered_map<VariableRef, std::vector<Access>> accesses_;
};

} // namespace

bool DependenceTest::addReduction(const Stmt &loop, const VariableRef &variable,
                                  Dependences &found) const {
  const std::optional<std::vector<Update>> updates = findUpdates(bodyOf(loop), variable);
  if (!updates || !allowsReductions_)
    return false;
  Variables varying = writtenIn({loop});
  varying.set_union(declaredIn({loop}));
  varying.remove(variable);
  auto isAccumulator = [&](const Update &update) {
    return !mentionsAny(update.place, varying) && !checks_.mayFault(update.place) &&
           llvm::all_of(*updates, [&](const Update &other) {
             return &other == &update || areApart(*update.place, *other.place);
           });
  };
  if (!llvm::all_of(*updates, isAccumulator))
    return llvm::all_of(*updates, suitsAtomicAdd) && found.tallies.insert(variable);
  for (const Update &update : *updates)
    if (const char *reason = isInteger(update.place->type)
                                 ? nullptr
                                 : floats_.forbidsRegrouping(*variable, update.op))
      found.obstacle = fmt::format("'{}' accumulates floats, and {}", variable->name, reason);
  llvm::append_range(found.accumulators, *updates);
  return true;
}

Dependences DependenceTest::run(llvm::ArrayRef<VariableRef> around, const Stmt &loop) {
  Footprint footprint(around, loop);
  Dependences found;
  Variables irregular;
  auto blame = [&](const VariableRef &variable) {
    return Dependences{
        fmt::format(fmt::runtime(footprint.standsStill(variable)
                                     ? "'{}' passes a value from one iteration to the next"
                                     : "one iteration may use a part of '{}' that another writes"),
                    variable->name)};
  };
  for (const VariableRef &variable : changedBy({loop})) {
    if (!footprint.mayCarry(variable) || addReduction(loop, variable, found))
      continue;
    if (!footprint.isIrregular(variable))
      return blame(variable);
    irregular.insert(variable);
  }
  if (irregular.empty() || !found.obstacle.empty())
    return found;
  const auto [entry, isNew] = inspected_.try_emplace(indexOf(loop));
  if (isNew)
    entry->second = inspector_.areIndependent(around, loop, irregular);
  return entry->second ? found : blame(irregular.front());
}

} // namespace costream::loops
