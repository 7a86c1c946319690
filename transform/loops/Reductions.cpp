#include "transform/loops/Reductions.h"

#include "transform/Interval.h"
#include "transform/loops/Reorder.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace costream::loops {
namespace {

/// The `op` of a value that is the accumulator itself.
constexpr Op unchanged = Op::Convert;

bool holdsAll(Scalar wide, Scalar narrow) {
  if (isFloat(wide) || isFloat(narrow))
    return isFloat(wide) && isFloat(narrow) && sizeOf(wide) >= sizeOf(narrow);
  return Interval::of(narrow).within(Interval::of(wide));
}

/// Without the conversions that keep the value.
const ExprRef &bare(const ExprRef &expr) {
  return isApply(*expr, Op::Convert) &&
                 holdsAll(expr->type.scalar(), expr->operands[0]->type.scalar())
             ? bare(expr->operands[0])
             : expr;
}

/// Finds the operation by which a value is computed from one place.
class Matcher {
public:
  explicit Matcher(const ExprRef &place) : place_(place), type_(place->type.scalar()) {
    root_.insert(rootOf(*place));
  }

  std::optional<Op> match(const ExprRef &value) const {
    if (isSame(*value, *place_))
      return unchanged;
    if (value->kind != Expr::Kind::Apply || isFloat(value->type.scalar()) != isFloat(type_) ||
        value->type.size() < place_->type.size())
      return std::nullopt;
    const std::vector<ExprRef> &operands = value->operands;
    switch (value->op) {
    case Op::Convert: return match(operands[0]);
    case Op::Select: return matchChoice(operands[0], operands[1], operands[2]);
    case Op::Subtract: return through(Op::Add, operands, 0);
    case Op::Fma: return through(Op::Add, operands, 2);
    case Op::Add:
    case Op::Multiply:
    case Op::And:
    case Op::Or:
    case Op::Xor: return through(value->op, operands, isFree(operands[0]) ? 1 : 0);
    case Op::Min:
    case Op::Max: return matchExtreme(value->op, operands);
    default: return std::nullopt;
    }
  }

  std::optional<Op> matchChoice(const ExprRef &condition, const ExprRef &then,
                                const ExprRef &otherwise) const {
    if (isFree(condition))
      return agree(match(then), match(otherwise));
    if (condition->kind != Expr::Kind::Apply || condition->op < Op::Less ||
        condition->op > Op::GreaterEqual)
      return std::nullopt;
    const bool isSelfFirst = isSelf(condition->operands[0]);
    const ExprRef &rival = condition->operands[isSelfFirst ? 1 : 0];
    const bool takesRival = isSelf(otherwise);
    if (!isSelf(condition->operands[isSelfFirst ? 0 : 1]) || !isRival(rival) ||
        !isSelf(takesRival ? otherwise : then) ||
        !isSame(*bare(takesRival ? then : otherwise), *bare(rival)))
      return std::nullopt;
    const bool asksIfLess = (condition->op <= Op::LessEqual) != isSelfFirst;
    if (!isFloat(type_))
      return asksIfLess == takesRival ? Op::Min : Op::Max;
    // The other way round, a NaN would replace all that came before it.
    return takesRival ? std::optional(asksIfLess ? Op::Less : Op::Greater) : std::nullopt;
  }

  bool isFree(const ExprRef &expr) const { return !mentionsAny(expr, root_); }

private:
  static std::optional<Op> agree(std::optional<Op> a, std::optional<Op> b) {
    if (a == unchanged || b == unchanged)
      return a == unchanged ? b : a;
    return a == b ? a : std::nullopt;
  }

  std::optional<Op> through(Op op, const std::vector<ExprRef> &operands, size_t carrier) const {
    for (size_t at = 0; at < operands.size(); ++at)
      if (at != carrier && !isFree(operands[at]))
        return std::nullopt;
    return agree(op, match(operands[carrier]));
  }

  std::optional<Op> matchExtreme(Op op, const std::vector<ExprRef> &operands) const {
    const size_t carrier = isFree(operands[0]) ? 1 : 0;
    const ExprRef &inner = operands[carrier];
    const bool isChained = isApply(*inner, op) && match(inner) == op;
    return (isSelf(inner) || isChained) && isRival(operands[1 - carrier]) ? std::optional(op)
                                                                          : std::nullopt;
  }

  bool isSelf(const ExprRef &expr) const { return isSame(*bare(expr), *place_); }
  bool isRival(const ExprRef &expr) const {
    return isFree(expr) && holdsAll(type_, bare(expr)->type.scalar());
  }

  const ExprRef &place_;
  Scalar type_;
  Variables root_;
};

std::optional<Update> matchUpdate(const Stmt &stmt, const VariableRef &variable) {
  const auto *branch = std::get_if<If>(&stmt.node);
  const bool isChoice = branch && branch->then.size() == 1 && branch->otherwise.empty();
  const auto *assign = std::get_if<Assign>(isChoice ? &branch->then[0].node : &stmt.node);
  if (!assign || rootOf(*assign->target) != variable || !assign->target->type.isScalar())
    return std::nullopt;
  const ExprRef &place = assign->target;
  int mentions = 0;
  forEachExpr(place, [&](const ExprRef &part) { mentions += part->variable == variable; });
  const Matcher matcher(place);
  const std::optional<Op> op = isChoice
                                   ? matcher.matchChoice(branch->condition, assign->value, place)
                                   : matcher.match(assign->value);
  return mentions == 1 && op && op != unchanged ? std::optional(Update{place, *op}) : std::nullopt;
}

bool collectUpdates(const Block &code, const VariableRef &variable, std::vector<Update> &updates) {
  bool isPure = true;
  for (const Stmt &stmt : code) {
    if (const std::optional<Update> update = matchUpdate(stmt, variable)) {
      if (llvm::none_of(updates, [&](const Update &known) {
            return known.op == update->op && isSame(*known.place, *update->place);
          }))
        updates.push_back(*update);
      continue;
    }
    forEachAccess(stmt, [&](const ExprRef &place, bool) { isPure &= rootOf(*place) != variable; });
    forEachBlock(stmt, [&](const Block &inner) {
      isPure = isPure && collectUpdates(inner, variable, updates);
    });
  }
  return isPure;
}

ExprRef promoted(const ExprRef &value) {
  return value->type.size() < 4 ? convert(value, Scalar::I32) : value;
}

ExprRef identityOf(Op op, Scalar type) {
  if (isFloat(type)) {
    const double extreme = op == Op::Less ? HUGE_VAL : op == Op::Greater ? -HUGE_VAL : NAN;
    return makeLiteral(Value::ofReal(type, op == Op::Add ? -0.0 : extreme));
  }
  switch (op) {
  case Op::Multiply: return integer(1, type);
  case Op::And: return integer(-1, type);
  case Op::Min: return integer(static_cast<int64_t>(Interval::of(type).high), type);
  case Op::Max: return integer(static_cast<int64_t>(Interval::of(type).low), type);
  default: return integer(0, type);
  }
}

/// Whether a partial result has moved from the identity of `op`.
ExprRef hasChanged(Op op, const ExprRef &part) {
  const ExprRef identity = identityOf(op, part->type.scalar());
  if (std::isnan(identity->value.asReal()))
    return binary(Op::Equal, part, part);
  return binary(Op::NotEqual, promoted(part), identity);
}

Stmt combine(const Update &update, const ExprRef &part) {
  const ExprRef &place = update.place;
  const Scalar type = place->type.scalar();
  if (isComparison(update.op))
    return {
        Assign{place, makeApply(Op::Select, type, {binary(update.op, part, place), part, place})}};
  return {Assign{place, convert(binary(update.op, promoted(place), part), type)}};
}

} // namespace

std::optional<std::vector<Update>> findUpdates(const Block &code, const VariableRef &variable) {
  std::vector<Update> updates;
  return collectUpdates(code, variable, updates) ? std::optional(std::move(updates)) : std::nullopt;
}

SplitLoop splitReduction(const Stmt &loop, const std::vector<Update> &accumulators, int64_t parts) {
  const VariableRef index = indexOf(loop);
  const VariableRef part = makeIndex(*index, parts);
  const VariableRef combined = makeIndex(*index, parts);
  SplitLoop split;
  Block iteration = bodyOf(loop);
  Block body;
  Block stores;
  Block combination;
  for (const Update &update : accumulators) {
    const Variable &root = *rootOf(*update.place);
    const Scalar type = update.place->type.scalar();
    const VariableRef partials = makeLocal(root.name, Type::arrayOf(type, parts), root.location);
    const ExprRef own =
        define(body, makeLocal(root.name, type, root.location), identityOf(update.op, type));
    iteration = replace(iteration, update.place, own);
    split.code.push_back({Declare{partials}});
    stores.push_back({Assign{makeElement(makeVariable(partials), makeVariable(part)), own}});
    const ExprRef result = makeElement(makeVariable(partials), makeVariable(combined));
    // A branch may be all that keeps the place inside its array, or apart from other work-items'.
    const bool isSure = update.place->variable || alwaysStores(bodyOf(loop), *update.place);
    combination.push_back(isSure
                              ? combine(update, result)
                              : Stmt{If{hasChanged(update.op, result), {combine(update, result)}}});
  }

  auto inRound = [&](const ExprRef &round) {
    const ExprRef at = binary(Op::Add, binary(Op::Multiply, round, parts), makeVariable(part));
    return withFreshLocals(replace(iteration, makeVariable(index), at));
  };
  const int64_t rounds = countOf(*index) / parts;
  if (rounds == 1) {
    llvm::append_range(body, inRound(integer(0)));
  } else {
    split.inner = makeIndex(*index, rounds);
    body.push_back(makeLoop(split.inner, inRound(makeVariable(split.inner))));
  }
  if (const int64_t rest = countOf(*index) % parts)
    body.push_back({If{binary(Op::Less, makeVariable(part), rest), inRound(integer(rounds))}});
  llvm::append_range(body, stores);
  split.code.push_back(makeLoop(part, std::move(body)));
  split.code.push_back(makeLoop(combined, std::move(combination)));
  return split;
}

const Function &atomicAdd() {
  static const Function function{.name = "atomic_add"};
  return function;
}

bool suitsAtomicAdd(const Update &update) {
  return update.op == Op::Add && isInteger(update.place->type) && update.place->type.size() == 4;
}

Block makeAtomic(Block code, const Variables &variables) {
  editStmts(code, [&](Stmt &stmt) {
    const auto *assign = std::get_if<Assign>(&stmt.node);
    if (!assign || !variables.contains(rootOf(*assign->target)))
      return;
    const ExprRef place = assign->target;
    const ExprRef amount = replace(assign->value, place, integer(0, place->type.scalar()));
    stmt.node = Call{&atomicAdd(), {amount}, place};
  });
  return code;
}

} // namespace costream::loops
