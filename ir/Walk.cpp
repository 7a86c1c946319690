#include "ir/Walk.h"

#include <algorithm>

namespace costream {
namespace {

/// `S` is `Stmt` or `const Stmt`, so that reading and rebuilding share one list of the parts.
template <typename S, typename Visit>
void visitBlocks(S &stmt, Visit visit) {
  if (auto *branch = std::get_if<If>(&stmt.node)) {
    visit(branch->then);
    visit(branch->otherwise);
  } else if (auto *loop = std::get_if<Loop>(&stmt.node)) {
    visit(loop->body);
    visit(loop->step);
  }
}

template <typename S, typename Visit>
void visitOperands(S &stmt, Visit visit) {
  if (auto *assign = std::get_if<Assign>(&stmt.node)) {
    visit(assign->target);
    visit(assign->value);
  } else if (auto *branch = std::get_if<If>(&stmt.node)) {
    visit(branch->condition);
  } else if (auto *loop = std::get_if<Loop>(&stmt.node)) {
    visit(loop->condition);
  } else if (auto *leave = std::get_if<Return>(&stmt.node)) {
    if (leave->value)
      visit(leave->value);
  } else if (auto *call = std::get_if<Call>(&stmt.node)) {
    for (auto &argument : call->arguments)
      visit(argument);
    if (call->result)
      visit(call->result);
  } else if (auto *random = std::get_if<Random>(&stmt.node)) {
    visit(random->result);
  } else if (auto *print = std::get_if<Print>(&stmt.node)) {
    for (auto &item : print->items)
      if (auto *expr = std::get_if<ExprRef>(&item))
        visit(*expr);
  }
}

} // namespace

void forEachBlock(const Stmt &stmt, llvm::function_ref<void(const Block &)> visit) {
  visitBlocks(stmt, visit);
}

void editBlocks(Stmt &stmt, llvm::function_ref<void(Block &)> edit) { visitBlocks(stmt, edit); }

void forEachOperand(const Stmt &stmt, ExprVisitor visit) { visitOperands(stmt, visit); }

void forEachStmt(const Block &block, StmtVisitor visit) {
  for (const Stmt &stmt : block) {
    visit(stmt);
    visitBlocks(stmt, [&](const Block &inner) { forEachStmt(inner, visit); });
  }
}

void editStmts(Block &block, llvm::function_ref<void(Stmt &)> edit) {
  for (Stmt &stmt : block) {
    edit(stmt);
    visitBlocks(stmt, [&](Block &inner) { editStmts(inner, edit); });
  }
}

void forEachExpr(const ExprRef &expr, ExprVisitor visit) {
  for (const ExprRef &operand : expr->operands)
    forEachExpr(operand, visit);
  visit(expr);
}

void forEachExpr(const Block &block, ExprVisitor visit) {
  forEachStmt(block, [&](const Stmt &stmt) {
    visitOperands(stmt, [&](const ExprRef &expr) { forEachExpr(expr, visit); });
  });
}

std::optional<Location> findReturn(const Block &block) {
  std::optional<Location> found;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (std::holds_alternative<Return>(stmt.node))
      found = stmt.location;
  });
  return found;
}

ExprRef targetOf(const Stmt &stmt) {
  if (const auto *assign = std::get_if<Assign>(&stmt.node))
    return assign->target;
  if (const auto *call = std::get_if<Call>(&stmt.node))
    return call->result;
  if (const auto *random = std::get_if<Random>(&stmt.node))
    return random->result;
  return nullptr;
}

VariableRef rootOf(const Expr &place) {
  const Expr *outer = &place;
  while (outer->kind == Expr::Kind::Element || outer->kind == Expr::Kind::Member)
    outer = outer->operands[0].get();
  return outer->variable;
}

bool isSame(const Expr &a, const Expr &b) {
  return a.kind == b.kind && a.type == b.type && a.value == b.value && a.op == b.op &&
         a.variable == b.variable && a.field == b.field &&
         std::equal(a.operands.begin(), a.operands.end(), b.operands.begin(), b.operands.end(),
                    [](const ExprRef &x, const ExprRef &y) { return isSame(*x, *y); });
}

ExprRef rewrite(const ExprRef &expr, ExprRewriter replace) {
  std::vector<ExprRef> operands;
  operands.reserve(expr->operands.size());
  for (const ExprRef &operand : expr->operands)
    operands.push_back(rewrite(operand, replace));
  if (operands == expr->operands)
    return replace(expr);
  if (expr->kind == Expr::Kind::Apply)
    return replace(makeApply(expr->op, expr->type.scalar(), std::move(operands), expr->location));
  auto rebuilt = std::make_shared<Expr>(*expr);
  rebuilt->operands = std::move(operands);
  return replace(std::move(rebuilt));
}

Block rewrite(const Block &block, ExprRewriter replace) {
  Block result = block;
  editStmts(result, [&](Stmt &stmt) {
    visitOperands(stmt, [&](ExprRef &expr) { expr = rewrite(expr, replace); });
  });
  return result;
}

Block substitute(const Block &block, const Substitution &substitution) {
  Block result = rewrite(block, [&](const ExprRef &expr) {
    auto found = substitution.find(expr->variable.get());
    return found == substitution.end() ? expr : makeVariable(found->second, expr->location);
  });
  editStmts(result, [&](Stmt &stmt) {
    if (auto *declare = std::get_if<Declare>(&stmt.node))
      if (auto found = substitution.find(declare->variable.get()); found != substitution.end())
        declare->variable = found->second;
  });
  return result;
}

} // namespace costream
