#include "transform/RunningTotal.h"

#include "transform/Counters.h"
#include "transform/Interval.h"
#include "transform/LinearForm.h"
#include "transform/ScanRule.h"

namespace costream {
namespace {

/// Follows the state through a block, checking that every step joins it in the same way.
class Follower {
public:
  Follower(BlockCopy &copy, int64_t scalar, int bits)
      : copy_(copy), block_(copy.block), scalar_(scalar), type_(copy.state[scalar].initial.type),
        bits_(bits) {}

  std::optional<RunningTotal> run() {
    const TermId last = copy_.next[scalar_].term;
    paths_[copy_.loads[scalar_].term] = {};
    for (TermId id = 0; id <= last; ++id, ++copy_.visits)
      if (const Term &term = block_.terms[id]; term.kind == Term::Kind::Apply && !copy_.has({id}))
        if (Maybe path = follow(term))
          paths_[id] = *path;
    Maybe path = pathTo({last});
    if (!path || (path->mayWrap && path->joiner && isOrder(*path->joiner)))
      return std::nullopt;
    if (path->keepsNaN && path->dropsNaN)
      return std::nullopt;
    if (path->decay != 1 && !path->joiner)
      path->joiner = Op::Add;
    return *path;
  }

private:
  struct Path : RunningTotal {
    /// Wrapping keeps a sum or a parity right in the state's own bits, but upsets an order.
    bool mayWrap = false;
    bool dropsNaN = false; ///< Some step replaces a state that is NaN.
  };
  using Maybe = std::optional<Path>;

  Maybe pathTo(Use use) const {
    auto found = paths_.find(use.term);
    return found == paths_.end() ? std::nullopt : Maybe(found->second);
  }

  static Maybe joinedBy(Op joiner, Maybe path) {
    if (!path || path->joiner.value_or(joiner) != joiner)
      return std::nullopt;
    path->joiner = joiner;
    return path;
  }

  /// Whether a variable of the state's type could hold `use`.
  bool fits(Use use) const {
    const Term &term = block_[use];
    Scalar source = term.is(Op::Convert) ? block_[term.uses[0]].type : term.type;
    return term.type == type_ ||
           (term.kind == Term::Kind::Constant ? Interval::of(term.value()) : Interval::of(source))
               .within(Interval::of(type_));
  }

  Maybe follow(const Term &term) {
    if (isFloat(term.type) != isFloat(type_))
      return std::nullopt;
    const auto [a, b, c] = term.uses;
    if (term.op == Op::Select)
      return copy_.has(a) ? followChoice(copy_.of(a), b, c) : followComparison(block_[a], b, c);
    if (term.op == Op::Convert)
      return followConversion(term);
    if (isFloat(type_) && !isOrder(term.op))
      return followArithmetic(term);
    if (!isFloat(type_) && bitsKept(block_, term).value_or(0) >= bits_)
      return wrapped(pathTo(a));
    if (term.op == Op::Subtract)
      return copy_.has(b) ? joinedBy(Op::Add, pathTo(a)) : std::nullopt;
    const bool commutes = term.op == Op::Add || isOrder(term.op) || term.op == Op::And ||
                          term.op == Op::Or || term.op == Op::Xor;
    if (!commutes || (!copy_.has(a) && !copy_.has(b)))
      return std::nullopt;
    Maybe path = joinedBy(term.op, pathTo(copy_.has(a) ? b : a));
    if (path && isFloat(type_))
      path->dropsNaN = true;
    return isFloat(type_) || fits(copy_.has(a) ? a : b) ? path : wrapped(path);
  }

  static Maybe wrapped(Maybe path) {
    if (path)
      path->mayWrap = true;
    return path;
  }

  Maybe followConversion(const Term &term) const {
    if (sizeOf(term.type) < sizeOf(type_))
      return std::nullopt;
    Maybe path = pathTo(term.uses[0]);
    return isFloat(type_) || Interval::of(type_).within(Interval::of(term.type)) ? path
                                                                                 : wrapped(path);
  }

  /// A positive multiple of the state, to which other values may be added.
  Maybe followArithmetic(const Term &term) const {
    const auto [a, b, c] = term.uses;
    const bool addsProduct = term.op == Op::Fma && !term.isExact && copy_.has(a) && copy_.has(b);
    const LinearForm step =
        addsProduct ? LinearForm{{a, 1}, {c, 1}} : linearStep(block_, term).value_or(LinearForm{});
    auto waits = [&](Weighted part) { return !copy_.has(part.value); };
    if (llvm::count_if(step, waits) != 1)
      return std::nullopt;
    const auto [operand, factor] = *llvm::find_if(step, waits);
    Maybe path = step.size() > 1 ? joinedBy(Op::Add, pathTo(operand)) : pathTo(operand);
    if (!path || factor <= 0)
      return std::nullopt;
    path->decay *= factor;
    return path;
  }

  Use keepsOf(const Maybe &path) {
    const Use known = copy_.builder.constant(Value::ofInteger(Scalar::I32, path ? 1 : 0));
    return path ? path->keeps.value_or(known) : known;
  }

  /// An arm that ignores the state restarts the total.
  Maybe followChoice(Use condition, Use then, Use otherwise) {
    const Maybe first = pathTo(then);
    const Maybe second = pathTo(otherwise);
    if ((!first && !copy_.has(then)) || (!second && !copy_.has(otherwise)))
      return std::nullopt;
    Maybe path = first ? first : second;
    if (path && first && second) {
      path = second->joiner ? joinedBy(*second->joiner, path) : path;
      if (!path || first->decay != second->decay)
        return std::nullopt;
      path->mayWrap |= second->mayWrap;
      path->keepsNaN |= second->keepsNaN;
      path->dropsNaN |= second->dropsNaN;
    }
    if (path && (!first || !second || first->keeps || second->keeps))
      path->keeps = copy_.builder.apply(Op::Select, Scalar::I32,
                                        {condition, keepsOf(first), keepsOf(second)});
    return path;
  }

  /// The greater or the lesser of two floats. If either is NaN, `otherwise` is picked.
  Maybe followComparison(const Term &test, Use then, Use otherwise) {
    if (!isFloat(type_) || test.kind != Term::Kind::Apply || test.op < Op::Less ||
        test.op > Op::GreaterEqual || copy_.has(then) == copy_.has(otherwise))
      return std::nullopt;
    const bool picksFirst = test.uses[0] == then && test.uses[1] == otherwise;
    if (!picksFirst && (test.uses[0] != otherwise || test.uses[1] != then))
      return std::nullopt;
    const bool isLess = test.op == Op::Less || test.op == Op::LessEqual;
    Maybe path = joinedBy(isLess == picksFirst ? Op::Min : Op::Max,
                          pathTo(copy_.has(then) ? otherwise : then));
    if (path && copy_.has(then)) {
      path->keepsNaN = true;
    } else if (path) {
      path->dropsNaN = true;
      const Use isNumber = copy_.builder.apply(Op::Equal, copy_.of(otherwise), copy_.of(otherwise));
      path->keeps = path->keeps ? copy_.builder.apply(Op::And, *path->keeps, isNumber) : isNumber;
    }
    return path;
  }

  BlockCopy &copy_;
  const Dataflow &block_;
  int64_t scalar_;
  Scalar type_;
  int bits_;
  llvm::DenseMap<TermId, Path> paths_;
};

} // namespace

std::optional<RunningTotal> findRunningTotal(BlockCopy &copy, int64_t scalar, int bits) {
  return Follower(copy, scalar, bits).run();
}

} // namespace costream
