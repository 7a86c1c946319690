#include "transform/loops/Counted.h"

#include "transform/Dataflow.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

void visitPlaces(const ExprRef &expr, bool isWrite, AccessVisitor visit) {
  if (!expr->isPlace()) {
    for (const ExprRef &operand : expr->operands)
      visitPlaces(operand, /*isWrite=*/false, visit);
    return;
  }
  for (const Expr *part = expr.get(); !part->variable; part = part->operands[0].get())
    if (part->kind == Expr::Kind::Element)
      visitPlaces(part->operands[1], /*isWrite=*/false, visit);
  visit(expr, isWrite);
}

template <typename Code>
Variables findMentions(const Code &code) {
  Variables found;
  forEachExpr(code, [&](const ExprRef &expr) {
    if (expr->variable)
      found.insert(expr->variable);
  });
  return found;
}

template <typename Code>
Code replaceIn(const Code &code, const ExprRef &old, const ExprRef &value) {
  return rewrite(code, [&](const ExprRef &expr) { return isSame(*expr, *old) ? value : expr; });
}

} // namespace

VariableRef makeLocal(std::string name, Type type, Location location) {
  return std::make_shared<const Variable>(
      Variable{std::move(name), std::move(type), Variable::Storage::Local, location});
}

VariableRef makeIndex(const Variable &origin, int64_t count) {
  Variable index{origin.name, Scalar::I32, Variable::Storage::Local, origin.location,
                 Bytes(sizeof count)};
  Value::ofInteger(Scalar::I64, count).store(index.contents.data());
  return std::make_shared<const Variable>(std::move(index));
}

int64_t countOf(const Variable &variable) {
  if (variable.storage != Variable::Storage::Local || variable.contents.empty())
    return 0;
  return Value::load(Scalar::I64, variable.contents.data()).asInteger();
}

Stmt makeLoop(const VariableRef &index, Block body) {
  // `Ranges` keeps bounds by node, and the test sees values that the step does not.
  const ExprRef value = makeVariable(index);
  return {Loop{binary(Op::Less, makeVariable(index), countOf(*index)),
               std::move(body),
               {{Assign{value, binary(Op::Add, value, 1)}}}},
          index->location};
}

Block makeLoops(llvm::ArrayRef<VariableRef> indices, Block body) {
  for (const VariableRef &index : llvm::reverse(indices))
    body = {makeLoop(index, std::move(body))};
  return body;
}

VariableRef indexOf(const Stmt &stmt) {
  const auto *loop = std::get_if<Loop>(&stmt.node);
  const ExprRef target = loop && loop->step.size() == 1 ? targetOf(loop->step[0]) : nullptr;
  return target && target->variable && countOf(*target->variable) > 0 ? target->variable : nullptr;
}

Block declareIndices(Block code) {
  Block result;
  for (Stmt &stmt : code) {
    if (const VariableRef index = indexOf(stmt))
      result.push_back({Declare{index}, stmt.location});
    editBlocks(stmt, [](Block &inner) { inner = declareIndices(std::move(inner)); });
    result.push_back(std::move(stmt));
  }
  return result;
}

ExprRef integer(int64_t number, Scalar type) { return makeLiteral(Value::ofInteger(type, number)); }

ExprRef convert(const ExprRef &value, Scalar type) {
  return value->type == type ? value : makeApply(Op::Convert, type, {value});
}

ExprRef binary(Op op, const ExprRef &a, const ExprRef &b) {
  const Scalar type = a->type.scalar();
  return makeApply(op, typeOf(op, type), {a, convert(b, type)});
}

ExprRef both(const ExprRef &a, const ExprRef &b) {
  return makeApply(Op::Select, Scalar::I32, {a, b, integer(0)});
}

ExprRef define(Block &code, const VariableRef &variable, const ExprRef &value) {
  ExprRef place = makeVariable(variable);
  code.push_back({Declare{variable}});
  code.push_back({Assign{place, value}});
  return place;
}

Block copyByScalars(const ExprRef &to, const ExprRef &from) {
  const Type &type = to->type;
  if (type.isScalar())
    return {{Assign{to, from ? from : integer(0, type.scalar())}}};
  if (type.kind() == Type::Kind::Array) {
    const VariableRef index = makeIndex({.name = from ? "copying" : "zeroing"}, type.length());
    const ExprRef at = type.length() > 1 ? makeVariable(index) : integer(0);
    Block body = copyByScalars(makeElement(to, at), from ? makeElement(from, at) : nullptr);
    return type.length() > 1 ? Block{makeLoop(index, std::move(body))} : body;
  }
  Block code;
  for (int field = 0; field < std::ssize(type.fields()); ++field)
    llvm::append_range(
        code, copyByScalars(makeMember(to, field), from ? makeMember(from, field) : nullptr));
  return code;
}

void forEachAccess(const Stmt &stmt, AccessVisitor visit) {
  const ExprRef target = targetOf(stmt);
  // The target's node may also stand as a value, as in `x = x`.
  bool metTarget = false;
  forEachOperand(stmt, [&](const ExprRef &operand) {
    if (operand != target || std::exchange(metTarget, true))
      visitPlaces(operand, /*isWrite=*/false, visit);
  });
  if (target)
    visitPlaces(target, /*isWrite=*/true, visit);
}

void forEachAccess(const Block &code, AccessVisitor visit) {
  forEachStmt(code, [&](const Stmt &stmt) { forEachAccess(stmt, visit); });
}

Variables mentionedIn(const ExprRef &expr) { return findMentions(expr); }
Variables mentionedIn(const Block &code) { return findMentions(code); }

Variables writtenIn(const Block &code) {
  Variables found;
  forEachStmt(code, [&](const Stmt &stmt) {
    if (const ExprRef target = targetOf(stmt))
      found.insert(rootOf(*target));
  });
  return found;
}

Variables declaredIn(const Block &code) {
  Variables found;
  forEachStmt(code, [&](const Stmt &stmt) {
    if (const auto *declare = std::get_if<Declare>(&stmt.node))
      found.insert(declare->variable);
    else if (const VariableRef index = indexOf(stmt))
      found.insert(index);
  });
  return found;
}

Variables changedBy(const Block &code) {
  const Variables declared = declaredIn(code);
  Variables changed = writtenIn(code);
  changed.remove_if([&](const VariableRef &variable) { return declared.contains(variable); });
  return changed;
}

bool mentionsAny(const ExprRef &expr, const Variables &variables) {
  return (expr->variable && variables.contains(expr->variable)) ||
         llvm::any_of(expr->operands,
                      [&](const ExprRef &operand) { return mentionsAny(operand, variables); });
}

bool hasLoop(const Block &code) {
  bool found = false;
  forEachStmt(code, [&](const Stmt &stmt) { found |= std::holds_alternative<Loop>(stmt.node); });
  return found;
}

bool hasJump(const Block &code) {
  return llvm::any_of(code, [](const Stmt &stmt) {
    if (const auto *branch = std::get_if<If>(&stmt.node))
      return hasJump(branch->then) || hasJump(branch->otherwise);
    return std::holds_alternative<Break>(stmt.node) || std::holds_alternative<Continue>(stmt.node);
  });
}

int64_t sizeOf(const Block &code) {
  int64_t size = 0;
  forEachStmt(code, [&](const Stmt &) { ++size; });
  forEachExpr(code, [&](const ExprRef &) { ++size; });
  return size;
}

Block replace(const Block &code, const ExprRef &old, const ExprRef &value) {
  return replaceIn(code, old, value);
}

ExprRef replace(const ExprRef &expr, const ExprRef &old, const ExprRef &value) {
  return replaceIn(expr, old, value);
}

Block withFreshLocals(const Block &code) {
  Substitution fresh;
  for (const VariableRef &variable : declaredIn(code))
    fresh[variable.get()] = std::make_shared<const Variable>(*variable);
  return substitute(code, fresh);
}

} // namespace costream::loops
