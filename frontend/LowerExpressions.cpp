// Names, places, and the expressions that have effects or choose what to evaluate.
#include "frontend/Literals.h"
#include "frontend/Lowering.h"

namespace costream {
namespace {

using Kind = ast::Expr::Kind;

/// Lowering one expression costs about as much time as this many of the evaluator's steps.
constexpr int64_t stepsPerExpression = 50;

Operand literal(Value value, Location location) {
  return {makeLiteral(value, location), value.type, location};
}

ExprRef select(const ExprRef &condition, const ExprRef &then, const ExprRef &otherwise,
               Location location) {
  if (condition->kind == Expr::Kind::Literal)
    return condition->value.isZero() ? otherwise : then;
  return makeApply(Op::Select, then->type.scalar(), {condition, then, otherwise}, location);
}

} // namespace

Operand Lowering::lower(const ast::Expr &expr) {
  program_.charge(stepsPerExpression + std::ssize(expr.text), expr.location);
  switch (expr.kind) {
  case Kind::Name: return name(expr);
  case Kind::Number: return literal(readNumber(expr, diags_), expr.location);
  case Kind::Character: return literal(readCharacter(expr, diags_), expr.location);
  case Kind::String: return text(readString(expr, diags_), expr.location);
  case Kind::Unary: return unary(expr);
  case Kind::Prefix:
  case Kind::Postfix:
  case Kind::Assign: return assign(expr, true);
  case Kind::Binary: {
    std::vector<Operand> sides = values(expr.operands);
    return binary(expr.text, sides[0], sides[1], expr.location);
  }
  case Kind::Logical: return logical(expr);
  case Kind::Conditional: return conditional(expr);
  case Kind::Comma: discard(expr[0]); return lower(expr[1]);
  case Kind::Call: return call(expr, true);
  case Kind::Index: return index(expr);
  case Kind::Member: return member(expr);
  case Kind::Cast: {
    CType type = typeOf(*expr.type);
    return cast(lower(expr[0]), type);
  }
  case Kind::Sizeof: return sizeOf(expr);
  case Kind::List: break;
  }
  fail(expr.location, "a list in braces can only initialise a variable");
}

void Lowering::discard(const ast::Expr &expr) {
  switch (expr.kind) {
  case Kind::Prefix:
  case Kind::Postfix:
  case Kind::Assign: assign(expr, false); break;
  case Kind::Call: call(expr, false); break;
  case Kind::Comma:
    discard(expr[0]);
    discard(expr[1]);
    break;
  default:
    if (expr.kind == Kind::Binary && expr.text == "==")
      diags_.warning(expr.location, "the result of this comparison is unused; did you mean '='?");
    if (!printStreamed(expr))
      lower(expr);
  }
}

std::vector<Operand>
Lowering::sequence(std::span<const ast::Expr *const> exprs,
                   llvm::function_ref<Operand(const Operand &, size_t)> prepare) {
  std::vector<Operand> operands;
  size_t saved = 0;
  for (const ast::Expr *expr : exprs) {
    Operand next;
    Block effects = collect([&] { next = prepare(lower(*expr), operands.size()); });
    for (; !effects.empty() && saved < operands.size(); ++saved)
      operands[saved] = save(operands[saved]);
    emit(std::move(effects));
    operands.push_back(std::move(next));
  }
  return operands;
}

std::vector<Operand> Lowering::values(std::span<const ast::Expr *const> exprs) {
  return sequence(exprs, [&](const Operand &operand, size_t) { return value(operand); });
}

Operand Lowering::name(const ast::Expr &expr) {
  Symbol *symbol = scope_->find(expr.text);
  if (!symbol)
    failUndeclared(expr);
  switch (symbol->kind) {
  case Symbol::Kind::Invalid: throw Failure{};
  case Symbol::Kind::Enumerator: return literal(*symbol->known, expr.location);
  case Symbol::Kind::Variable:
    return {makeVariable(symbol->variable, expr.location), symbol->type, expr.location, true,
            symbol};
  case Symbol::Kind::Function:
    fail(expr.location, "the function '{}' can only be called", expr.text);
  default: fail(expr.location, "'{}' is a type, not a value", expr.text);
  }
}

void Lowering::failUndeclared(const ast::Expr &expr) {
  if (scope_->find(Scope::streamKey(expr.text)))
    fail(expr.location,
         "the stream '{}' can be used only in the 'work' of an operator that is connected to it",
         expr.text);
  if (expr.text == "Matrix")
    fail(expr.location, "the Matrix dialect is not supported; use arrays and loops");
  std::vector<std::string_view> known = scope_->namesOf(Symbol::Kind::Variable);
  llvm::append_range(known, scope_->namesOf(Symbol::Kind::Enumerator));
  diags_.error(expr.location, "'{}' is not declared{}", expr.text,
               program_.suggestFor(expr.text, known));
  if (!runsAtOnce()) // One error for a name is enough.
    scope_->put(expr.text, {.location = expr.location});
  throw Failure{};
}

Operand Lowering::text(const std::string &text, Location location) {
  const auto *bytes = reinterpret_cast<const std::byte *>(text.c_str());
  CType type = CType::arrayOf(Scalar::I8, static_cast<int64_t>(text.size()) + 1);
  return placeOf(program_.constant({.name = "text",
                                    .type = type.layout(),
                                    .location = location,
                                    .contents = Bytes(bytes, bytes + text.size() + 1)}),
                 type, location);
}

Operand Lowering::index(const ast::Expr &expr) {
  Operand base = lower(expr[0]);
  if (!base.type.isArray() && !base.type.isPointer())
    fail(expr.location, "only an array or a pointer can be indexed, not '{}'", toString(base.type));
  Operand position;
  Block effects = collect([&] { position = integer(lower(expr[1]), "an index"); });
  if (!effects.empty())
    base.expr = base.type.isArray() ? pin(base.expr) : save(base).expr;
  emit(std::move(effects));
  if (base.type.isPointer())
    return dereference(advance(value(base), position, false, base.location), base.location);
  return {makeElement(base.expr, position.expr, base.location), base.type.inner(), base.location,
          base.isPlace, base.root};
}

Operand Lowering::member(const ast::Expr &expr) {
  Operand object = lower(expr[0]);
  const Record *record = object.type.record();
  if (object.type.isArray() && object.type.inner().record())
    fail(expr.location, "'{}' is an array; pick an element first, as in '{}[0].{}'", expr[0].text,
         expr[0].text, expr.text);
  if (!record || !object.type.isComplete())
    fail(expr.location, "'{}' has no fields{}", toString(object.type),
         object.type.isPointer() ? "; did you mean '->'?" : "");
  std::vector<std::string_view> names;
  for (const Type::Field &field : record->layout.fields()) {
    if (field.name == expr.text) {
      const CType &type = record->fields[names.size()];
      return {makeMember(object.expr, static_cast<int>(names.size()), object.location),
              type.withConst(type.isConst() || object.type.isConst()), object.location,
              object.isPlace, object.root};
    }
    names.push_back(field.name);
  }
  fail(expr.location, "no field '{}' in '{}'{}", expr.text, toString(object.type),
       program_.suggestFor(expr.text, names));
}

Operand Lowering::sizeOf(const ast::Expr &expr) {
  CType type;
  collect([&] { type = expr.type ? typeOf(*expr.type) : lower(expr[0]).type; });
  if (!type.isComplete())
    fail(expr.location, "'{}' has no size", toString(type));
  return literal(Value::ofInteger(Scalar::U64, type.layout().size()), expr.location);
}

Operand Lowering::assign(const ast::Expr &expr, bool needsValue) {
  Operand target = lower(expr[0]);
  if (!target.isPlace)
    fail(expr.location, "'{}' needs a variable, an element or a field to change", expr.text);
  if (target.type.isArray())
    fail(expr.location, "an array cannot be assigned; copy its elements in a loop");
  bool isPlain = expr.text == "=";
  Operand right = literal(Value::ofInteger(Scalar::I32, 1), expr.location);
  Operand old = isPlain ? Operand() : value(target);
  Block effects = collect([&] {
    if (expr.kind == Kind::Assign)
      right = isPlain ? convert(lower(expr[1]), target.type) : value(lower(expr[1]));
  });
  noteAssignment(target);

  bool givesOld = needsValue && expr.kind == Kind::Postfix;
  if (!effects.empty())
    target.expr = pin(target.expr);
  if (!isPlain && (givesOld || !effects.empty()))
    old = save(old);
  emit(std::move(effects));
  if (!isPlain)
    right = convert(binary(expr.text.substr(0, expr.text.size() - 1), old, right, expr.location),
                    target.type);
  // The store may move the place itself, as in `a[a[0]] = 1`, so only a variable is read again.
  if (needsValue && !givesOld && target.expr->kind != Expr::Kind::Variable)
    right = save(right);
  emit(Assign{target.expr, right.expr}, target.location);
  if (target.expr->kind == Expr::Kind::Variable)
    right.expr = target.expr;
  return givesOld ? old : right;
}

void Lowering::noteAssignment(const Operand &place) {
  if (place.root && place.root->origin == Symbol::Origin::Captured) {
    const std::string &name = place.root->variable->name;
    diags_.error(place.location, "an operator cannot change '{}', which is its composite's", name)
        .note(place.root->location, "declare a variable inside the operator, and copy '{}' to it",
              name);
    throw Failure{};
  }
  const std::byte *fixed = place.root ? nullptr : constantBytesOf(*place.expr);
  if (place.type.isConst() || fixed)
    fail(place.location, "this is const, so it cannot be changed");
  noteChange(place.root, place.location);
}

void Lowering::noteChange(Symbol *symbol, Location location) {
  if (!symbol)
    return;
  symbol->mayChange = true;
  symbol->known.reset();
  if (symbol->origin != Symbol::Origin::Own ||
      symbol->variable->storage != Variable::Storage::Constant)
    return;
  program_.changes.emplace(symbol->location.id, location);
  (program_.isAtFileScope(symbol->variable->name, *symbol) ? program_.mustRestart : isStale_) =
      true;
}

Operand Lowering::conditional(const ast::Expr &expr) {
  ExprRef test = truth(lower(expr[0]));
  Operand sides[2];
  Block effects[2];
  for (int i = 0; i < 2; ++i)
    effects[i] = collect([&] {
      sides[i] = lower(expr[i + 1]);
      if (sides[i].expr)
        sides[i] = value(sides[i]);
    });

  CType type = sides[sides[1].type.isPointer()].type.withConst(false);
  if (sides[0].type.isNumber() && sides[1].type.isNumber() &&
      sides[0].type.scalar() != sides[1].type.scalar())
    type = commonType(sides[0].type.scalar(), sides[1].type.scalar());
  else if (type.isBoolean() && !sides[1].type.isBoolean())
    type = sides[1].type;
  if (!sides[0].expr || !sides[1].expr) {
    emit(If{test, std::move(effects[0]), std::move(effects[1])}, expr.location);
    return {.location = expr.location};
  }
  for (Operand &side : sides)
    side = convert(side, type);
  if (type.isNumber() && effects[0].empty() && effects[1].empty())
    return {select(test, sides[0].expr, sides[1].expr, expr.location), type, expr.location};

  Operand result = temporary(type, expr.location);
  for (int i = 0; i < 2; ++i)
    effects[i].push_back({Assign{result.expr, sides[i].expr}, expr.location});
  emit(If{test, std::move(effects[0]), std::move(effects[1])}, expr.location);
  return result;
}

Operand Lowering::logical(const ast::Expr &expr) {
  ExprRef left = truth(lower(expr[0]));
  ExprRef right;
  Block effects = collect([&] { right = truth(lower(expr[1])); });
  if (right->kind != Expr::Kind::Apply || !isComparison(right->op))
    right = makeApply(Op::NotEqual, Scalar::I32, {right, makeInt(0)}, expr.location);
  bool isAnd = expr.text == "&&";
  if (effects.empty())
    return {select(left, isAnd ? right : makeInt(1), isAnd ? makeInt(0) : right, expr.location),
            Scalar::I32, expr.location};

  Operand result = temporary(Scalar::I32, expr.location);
  effects.push_back({Assign{result.expr, right}, expr.location});
  If choice{left, std::move(effects), {{Assign{result.expr, makeInt(!isAnd)}, expr.location}}};
  if (!isAnd)
    std::swap(choice.then, choice.otherwise);
  emit(std::move(choice), expr.location);
  return result;
}

} // namespace costream
