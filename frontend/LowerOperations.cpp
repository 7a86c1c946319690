// C's conversions, and its operators on numbers and pointers.
#include "frontend/Lowering.h"

namespace costream {
namespace {

Scalar promoted(Scalar type) { return std::max(type, Scalar::I32); }

ExprRef converted(const ExprRef &expr, Scalar type) {
  return expr->type.scalar() == type ? expr : makeApply(Op::Convert, type, {expr}, expr->location);
}

ExprRef makeNode(Expr::Kind kind, Type type, std::vector<ExprRef> operands, Location location) {
  return std::make_shared<const Expr>(Expr{kind, std::move(type), location, std::move(operands)});
}

/// A pointer or an integer as a `U64`.
ExprRef bitsOf(const Operand &operand) {
  if (!operand.type.isPointer())
    return converted(operand.expr, Scalar::U64);
  if (operand.expr->kind == Expr::Kind::PointerCast)
    return operand.expr->operands[0];
  return makeNode(Expr::Kind::PointerCast, Scalar::U64, {operand.expr}, operand.location);
}

ExprRef isNotZero(const ExprRef &number) {
  Scalar type = promoted(number->type.scalar());
  return makeApply(Op::NotEqual, Scalar::I32, {converted(number, type), makeLiteral({type, 0})},
                   number->location);
}

bool isNull(const Operand &operand) {
  return operand.type.isInteger() && operand.expr->kind == Expr::Kind::Literal &&
         operand.expr->value.isZero();
}

Op binaryOpOf(std::string_view symbol) {
  auto op = Op::Add;
  while (spellingOf(op) != symbol)
    op = static_cast<Op>(static_cast<int>(op) + 1);
  return op;
}

/// As in GNU C, a `void *` moves by bytes.
int64_t strideOf(const CType &pointer) {
  return pointer.inner().isVoid() ? 1 : pointer.inner().layout().size();
}

} // namespace

Scalar Lowering::commonType(Scalar a, Scalar b) {
  // `Scalar` lists the types by rank, with each unsigned type after its signed one.
  return promoted(std::max(a, b));
}

Operand Lowering::value(const Operand &operand) {
  if (!operand.expr)
    fail(operand.location, "this gives no value");
  if (operand.type.isArray())
    return addressOf(operand, operand.type.inner());
  Operand result{operand.expr, operand.type.withConst(false), operand.location};
  if (!operand.type.isNumber())
    return result;
  const Symbol *root = operand.root;
  if (root && root->known && root->knownIn == epoch_)
    result.expr = makeLiteral(*root->known, operand.location);
  else if (const std::byte *bytes = constantBytesOf(*operand.expr))
    result.expr = makeLiteral(Value::load(operand.type.scalar(), bytes), operand.location);
  return result;
}

Operand Lowering::number(const Operand &operand, std::string_view user) {
  if (!operand.type.isNumber()) {
    const Record *record = operand.type.record();
    bool isToken = record && record->name.empty() && !record->fields.empty();
    fail(operand.location, "{} needs a number, not '{}'{}", user, toString(operand.type),
         isToken ? fmt::format("; pick a field, such as '.{}'", record->layout.fields()[0].name)
                 : "");
  }
  return value(operand);
}

Operand Lowering::integer(const Operand &operand, std::string_view user) {
  Operand result = number(operand, user);
  if (!result.type.isInteger())
    fail(operand.location, "{} needs an integer, not '{}'; {}", user, toString(result.type),
         user == "'%'" ? "use fmod" : "cast it with (int)");
  return result;
}

ExprRef Lowering::truth(const Operand &operand) {
  if (operand.type.isPointer() || operand.type.isArray())
    return isNotZero(bitsOf(value(operand)));
  ExprRef test = number(operand, "a condition").expr;
  return test->type.scalar() == Scalar::I32 ? test : isNotZero(test);
}

Operand Lowering::convert(const Operand &operand, const CType &type) {
  Operand result{nullptr, type.withConst(false), operand.location};
  bool isAddress = operand.type.isPointer() || operand.type.isArray();
  if (type.isBoolean() && (isAddress || operand.type.isNumber()))
    result.expr = converted(isNotZero(truth(operand)), type.scalar());
  else if (type.isNumber() && operand.type.isNumber())
    result.expr = converted(value(operand).expr, type.scalar());
  else if (type.record() && operand.type.layout() == type.layout())
    result.expr = operand.expr;
  else if (type.isPointer() && operand.type.isInteger() && isNull(value(operand)))
    return cast(operand, type);
  else if (type.isPointer() && isAddress &&
           (type.inner().isVoid() || operand.type.inner().isVoid() ||
            type.inner().layout() == operand.type.inner().layout()))
    result.expr = operand.type.isArray() ? addressOf(operand, type.inner()).expr : operand.expr;
  else if (type.isNumber() && operand.type.record())
    number(operand, fmt::format("'{}'", toString(result.type)));
  if (!result.expr)
    fail(operand.location, "cannot convert '{}' to '{}'{}", toString(operand.type),
         toString(result.type),
         type.record() && type.record()->name.empty() ? "; assign to the token's fields" : "");
  return result;
}

Operand Lowering::cast(const Operand &operand, const CType &type) {
  if (type.isVoid())
    return {.location = operand.location};
  Operand from = type.isPointer() && operand.type.isArray() ? addressOf(operand, type.inner())
                                                            : value(operand);
  if (type.isPointer() && from.type.isPointer())
    return {from.expr, type, from.location};
  if (type.isPointer() && from.type.isInteger())
    return {makeNode(Expr::Kind::PointerCast, Type::pointer(), {bitsOf(from)}, from.location), type,
            from.location};
  if (type.isInteger() && from.type.isPointer())
    from = {bitsOf(from), Scalar::U64, from.location};
  return convert(from, type);
}

Operand Lowering::addressOf(const Operand &place, const CType &pointee) {
  if (!pointee.isConst() && !place.type.isConst())
    noteChange(place.root, place.location);
  else if (place.root)
    place.root->known.reset();
  return {makeNode(Expr::Kind::AddressOf, Type::pointer(), {place.expr}, place.location),
          CType::pointerTo(pointee), place.location};
}

Operand Lowering::dereference(const Operand &pointer, Location location) {
  if (!pointer.type.isPointer())
    fail(location, "expected a pointer, not '{}'", toString(pointer.type));
  const CType &type = pointer.type.inner();
  if (!type.isComplete())
    fail(location, "cannot follow a pointer to '{}', which has no size", toString(type));
  return {makeNode(Expr::Kind::Dereference, type.layout(), {pointer.expr}, location), type,
          location, true};
}

Operand Lowering::advance(const Operand &pointer, const Operand &count, bool backwards,
                          Location location) {
  const CType &target = pointer.type.inner();
  if (!target.isComplete() && !target.isVoid())
    fail(location, "cannot move a pointer to '{}', which has no size", toString(target));
  int64_t stride = backwards ? -strideOf(pointer.type) : strideOf(pointer.type);
  ExprRef bytes = makeApply(Op::Multiply, Scalar::I64,
                            {converted(integer(count, "a pointer's offset").expr, Scalar::I64),
                             makeLiteral(Value::ofInteger(Scalar::I64, stride))},
                            location);
  return {makeNode(Expr::Kind::Advance, Type::pointer(), {pointer.expr, bytes}, location),
          pointer.type, location};
}

Operand Lowering::unary(const ast::Expr &expr) {
  Operand operand = lower(expr[0]);
  std::string user = fmt::format("'{}'", expr.text);
  if (expr.text == "*" || expr.text == "->")
    return dereference(operand.type.record() ? operand : value(operand), expr.location);
  if (expr.text == "&") {
    if (!operand.isPlace)
      fail(expr.location, "'&' needs a variable, an element or a field");
    if (operand.expr->kind != Expr::Kind::Element)
      return addressOf(operand, operand.type);
    // `&a[n]` may point just past the end, where an element would fault.
    ExprRef position = operand.expr->operands[1];
    operand.expr = operand.expr->operands[0];
    return advance(addressOf(operand, operand.type),
                   {position, position->type.scalar(), expr.location}, false, expr.location);
  }
  if (expr.text == "!")
    return {makeApply(Op::Equal, Scalar::I32, {truth(operand), makeInt(0)}, expr.location),
            Scalar::I32, expr.location};
  operand = expr.text == "~" ? integer(operand, user) : number(operand, user);
  Scalar type = promoted(operand.type.scalar());
  if (expr.text == "+")
    return convert(operand, type);
  return operate(expr.text == "-" ? Op::Negate : Op::Complement, type, {operand}, expr.location);
}

Operand Lowering::binary(std::string_view symbol, const Operand &left, const Operand &right,
                         Location location) {
  Op op = binaryOpOf(symbol);
  if (left.type.isPointer() || right.type.isPointer())
    return pointerBinary(op, left, right, location);
  std::string user = "'" + std::string(symbol) + "'";
  for (const Operand *side : {&left, &right})
    op >= Op::Remainder && !isComparison(op) ? integer(*side, user) : number(*side, user);
  bool isShift = op == Op::ShiftLeft || op == Op::ShiftRight;
  Scalar type = commonType(left.type.scalar(), (isShift ? left : right).type.scalar());
  return operate(op, type, {left, right}, location);
}

Operand Lowering::pointerBinary(Op op, const Operand &left, const Operand &right,
                                Location location) {
  if ((op == Op::Add || op == Op::Subtract) && right.type.isNumber())
    return advance(left, right, op == Op::Subtract, location);
  if (op == Op::Add && left.type.isNumber())
    return advance(right, left, false, location);
  auto fits = [&](const Operand &side) {
    return side.type.isPointer() || (isComparison(op) && isNull(side));
  };
  if ((!isComparison(op) && op != Op::Subtract) || !fits(left) || !fits(right))
    fail(location, "'{}' cannot take '{}' and '{}'", spellingOf(op), toString(left.type),
         toString(right.type));
  Operand result = operate(op, Scalar::I64,
                           {{bitsOf(left), Scalar::U64}, {bitsOf(right), Scalar::U64}}, location);
  if (isComparison(op))
    return result;
  return operate(Op::Divide, Scalar::I64, {result, {makeInt(strideOf(left.type)), Scalar::I32}},
                 location);
}

Operand Lowering::operate(Op op, Scalar type, const std::vector<Operand> &operands,
                          Location location) {
  std::vector<ExprRef> exprs;
  for (const Operand &operand : operands)
    exprs.push_back(converted(operand.expr, type));
  Scalar result = isComparison(op) ? Scalar::I32 : type;
  return {makeApply(op, result, std::move(exprs), location), result, location};
}

} // namespace costream
