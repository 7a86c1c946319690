// `print` and `println`, and the spellings of them that programs borrow from C and C++.
#include "frontend/Literals.h"
#include "frontend/Lowering.h"

#include <llvm/ADT/StringRef.h>

namespace costream {
namespace {

using Kind = ast::Expr::Kind;

void addText(Print &print, std::string_view text) {
  if (text.empty())
    return;
  if (print.items.empty() || !std::holds_alternative<std::string>(print.items.back()))
    print.items.emplace_back(std::string());
  std::get<std::string>(print.items.back()) += text;
}

void addItem(Print &print, const Operand &item) {
  if (!item.type.isText()) {
    print.items.emplace_back(item.expr);
    return;
  }
  std::string_view text(reinterpret_cast<const char *>(constantBytesOf(*item.expr)),
                        item.type.layout().size());
  addText(print, text.substr(0, text.find('\0')));
}

/// Whether `expr` is a sum that starts with a string.
bool joinsText(const ast::Expr &expr) {
  return expr.kind == Kind::Binary && expr.text == "+" &&
         (expr[0].kind == Kind::String || joinsText(expr[0]));
}

void addTerms(const ast::Expr &expr, ast::Exprs &terms) {
  if (joinsText(expr))
    addTerms(expr[0], terms);
  terms.push_back(joinsText(expr) ? &expr[1] : &expr);
}

/// Takes what follows a '%' in a format, and gives the type that it prints: `void` for a string.
std::optional<CType> takeConversion(llvm::StringRef &format) {
  bool isLong =
      format.consume_front("ll") || format.consume_front("l") || format.consume_front("z");
  char letter = format.empty() ? '\0' : format.front();
  format = format.substr(1);
  switch (letter) {
  case 'd':
  case 'i': return isLong ? Scalar::I64 : Scalar::I32;
  case 'u': return isLong ? Scalar::U64 : Scalar::U32;
  case 'c': return Scalar::I8;
  case 'f': return Scalar::F64;
  case 's': return CType();
  default: return std::nullopt;
  }
}

} // namespace

/// A number, a pointer to a string, or a constant string as its array.
Operand Lowering::printable(const Operand &operand) {
  if (operand.type.isText() && constantBytesOf(*operand.expr))
    return operand;
  if (operand.type.isText() ||
      (operand.type.isPointer() && operand.type.inner().layout().size() == 1 &&
       operand.type.inner().isInteger()))
    return cast(operand, CType::pointerTo(CType(Scalar::I8).withConst(true)));
  if (operand.type.isBoolean())
    return convert(operand, Scalar::I32);
  return number(operand, "a print");
}

void Lowering::print(ast::Exprs items, std::string_view end, Location location) {
  ast::Exprs terms;
  for (const ast::Expr *item : items) {
    if (joinsText(*item))
      diags_.warning(item->location, "'+' prints one after the other here; use a comma");
    addTerms(*item, terms);
  }
  Print print;
  for (const Operand &item :
       sequence(terms, [&](const Operand &given, size_t) { return printable(given); }))
    addItem(print, item);
  addText(print, end);
  emit(std::move(print), location);
}

void Lowering::printFormatted(const ast::Expr &call) {
  ast::Exprs arguments(call.operands.begin() + 1, call.operands.end());
  if (arguments.empty() || arguments[0]->kind != Kind::String) {
    diags_.warning(call.location, "'printf' has no format here, so it acts as 'print'");
    return print(arguments, "", call.location);
  }
  std::string format = readString(*arguments[0], diags_);
  std::vector<Operand> items =
      sequence(std::span(arguments).subspan(1),
               [&](const Operand &given, size_t) { return printable(given); });
  Print print;
  size_t used = 0;
  for (llvm::StringRef rest = format; !rest.empty();) {
    llvm::StringRef plain = rest.take_until([](char letter) { return letter == '%'; });
    addText(print, plain);
    rest = rest.drop_front(plain.size());
    if (rest.consume_front("%%"))
      addText(print, "%");
    else if (rest.consume_front("%")) {
      std::optional<CType> type = takeConversion(rest);
      if (!type)
        fail(arguments[0]->location,
             "'printf' has only %d, %u, %f, %c and %s, with no width or precision");
      if (used == items.size() || type->isVoid() == items[used].type.isNumber())
        fail(arguments[0]->location, "conversion {} of this format needs a {}", used + 1,
             type->isVoid() ? "string" : "number");
      addItem(print, type->isVoid() ? items[used] : convert(items[used], *type));
      ++used;
    }
  }
  if (used < items.size())
    fail(items[used].location, "the format has no conversion for this; use 'print'");
  emit(std::move(print), call.location);
}

/// Whether `expr` is `cout << ...`.
bool Lowering::printStreamed(const ast::Expr &expr) {
  ast::Exprs items;
  const ast::Expr *left = &expr;
  for (; left->kind == Kind::Binary && left->text == "<<"; left = left->operands[0])
    items.push_back(left->operands[1]);
  if (left->kind != Kind::Name || left->text != "cout" || scope_->find("cout"))
    return false;
  diags_.warning(left->location, "'cout' is C++, and acts as 'print' here");
  for (const ast::Expr *item : llvm::reverse(items)) {
    if (item->kind == Kind::Name && item->text == "endl")
      print({}, "\n", left->location);
    else
      print({item}, "", left->location);
  }
  return true;
}

} // namespace costream
