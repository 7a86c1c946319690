// Visits and rebuilds code. No walk enters the body of a called function.
#pragma once

#include "ir/Code.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <unordered_map>

namespace costream {

using StmtVisitor = llvm::function_ref<void(const Stmt &)>;
using ExprVisitor = llvm::function_ref<void(const ExprRef &)>;
using ExprRewriter = llvm::function_ref<ExprRef(const ExprRef &)>;

/// The blocks directly inside `stmt`.
void forEachBlock(const Stmt &stmt, llvm::function_ref<void(const Block &)> visit);
/// The same, to change in place.
void editBlocks(Stmt &stmt, llvm::function_ref<void(Block &)> edit);
/// The whole expressions that `stmt` itself holds, its target included.
void forEachOperand(const Stmt &stmt, ExprVisitor visit);

/// Every statement at any depth, each before those inside it.
void forEachStmt(const Block &block, StmtVisitor visit);
/// Likewise, to change in place.
void editStmts(Block &block, llvm::function_ref<void(Stmt &)> edit);
/// Every expression at any depth, each after its operands.
void forEachExpr(const ExprRef &expr, ExprVisitor visit);
void forEachExpr(const Block &block, ExprVisitor visit);

/// Where the last `Return` at any depth is, if there is one.
std::optional<Location> findReturn(const Block &block);
/// The place that an `Assign`, a `Call` or a `Random` stores to, or null.
ExprRef targetOf(const Stmt &stmt);
/// The variable that `place` is part of, or null if it is reached through a pointer.
VariableRef rootOf(const Expr &place);
/// Whether two expressions differ only in where they were written.
bool isSame(const Expr &a, const Expr &b);

/// Rebuilds from the leaves up. `replace` sees each expression with its operands already replaced,
/// and returns it or another of the same type; a place that is used as one must stay a place.
/// Operations whose operands have become literals are folded, and unchanged nodes stay shared.
ExprRef rewrite(const ExprRef &expr, ExprRewriter replace);
Block rewrite(const Block &block, ExprRewriter replace);

/// Puts variables in the place of others of the same type, in declarations too.
using Substitution = std::unordered_map<const Variable *, VariableRef>;
Block substitute(const Block &block, const Substitution &substitution);

} // namespace costream
