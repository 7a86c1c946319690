#include "ir/Code.h"

#include <llvm/ADT/SmallVector.h>

namespace costream {
namespace {

ExprRef share(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

std::optional<Value> fold(Op op, Scalar type, const std::vector<ExprRef> &operands) {
  llvm::SmallVector<Value, 3> values;
  for (const ExprRef &operand : operands) {
    if (operand->kind != Expr::Kind::Literal)
      return std::nullopt;
    values.push_back(operand->value);
  }
  return apply(op, type, {values.data(), values.size()});
}

} // namespace

ExprRef makeLiteral(Value value, Location location) {
  return share(
      {.kind = Expr::Kind::Literal, .type = value.type, .location = location, .value = value});
}

ExprRef makeApply(Op op, Scalar type, std::vector<ExprRef> operands, Location location) {
  if (std::optional<Value> folded = fold(op, type, operands))
    return makeLiteral(*folded, location);
  return share({.kind = Expr::Kind::Apply,
                .type = type,
                .location = location,
                .operands = std::move(operands),
                .op = op});
}

ExprRef makeVariable(VariableRef variable, Location location) {
  Type type = variable->type;
  return share({.kind = Expr::Kind::Variable,
                .type = type,
                .location = location,
                .variable = std::move(variable)});
}

ExprRef makeElement(ExprRef array, ExprRef index, Location location) {
  Type type = array->type.element();
  return share({.kind = Expr::Kind::Element,
                .type = type,
                .location = location,
                .operands = {std::move(array), std::move(index)}});
}

ExprRef makeMember(ExprRef object, int field, Location location) {
  Type type = object->type.fields()[field].type;
  return share({.kind = Expr::Kind::Member,
                .type = type,
                .location = location,
                .operands = {std::move(object)},
                .field = field});
}

} // namespace costream
