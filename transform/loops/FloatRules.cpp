#include "transform/loops/FloatRules.h"

#include "transform/Contract.h"
#include "transform/ParallelForm.h"

namespace costream::loops {
namespace {

bool truncates(const Expr &expr) {
  return isApply(expr, Op::Convert) && isInteger(expr.type) && !isInteger(expr.operands[0]->type);
}

/// A `double` as the `float` that it equals, or null.
ExprRef asFloat(const ExprRef &expr) {
  if (expr->type != Scalar::F64)
    return nullptr;
  if (isApply(*expr, Op::Convert) && expr->operands[0]->type == Scalar::F32)
    return expr->operands[0];
  if (expr->kind != Expr::Kind::Literal)
    return nullptr;
  const ExprRef narrow = convert(expr, Scalar::F32);
  return narrow->value.asReal() == expr->value.asReal() ? narrow : nullptr;
}

/// A double has over twice a float's digits, so one operation that is rounded twice is still right.
ExprRef withoutDoubles(const ExprRef &expr) {
  const bool narrows = isApply(*expr, Op::Convert) && expr->type == Scalar::F32;
  const Expr &wide = narrows ? *expr->operands[0] : *expr;
  if (wide.kind != Expr::Kind::Apply ||
      !(narrows ? wide.op >= Op::Add && wide.op <= Op::Divide : isComparison(wide.op)))
    return expr;
  const ExprRef a = asFloat(wide.operands[0]);
  const ExprRef b = asFloat(wide.operands[1]);
  return a && b ? binary(wide.op, a, b) : expr;
}

ExprRef contractAll(const ExprRef &expr) {
  if (expr->kind != Expr::Kind::Apply || truncates(*expr))
    return expr;
  std::vector<ExprRef> operands;
  for (const ExprRef &operand : expr->operands)
    operands.push_back(contractAll(operand));
  return contractSum(makeApply(expr->op, expr->type.scalar(), std::move(operands), expr->location),
                     [](const ExprRef &) { return true; });
}

} // namespace

FloatRules::FloatRules(const Block &work, const Settings &settings) : settings_(settings) {
  auto markOperands = [&](const ExprRef &expr) {
    for (const VariableRef &variable : mentionedIn(expr))
      exact_.emplace(variable->name, variable->location.id);
  };
  forEachExpr(work, [&](const ExprRef &expr) {
    if (truncates(*expr))
      markOperands(expr);
  });
  for (size_t before = 0; std::exchange(before, exact_.size()) != exact_.size();)
    forEachStmt(work, [&](const Stmt &stmt) {
      if (const auto *assign = std::get_if<Assign>(&stmt.node))
        if (!isInteger(assign->target->type) && isExact(*rootOf(*assign->target)))
          markOperands(assign->value);
    });
}

bool FloatRules::isExact(const Variable &variable) const {
  return exact_.contains({variable.name, variable.location.id});
}

const char *FloatRules::forbidsRegrouping(const Variable &variable, Op op) const {
  if (settings_.strictFloats)
    return "--fp=strict keeps its updates in order";
  if (op == Op::Multiply)
    return "a part of its product might overflow";
  return op == Op::Add && isExact(variable) ? "its rounding shows in an integer" : nullptr;
}

Block FloatRules::simplify(Block work) const {
  work = rewrite(work, withoutDoubles);
  if (mayRegroup(settings_, "contraction"))
    editStmts(work, [&](Stmt &stmt) {
      if (auto *assign = std::get_if<Assign>(&stmt.node);
          assign && !isExact(*rootOf(*assign->target)))
        assign->value = contractAll(assign->value);
    });
  return work;
}

} // namespace costream::loops
