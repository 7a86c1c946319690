// Counted loops, the form in which everything in this folder sees and builds code.
//
// A counted loop runs an *index* from 0 up to a constant, and holds no jump. Its index has no
// `Declare` until `declareIndices`, so the loop is one statement that can move on its own.
#pragma once

#include "ir/Walk.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SetVector.h>

#include <unordered_set>

namespace costream::loops {

using Variables =
    llvm::SetVector<VariableRef, std::vector<VariableRef>, std::unordered_set<VariableRef>>;

VariableRef makeLocal(std::string name, Type type, Location location = {});
/// An `int` with the name and the place of `origin`. It keeps `count` in its `contents`.
VariableRef makeIndex(const Variable &origin, int64_t count);
/// Zero unless `variable` is an index.
int64_t countOf(const Variable &variable);

Stmt makeLoop(const VariableRef &index, Block body);
/// The loops of `indices`, outermost first, around `body`.
Block makeLoops(llvm::ArrayRef<VariableRef> indices, Block body);
/// Null unless `stmt` is a counted loop.
VariableRef indexOf(const Stmt &stmt);
inline const Block &bodyOf(const Stmt &loop) { return std::get<Loop>(loop.node).body; }
/// Code that `Ranges`, the evaluator and the printers can take.
Block declareIndices(Block code);

ExprRef integer(int64_t number, Scalar type = Scalar::I32);
ExprRef convert(const ExprRef &value, Scalar type);
/// `b` is converted to the type of `a`.
ExprRef binary(Op op, const ExprRef &a, const ExprRef &b);
inline ExprRef binary(Op op, const ExprRef &a, int64_t b) { return binary(op, a, integer(b)); }
/// `a && b`.
ExprRef both(const ExprRef &a, const ExprRef &b);
inline bool isApply(const Expr &expr, Op op) {
  return expr.kind == Expr::Kind::Apply && expr.op == op;
}
inline bool isInteger(const Type &type) { return type.isScalar() && !isFloat(type.scalar()); }
/// Declares `variable` at the end of `code`, and gives it `value`.
ExprRef define(Block &code, const VariableRef &variable, const ExprRef &value);

/// `to = from` as counted loops over its scalars. A null `from` stands for zero.
Block copyByScalars(const ExprRef &to, const ExprRef &from);

using AccessVisitor = llvm::function_ref<void(const ExprRef &place, bool isWrite)>;
/// The whole places that `stmt` itself reads and then writes, those in indices included.
void forEachAccess(const Stmt &stmt, AccessVisitor visit);
void forEachAccess(const Block &code, AccessVisitor visit);

Variables mentionedIn(const ExprRef &expr);
Variables mentionedIn(const Block &code);
Variables writtenIn(const Block &code);
/// The indices of counted loops count as declared.
Variables declaredIn(const Block &code);
/// What `code` writes but does not declare.
Variables changedBy(const Block &code);
bool mentionsAny(const ExprRef &expr, const Variables &variables);

bool hasLoop(const Block &code);
/// Whether `code` can break or continue the loop around it.
bool hasJump(const Block &code);
/// In statements and expressions.
int64_t sizeOf(const Block &code);
using costream::sizeOf;

/// `code` with `value` in the place of each expression that is the same as `old`.
Block replace(const Block &code, const ExprRef &old, const ExprRef &value);
ExprRef replace(const ExprRef &expr, const ExprRef &old, const ExprRef &value);
/// A copy of `code` that can stand beside it: what it declares is new.
Block withFreshLocals(const Block &code);

} // namespace costream::loops
