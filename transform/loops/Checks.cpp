#include "transform/loops/Checks.h"

#include "transform/loops/Affine.h"
#include "transform/loops/Inspector.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

/// Forms that are known not to be negative.
using Guards = std::vector<Affine>;

bool isLiteral(const Expr &expr, bool truth) {
  return expr.kind == Expr::Kind::Literal && expr.value.isZero() != truth;
}

void assumeComparison(Guards &guards, Op op, const Affine &excess) {
  const Interval bounds = excess.bounds();
  if (op == Op::NotEqual && (bounds.low == 0 || bounds.high == 0))
    op = bounds.low == 0 ? Op::Greater : Op::Less;
  if (op == Op::Greater || op == Op::GreaterEqual || op == Op::Equal)
    guards.push_back(Affine{op == Op::Greater ? -1 : 0}.plus(excess));
  if (op == Op::Less || op == Op::LessEqual || op == Op::Equal)
    guards.push_back(Affine{op == Op::Less ? -1 : 0}.plus(excess, -1));
}

Guards assuming(Guards guards, const Expr &condition, bool truth) {
  const std::vector<ExprRef> &operands = condition.operands;
  if (isApply(condition, Op::Select)) { // `&&` and `||`.
    for (const int arm : {1, 2})
      if (isLiteral(*operands[3 - arm], !truth))
        return assuming(assuming(std::move(guards), *operands[0], arm == 1), *operands[arm], truth);
  } else if (condition.kind == Expr::Kind::Apply && isComparison(condition.op)) {
    const Op op = truth ? condition.op : negated(condition.op);
    const std::optional<Affine> left = affineOf(operands[0]);
    const std::optional<Affine> right = affineOf(operands[1]);
    if (left && right)
      assumeComparison(guards, op, left->plus(*right, -1));
    else if (op <= Op::NotEqual && isLiteral(*operands[1], false))
      return assuming(std::move(guards), *operands[0], op == Op::NotEqual);
  }
  return guards;
}

/// Taking a multiple of a guard away leaves a form that is no greater, and may have better bounds.
bool isNeverNegative(Affine form, const Guards &guards) {
  for (const Affine &guard : guards)
    for (const Affine::Term &term : guard.terms)
      if (const int64_t multiple = form.factorOf(*term.atom) / term.factor; multiple > 0)
        if (Affine less = form.plus(guard, -multiple); less.bounds().low > form.bounds().low)
          form = std::move(less);
  return form.bounds().low >= 0;
}

/// Finds the checks that neither intervals nor the conditions around them prove.
class Prover {
public:
  explicit Prover(const Block &counted) : code_(declareIndices(counted)), ranges_(code_) {
    visit(code_, {});
  }

  Checks::Sites unproved;

private:
  void visit(const Block &code, const Guards &guards) {
    for (const Stmt &stmt : code) {
      forEachOperand(stmt, [&](const ExprRef &operand) { visit(*operand, guards); });
      if (const auto *branch = std::get_if<If>(&stmt.node)) {
        visit(branch->then, assuming(guards, *branch->condition, true));
        visit(branch->otherwise, assuming(guards, *branch->condition, false));
      } else {
        forEachBlock(stmt, [&](const Block &inner) { visit(inner, guards); });
      }
    }
  }

  void visit(const Expr &expr, const Guards &guards) {
    for (size_t at = 0; at < expr.operands.size(); ++at)
      if (at > 0 && isApply(expr, Op::Select))
        visit(*expr.operands[at], assuming(guards, *expr.operands[0], at == 1));
      else
        visit(*expr.operands[at], guards);
    const std::optional<Checks::Site> site = Checks::siteOf(expr);
    if (!site || !ranges_.mayFault(expr))
      return;
    const std::optional<Affine> index =
        expr.kind == Expr::Kind::Element ? affineOf(expr.operands[1]) : std::nullopt;
    if (!index || !isNeverNegative(*index, guards) ||
        !isNeverNegative(Affine{expr.operands[0]->type.length() - 1}.plus(*index, -1), guards))
      unproved.insert(*site);
  }

  Block code_;
  Ranges ranges_;
};

} // namespace

std::optional<Checks::Site> Checks::siteOf(const Expr &expr) {
  if (expr.kind == Expr::Kind::Element)
    return Site{expr.location.id, expr.operands[0]->type.size()};
  if (expr.kind == Expr::Kind::Apply && canFault(expr.op, expr.type.scalar()))
    return Site{expr.location.id, 0};
  return std::nullopt;
}

Checks::Checks(const Block &code) {
  const Ranges ranges(code);
  forEachExpr(code, [&](const ExprRef &expr) {
    if (const std::optional<Site> site = siteOf(*expr); site && ranges.mayFault(*expr))
      sites_.insert(*site);
  });
}

void Checks::narrow(const Block &counted, Inspector &inspector) {
  const Prover prover(counted);
  std::erase_if(sites_, [&](const Site &site) { return !prover.unproved.contains(site); });
  sites_ = inspector.findFailing(counted, sites_);
}

bool Checks::isChecked(const Expr &expr) const {
  const std::optional<Site> site = siteOf(expr);
  return site && sites_.contains(*site);
}

bool Checks::mayFault(const ExprRef &expr) const {
  return isChecked(*expr) ||
         llvm::any_of(expr->operands, [&](const ExprRef &operand) { return mayFault(operand); });
}

Checks::Sites Checks::in(const Block &code) const {
  Sites found;
  forEachExpr(code, [&](const ExprRef &expr) {
    if (const std::optional<Site> site = siteOf(*expr); site && sites_.contains(*site))
      found.insert(*site);
  });
  return found;
}

} // namespace costream::loops
