#include "transform/Ranges.h"

#include "ir/Walk.h"
#include "transform/Effects.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <map>

namespace costream {
namespace {

/// What is known at one point of the code. A variable that is absent may hold anything.
struct Facts {
  bool isReachable = true;
  std::map<const Variable *, Interval> known;

  static Facts unreachable() { return {.isReachable = false}; }
  bool operator==(const Facts &) const = default;
};

struct Branches {
  Facts whenTrue;
  Facts whenFalse;
};

/// A loop takes about three passes to settle, so deeper nests start by forgetting what they write.
constexpr int deepestIteratedLoop = 5;

bool isInteger(const Type &type) { return type.isScalar() && !isFloat(type.scalar()); }

Facts join(Facts a, const Facts &b) {
  if (!a.isReachable)
    return b;
  if (!b.isReachable)
    return a;
  for (auto entry = a.known.begin(); entry != a.known.end();) {
    const auto other = b.known.find(entry->first);
    if (other == b.known.end()) {
      entry = a.known.erase(entry);
    } else {
      entry->second = hull(entry->second, other->second);
      ++entry;
    }
  }
  return a;
}

/// `next`, with each bound that has moved since `previous` sent to the end of its type.
Facts widen(const Facts &previous, Facts next) {
  for (auto &[variable, interval] : next.known) {
    const Interval &before = previous.known.at(variable);
    const Interval all = Interval::of(variable->type.scalar());
    interval = {interval.low < before.low ? all.low : before.low,
                interval.high > before.high ? all.high : before.high};
  }
  return next;
}

bool isApply(const Expr &expr, Op op) { return expr.kind == Expr::Kind::Apply && expr.op == op; }

/// How many statements of `block`, at any depth, assign `variable`.
int countAssignments(const Block &block, const VariableRef &variable) {
  int count = 0;
  forEachStmt(block, [&](const Stmt &stmt) {
    const ExprRef target = targetOf(stmt);
    count += static_cast<int>(target && target->variable == variable);
  });
  return count;
}

} // namespace

class Ranges::Analysis {
public:
  Analysis(Ranges &result, const Block &code) : result_(result), escaped_(effectsOf(code).escaped) {
    Facts facts;
    run(code, facts);
  }

private:
  /// Where control goes other than to the next statement.
  struct Exits {
    Facts breaks = Facts::unreachable();
    Facts continues = Facts::unreachable();
  };

  /// State is left out: a pointer that `init` kept could change it.
  const Variable *trackedVariable(const Expr &expr) const {
    const bool isTracked = expr.kind == Expr::Kind::Variable && isInteger(expr.type) &&
                           expr.variable->storage == Variable::Storage::Local &&
                           !escaped_.contains(expr.variable.get());
    return isTracked ? expr.variable.get() : nullptr;
  }

  Interval record(const Expr &expr, const Interval &interval) {
    Interval &seen = result_.intervals_.try_emplace(&expr, interval).first->second;
    seen = hull(seen, interval);
    return interval;
  }

  /// Visits all of `expr`. Anything but an integer gets bounds that prove nothing.
  Interval evaluate(const Expr &expr, const Facts &facts) {
    if (!facts.isReachable)
      return {};
    if (isApply(expr, Op::Select))
      return record(expr, evaluateSelection(expr, facts));
    llvm::SmallVector<Interval, 3> operands;
    for (const ExprRef &operand : expr.operands)
      operands.push_back(evaluate(*operand, facts));
    if (!isInteger(expr.type))
      return Interval::of(Scalar::F64);
    const Interval all = Interval::of(expr.type.scalar());
    const Interval exact =
        expr.kind == Expr::Kind::Apply
            ? exactBounds(expr.op, expr.type.scalar(), {operands.data(), operands.size()})
            : evaluateLeaf(expr, facts);
    if (exact.within(all))
      return record(expr, exact);
    result_.wrapping_.insert(&expr);
    return record(expr, all);
  }

  Interval evaluateSelection(const Expr &expr, const Facts &facts) {
    const Branches branches = split(*expr.operands[0], facts);
    const Interval a = evaluate(*expr.operands[1], branches.whenTrue);
    const Interval b = evaluate(*expr.operands[2], branches.whenFalse);
    if (!branches.whenTrue.isReachable)
      return b;
    return branches.whenFalse.isReachable ? hull(a, b) : a;
  }

  Interval evaluateLeaf(const Expr &expr, const Facts &facts) {
    if (expr.kind == Expr::Kind::Literal)
      return Interval::of(expr.value);
    if (const auto entry = facts.known.find(trackedVariable(expr)); entry != facts.known.end())
      return entry->second;
    const Expr *array = &expr;
    while (array->kind == Expr::Kind::Element)
      array = array->operands[0].get();
    if (array->variable && array->variable->storage == Variable::Storage::Constant)
      return rangeOfTable(*array->variable, expr.type.scalar());
    return Interval::of(expr.type.scalar());
  }

  Interval rangeOfTable(const Variable &table, Scalar type) {
    const auto [entry, isNew] = tables_.try_emplace(&table);
    for (size_t at = 0; isNew && at < table.contents.size(); at += sizeOf(type)) {
      const Interval value = Interval::of(Value::load(type, &table.contents[at]));
      entry->second = at == 0 ? value : hull(entry->second, value);
    }
    return entry->second;
  }

  /// Visits `condition`, and gives what each outcome implies.
  Branches split(const Expr &condition, const Facts &facts) {
    if (!facts.isReachable)
      return {facts, facts};
    if (isApply(condition, Op::Select)) { // Also `&&` and `||`.
      record(condition, Interval::of(condition.type.scalar()));
      const Branches first = split(*condition.operands[0], facts);
      Branches a = split(*condition.operands[1], first.whenTrue);
      const Branches b = split(*condition.operands[2], first.whenFalse);
      return {join(std::move(a.whenTrue), b.whenTrue), join(std::move(a.whenFalse), b.whenFalse)};
    }
    if (condition.kind == Expr::Kind::Apply && isComparison(condition.op) &&
        isInteger(condition.operands[0]->type))
      return splitComparison(condition, facts);
    const Interval value = evaluate(condition, facts);
    return {assume(facts, condition, satisfying(Op::NotEqual, value, {})),
            assume(facts, condition, satisfying(Op::Equal, value, {}))};
  }

  Branches splitComparison(const Expr &comparison, const Facts &facts) {
    record(comparison, {0, 1});
    const Expr &left = *comparison.operands[0];
    const Expr &right = *comparison.operands[1];
    if (comparison.op <= Op::NotEqual && right.kind == Expr::Kind::Literal &&
        right.value.isZero()) { // Also `!`.
      Branches branches = split(left, facts);
      if (comparison.op == Op::Equal)
        std::swap(branches.whenTrue, branches.whenFalse);
      return branches;
    }
    const Interval a = evaluate(left, facts);
    const Interval b = evaluate(right, facts);
    auto outcome = [&](Op op) {
      return assume(assume(facts, left, satisfying(op, a, b)), right,
                    satisfying(mirrored(op), b, a));
    };
    return {outcome(comparison.op), outcome(negated(comparison.op))};
  }

  Facts assume(Facts facts, const Expr &expr, const Interval &interval) const {
    if (interval.low > interval.high || !facts.isReachable)
      return Facts::unreachable();
    if (isApply(expr, Op::Convert) && isInteger(expr.operands[0]->type) && !result_.mayWrap(expr))
      return assume(std::move(facts), *expr.operands[0], interval);
    if (const Variable *variable = trackedVariable(expr))
      facts.known[variable] = interval;
    return facts;
  }

  void run(const Block &block, Facts &facts) {
    for (const Stmt &stmt : block)
      if (facts.isReachable)
        run(stmt, facts);
    for (const Stmt &stmt : block)
      if (const auto *declare = std::get_if<Declare>(&stmt.node))
        facts.known.erase(declare->variable.get());
  }

  void run(const Stmt &stmt, Facts &facts) {
    if (const auto *declare = std::get_if<Declare>(&stmt.node)) {
      if (isInteger(declare->variable->type))
        facts.known[declare->variable.get()] = {};
    } else if (const auto *assign = std::get_if<Assign>(&stmt.node)) {
      evaluate(*assign->target, facts);
      const Interval value = evaluate(*assign->value, facts);
      if (const Variable *variable = trackedVariable(*assign->target))
        facts.known[variable] = value;
    } else if (const auto *branch = std::get_if<If>(&stmt.node)) {
      Branches branches = split(*branch->condition, facts);
      run(branch->then, branches.whenTrue);
      run(branch->otherwise, branches.whenFalse);
      facts = join(std::move(branches.whenTrue), branches.whenFalse);
    } else if (const auto *loop = std::get_if<Loop>(&stmt.node)) {
      run(*loop, facts);
    } else {
      forEachOperand(stmt, [&](const ExprRef &operand) { evaluate(*operand, facts); });
      forgetTarget(stmt, facts);
      followJump(stmt, facts);
    }
  }

  static void forgetTarget(const Stmt &stmt, Facts &facts) {
    if (const ExprRef target = targetOf(stmt))
      facts.known.erase(target->variable.get());
  }

  void followJump(const Stmt &stmt, Facts &facts) {
    if (std::holds_alternative<Break>(stmt.node))
      exits_.breaks = join(std::move(exits_.breaks), facts);
    else if (std::holds_alternative<Continue>(stmt.node))
      exits_.continues = join(std::move(exits_.continues), facts);
    else if (!std::holds_alternative<Return>(stmt.node))
      return;
    facts = Facts::unreachable();
  }

  void run(const Loop &loop, Facts &facts) {
    Exits outer = std::exchange(exits_, {});
    if (++depth_ > deepestIteratedLoop)
      for (const Block *block : {&loop.body, &loop.step})
        forEachStmt(*block, [&](const Stmt &stmt) { forgetTarget(stmt, facts); });
    for (;;) {
      Branches branches = split(*loop.condition, facts);
      Facts end = std::move(branches.whenTrue);
      run(loop.body, end);
      end = join(std::move(end), exits_.continues);
      run(loop.step, end);
      Facts head = widen(facts, join(facts, end));
      if (head == facts) {
        facts = join(std::move(branches.whenFalse), exits_.breaks);
        break;
      }
      facts = std::move(head);
    }
    result_.trips_[&loop] = countTrips(loop);
    --depth_;
    exits_ = std::move(outer);
  }

  std::optional<int64_t> countTrips(const Loop &loop) const {
    for (const Stmt &stmt : loop.step) {
      const auto *assign = std::get_if<Assign>(&stmt.node);
      if (!assign || !trackedVariable(*assign->target))
        continue;
      const VariableRef &counter = assign->target->variable;
      const Expr &next = *assign->value;
      if (next.kind != Expr::Kind::Apply || next.operands.size() != 2 ||
          next.operands[0]->variable != counter || result_.mayWrap(next) ||
          countAssignments(loop.body, counter) + countAssignments(loop.step, counter) != 1)
        continue;
      if (const std::optional<int64_t> trips =
              countSteps(next.op, result_.of(*next.operands[0]), result_.of(*next.operands[1])))
        return trips;
    }
    return std::nullopt;
  }

  /// How often `counter = counter op stride` can run while the counter stays in `values`.
  static std::optional<int64_t> countSteps(Op op, const Interval &values, const Interval &stride) {
    // A wider range is only the range of the counter's type.
    constexpr int64_t widest = int64_t{1} << 30;
    if (values.high - values.low > widest || stride.low < 1)
      return std::nullopt;
    const auto span = static_cast<uint64_t>(values.high - values.low);
    if (op == Op::Add || op == Op::Subtract)
      return span / stride.low + 1;
    const bool scales = op == Op::ShiftLeft || op == Op::ShiftRight
                            ? stride.high < 32
                            : (op == Op::Multiply || op == Op::Divide) && stride.low > 1;
    if (scales && values.low > 0)
      return std::bit_width(span) + 1;
    return std::nullopt;
  }

  Ranges &result_;
  llvm::SetVector<const Variable *> escaped_;
  std::unordered_map<const Variable *, Interval> tables_;
  Exits exits_;
  int depth_ = 0;
};

Ranges::Ranges(const Block &code) { const Analysis analysis(*this, code); }

Interval Ranges::of(const Expr &expr) const {
  if (expr.kind == Expr::Kind::Literal)
    return Interval::of(expr.value);
  const auto entry = intervals_.find(&expr);
  return entry == intervals_.end() ? Interval::of(expr.type.scalar()) : entry->second;
}

bool Ranges::mayWrap(const Expr &expr) const {
  return wrapping_.contains(&expr) || !intervals_.contains(&expr);
}

bool Ranges::mayFault(const Expr &expr) const {
  if (expr.kind == Expr::Kind::Element)
    return !of(*expr.operands[1]).within({0, expr.operands[0]->type.length() - 1});
  return expr.kind == Expr::Kind::Apply && canFault(expr.op, expr.type.scalar()) &&
         of(*expr.operands[1]).contains(0);
}

std::optional<int64_t> Ranges::tripsOf(const Loop &loop) const {
  const auto entry = trips_.find(&loop);
  return entry == trips_.end() ? 0 : entry->second;
}

} // namespace costream
