// Calls of the program's functions, of host functions and of the math library.
#include "frontend/Lowering.h"

#include <map>

namespace costream {
namespace {

struct MathFunction {
  /// How the type that it computes in follows from its arguments.
  enum class Overloads : uint8_t {
    Real,   ///< `float` if they all are, and otherwise `double`.
    Single, ///< Always `float`.
    Any,    ///< As for arithmetic, so integers stay integers.
  };

  Op op;
  Overloads overloads;
};

const std::map<std::string, MathFunction, std::less<>> &mathFunctions() {
  using Overloads = MathFunction::Overloads;
  static const auto functions = [] {
    std::map<std::string, MathFunction, std::less<>> all;
    auto addReal = [&](const std::string &name, Op op) {
      all[name] = {op, Overloads::Real};
      all[name + "f"] = {op, Overloads::Single};
    };
    for (int op = static_cast<int>(Op::Fma); op <= static_cast<int>(Op::Erfc); ++op)
      addReal(std::string(spellingOf(static_cast<Op>(op))), static_cast<Op>(op));
    for (Op op : {Op::Abs, Op::Min, Op::Max})
      addReal(std::string(spellingOf(op)), op);
    addReal("fmod", Op::Remainder);
    all["abs"] = all["labs"] = all["llabs"] = {Op::Abs, Overloads::Any};
    all["min"] = {Op::Min, Overloads::Any};
    all["max"] = {Op::Max, Overloads::Any};
    return all;
  }();
  return functions;
}

std::span<const ast::Expr *const> argumentsOf(const ast::Expr &call) {
  return std::span(call.operands).subspan(1);
}

} // namespace

Operand Lowering::call(const ast::Expr &expr, bool needsValue) {
  const ast::Expr &callee = expr[0];
  if (callee.kind == ast::Expr::Kind::Call)
    fail(expr.location, "a composite can be called only in the body of another, as a statement");
  if (callee.kind != ast::Expr::Kind::Name)
    fail(expr.location, "only a function's name can be called");
  const Symbol *symbol = scope_->find(callee.text);
  // Programs name variables `round` or `max` and still call the functions.
  if (!symbol || symbol->kind != Symbol::Kind::Function)
    symbol = program_.fileScope.find(callee.text);
  bool isFunction = symbol && symbol->kind == Symbol::Kind::Function;
  if (!isFunction || !symbol->declaration->body)
    if (std::optional<Operand> result = callBuiltin(expr))
      return *result;
  if (!isFunction)
    failUnknownFunction(callee);
  return callFunction(expr, *symbol, needsValue);
}

void Lowering::failUnknownFunction(const ast::Expr &callee) {
  if (const Symbol *symbol = scope_->find(callee.text)) {
    if (symbol->kind != Symbol::Kind::Invalid)
      diags_.error(callee.location, "'{}' is not a function", callee.text)
          .note(symbol->location, "it is declared here");
    throw Failure{};
  }
  std::vector<std::string_view> known = scope_->namesOf(Symbol::Kind::Function);
  known.insert(known.end(), {"print", "println", "random"});
  for (const auto &[name, function] : mathFunctions())
    known.push_back(name);
  std::string hint = program_.suggestFor(callee.text, known);
  if (callee.text == "rand")
    hint = "; random() gives a double in [0, 1)";
  else if (callee.text == "push" || callee.text == "pop" || callee.text == "peek")
    hint = "; index a stream, as in 'Out[0].x = In[0].x', and give its rate in 'window'";
  fail(callee.location, "the function '{}' is not declared{}", callee.text, hint);
}

void Lowering::requireArguments(const ast::Expr &call, size_t count, Location definition) {
  if (argumentsOf(call).size() == count)
    return;
  Diagnostics::Report report =
      diags_.error(call.location, "'{}' takes {}, but is given {}", call.text,
                   countOf(count, "argument"), argumentsOf(call).size());
  if (definition.id)
    report.note(definition, "it is declared here");
  throw Failure{};
}

Operand Lowering::callFunction(const ast::Expr &expr, const Symbol &symbol, bool needsValue) {
  const Callee &callee = program_.calleeOf(symbol);
  requireArguments(expr, callee.parameters.size(), symbol.location);
  Call call{callee.function.get()};
  for (const Operand &argument : sequence(argumentsOf(expr), [&](const Operand &given, size_t i) {
         return convert(given, callee.parameters[i]);
       }))
    call.arguments.push_back(argument.expr);
  Operand result{.location = expr.location};
  if (needsValue && !callee.result.isVoid())
    result = temporary(callee.result, expr.location);
  call.result = result.expr;
  emit(std::move(call), expr.location);
  return result;
}

std::optional<Operand> Lowering::callBuiltin(const ast::Expr &expr) {
  std::span<const ast::Expr *const> arguments = argumentsOf(expr);
  if (expr.text == "random") {
    requireArguments(expr, 0);
    Operand result = temporary(Scalar::F64, expr.location);
    emit(Random{result.expr}, expr.location);
    return result;
  }
  if (expr.text == "print" || expr.text == "println")
    print({arguments.begin(), arguments.end()}, expr.text == "print" ? "" : "\n", expr.location);
  else if (expr.text == "printf")
    printFormatted(expr);
  else
    return callMath(expr);
  return Operand{.location = expr.location};
}

std::optional<Operand> Lowering::callMath(const ast::Expr &expr) {
  auto found = mathFunctions().find(expr.text);
  if (found == mathFunctions().end())
    return std::nullopt;
  auto [op, overloads] = found->second;
  requireArguments(expr, arityOf(op));
  std::vector<Operand> arguments = sequence(argumentsOf(expr), [&](const Operand &given, size_t) {
    return number(given, fmt::format("'{}'", expr.text));
  });
  Scalar type = overloads == MathFunction::Overloads::Any ? Scalar::I32 : Scalar::F32;
  for (const Operand &argument : arguments) {
    if (overloads == MathFunction::Overloads::Any)
      type = commonType(type, argument.type.scalar());
    else if (overloads == MathFunction::Overloads::Real && argument.type.scalar() != Scalar::F32)
      type = Scalar::F64;
  }
  return operate(op, type, arguments, expr.location);
}

} // namespace costream
