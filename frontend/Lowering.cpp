#include "frontend/Lowering.h"

#include "ir/Walk.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

namespace costream {

Block enclose(Block block) {
  Location location = block.empty() ? Location() : block.back().location;
  Block outer;
  outer.push_back({If{makeInt(1), std::move(block), {}}, location});
  return outer;
}

Operand placeOf(const VariableRef &variable, const CType &type, Location location) {
  return {makeVariable(variable, location), type, location, true};
}

ExprRef makeInt(int64_t number, Location location) {
  return makeLiteral(Value::ofInteger(Scalar::I32, number), location);
}

const std::byte *constantBytesOf(const Expr &place) {
  if (place.kind == Expr::Kind::Variable)
    return place.variable->storage == Variable::Storage::Constant ? place.variable->contents.data()
                                                                  : nullptr;
  if (place.kind != Expr::Kind::Member && place.kind != Expr::Kind::Element)
    return nullptr;
  const Expr &whole = *place.operands[0];
  const std::byte *bytes = constantBytesOf(whole);
  if (!bytes)
    return nullptr;
  if (place.kind == Expr::Kind::Member)
    return bytes + whole.type.fields()[place.field].offset;
  const Expr &index = *place.operands[1];
  if (index.kind != Expr::Kind::Literal ||
      index.value.bits >= static_cast<uint64_t>(whole.type.length()))
    return nullptr;
  return bytes + index.value.asInteger() * place.type.size();
}

void Lowering::emit(decltype(Stmt::node) node, Location location) {
  block_.push_back({std::move(node), location});
}

void Lowering::emit(Block block) {
  std::move(block.begin(), block.end(), std::back_inserter(block_));
}

Block Lowering::collect(llvm::function_ref<void()> step) {
  Block outer = std::exchange(block_, {});
  auto restore = llvm::make_scope_exit([&] { block_ = std::move(outer); });
  step();
  return std::exchange(block_, {});
}

Operand Lowering::temporary(const CType &type, Location location) {
  auto variable =
      std::make_shared<Variable>(Variable{"t", type.layout(), Variable::Storage::Local, location});
  temporaries_.push_back(variable);
  emit(Declare{variable}, location);
  return {makeVariable(variable, location), type.withConst(false), location};
}

Operand Lowering::save(const Operand &operand) {
  if (operand.expr->kind == Expr::Kind::Literal || constantBytesOf(*operand.expr))
    return operand;
  Operand copy = temporary(operand.type, operand.location);
  emit(Assign{copy.expr, operand.expr}, operand.location);
  return copy;
}

ExprRef Lowering::pin(const ExprRef &place) {
  Expr pinned = *place;
  auto saveOperand = [&](ExprRef &operand, const CType &type) {
    operand = save({operand, type, place->location}).expr;
  };
  if (place->kind == Expr::Kind::Dereference)
    saveOperand(pinned.operands[0], CType::pointerTo({}));
  else if (place->kind != Expr::Kind::Variable)
    pinned.operands[0] = pin(place->operands[0]);
  if (place->kind == Expr::Kind::Element)
    saveOperand(pinned.operands[1], place->operands[1]->type.scalar());
  return std::make_shared<const Expr>(std::move(pinned));
}

void Lowering::perform(llvm::function_ref<void()> step) {
  int64_t errors = diags_.errorCount();
  Block code = collect(step);
  if (diags_.errorCount() != errors)
    throw Failure{};
  auto forget = llvm::make_scope_exit([&] {
    for (const VariableRef &variable : std::exchange(temporaries_, {}))
      program_.evaluator.forget(*variable);
  });
  program_.run(code);
}

void Lowering::execute(const ast::Stmt &stmt) {
  perform([&] { emit(enclose(scoped(&stmt))); });
}

void Lowering::execute(const ast::Expr &expr) {
  perform([&] { discard(expr); });
}

Operand Lowering::evaluate(const ast::Expr &expr) {
  Operand result;
  Block effects = collect([&] { result = lower(expr); });
  if (!result.expr || result.type.layout().containsPointer())
    fail(expr.location, "expected a number, an array or a struct without pointers, not '{}'",
         toString(result.type));
  if (effects.empty() && result.expr->kind == Expr::Kind::Literal)
    return result;

  auto holder = std::make_shared<Variable>(Variable{std::string(expr.text), result.type.layout()});
  effects.push_back({Assign{makeVariable(holder), result.expr}, expr.location});
  temporaries_.push_back(holder);
  std::span<std::byte> bytes = program_.evaluator.bytesOf(holder);
  program_.charge(holder->type.size() / 8, expr.location);
  program_.run(effects);
  Variable copy{holder->name, holder->type, Variable::Storage::Constant, expr.location,
                Bytes(bytes.begin(), bytes.end())};
  for (const VariableRef &variable : std::exchange(temporaries_, {}))
    program_.evaluator.forget(*variable);
  if (result.type.isNumber())
    return {makeLiteral(Value::load(result.type.scalar(), copy.contents.data())), result.type,
            expr.location};
  return placeOf(program_.constant(std::move(copy)), result.type, expr.location);
}

bool Lowering::holds(const ast::Expr &condition) {
  return !number(evaluate(condition), "a condition").expr->value.isZero();
}

int64_t Lowering::constant(const ast::Expr &expr, std::string_view what) {
  Operand result;
  Block effects;
  // Inside a loop that is lowered as a whole, the evaluator's values are those from before it.
  if (runsAtOnce() && loops_ == 0)
    result = number(evaluate(expr), what);
  else
    effects = collect([&] { result = number(lower(expr), what); });
  std::optional<Value> value = effects.empty() && result.expr->kind == Expr::Kind::Literal
                                   ? result.expr->value
                                   : program_.fold(effects, result.expr);
  if (!value)
    failNotConstant(expr, effects, result.expr, what);
  int64_t number = value->asInteger();
  if (isFloat(value->type)) {
    number = Value::ofReal(Scalar::I64, value->asReal()).asInteger();
    if (static_cast<double>(number) != value->asReal())
      fail(expr.location, "{} must be a whole number, not {}", what, toString(*value));
  }
  return number;
}

void Lowering::failNotConstant(const ast::Expr &expr, const Block &effects, const ExprRef &value,
                               std::string_view what) {
  VariableRef culprit;
  auto look = [&](const ExprRef &part) {
    if (!culprit && part->variable && part->variable->storage != Variable::Storage::Constant &&
        !llvm::is_contained(temporaries_, part->variable))
      culprit = part->variable;
  };
  forEachExpr(effects, look);
  forEachExpr(value, look);
  if (!culprit && effects.empty()) {
    std::variant<Value, Fault> outcome = program_.evaluator.evaluate(value);
    if (const auto *fault = std::get_if<Fault>(&outcome))
      fail(fault->location, "{}", fault->message);
  }
  Diagnostics::Report report =
      diags_.error(expr.location, "{} must be known at compile time", what);
  if (!culprit)
    throw Failure{};
  if (culprit->storage == Variable::Storage::Extern)
    report.note(culprit->location, "'{}' is extern, so it can be set at run time", culprit->name);
  else if (auto change = program_.changes.find(culprit->location.id);
           change != program_.changes.end())
    report.note(change->second, "'{}' can change here", culprit->name);
  else
    report.note(culprit->location,
                "'{}' gets its value at run time; give it a constant initialiser", culprit->name);
  throw Failure{};
}

void Lowering::declareState(const ast::Declarations &declarations) {
  llvm::SaveAndRestore<bool> asState(declaresState_, true);
  for (const ast::Declaration *declaration : declarations)
    declare(*declaration);
  op_->init = std::exchange(block_, {});
  ++epoch_;
}

Block Lowering::body(const ast::Stmt &block) { return scoped(&block); }

Block Lowering::functionBody(const Callee &callee, const ast::Stmt &block) {
  Scope parameters(scope_);
  llvm::SaveAndRestore<Scope *> inner(scope_, &parameters);
  for (size_t i = 0; i < callee.parameters.size(); ++i) {
    const VariableRef &variable = callee.function->parameters[i];
    if (!variable->name.empty())
      attempt([&] {
        add(variable->name,
            {Symbol::Kind::Variable, variable->location, callee.parameters[i], variable});
      });
  }
  result_ = callee.result;
  emit(scoped(&block));
  // Falling off the end gives zero, since nothing is undefined.
  if (!result_.isVoid() && (block_.empty() || !std::holds_alternative<Return>(block_.back().node)))
    emit(Return{temporary(result_, block.location).expr}, block.location);
  return std::move(block_);
}

} // namespace costream
