#include "frontend/Literals.h"

#include "frontend/Failure.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Error.h>

namespace costream {
namespace {

std::optional<Value> readReal(llvm::StringRef text) {
  bool isSingle = text.consume_back("f");
  if (!isSingle)
    text.consume_back("l");
  if (!llvm::isDigit(text.back()) && text.back() != '.')
    return std::nullopt;
  llvm::APFloat number(isSingle ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble());
  if (llvm::errorToBool(
          number.convertFromString(text, llvm::APFloat::rmNearestTiesToEven).takeError()))
    return std::nullopt;
  return Value{isSingle ? Scalar::F32 : Scalar::F64, number.bitcastToAPInt().getZExtValue()};
}

std::optional<Value> readInteger(llvm::StringRef text) {
  llvm::StringRef digits = text.rtrim("ul");
  llvm::StringRef suffix = text.drop_front(digits.size());
  uint64_t number = 0;
  if (suffix.count('u') > 1 || suffix.count('l') > 2 || digits.getAsInteger(0, number))
    return std::nullopt;
  bool isUnsigned = suffix.contains('u');
  bool mayBeUnsigned = isUnsigned || digits.front() == '0';
  if (!suffix.contains('l') && !isUnsigned && number <= INT32_MAX)
    return Value{Scalar::I32, number};
  if (!suffix.contains('l') && mayBeUnsigned && number <= UINT32_MAX)
    return Value{Scalar::U32, number};
  return Value{isUnsigned || number > INT64_MAX ? Scalar::U64 : Scalar::I64, number};
}

/// Takes what follows a backslash from the front of `text`.
void readEscape(llvm::StringRef &text, std::string &out, Location location, Diagnostics &diags) {
  constexpr llvm::StringRef letters = "abefnrtv\\'\"?";
  constexpr llvm::StringRef meanings = "\a\b\x1b\f\n\r\t\v\\'\"?";
  bool isHex = text.consume_front("x");
  llvm::StringRef digits =
      isHex ? text.take_while(llvm::isHexDigit)
            : text.take_front(3).take_while([](char c) { return c >= '0' && c <= '7'; });
  if (isHex || !digits.empty()) {
    uint8_t byte = 0;
    if (digits.getAsInteger(isHex ? 16 : 8, byte))
      fail(diags, location, "an escape must give a number from 0 to 255");
    out += static_cast<char>(byte);
    text = text.drop_front(digits.size());
    return;
  }
  if (size_t at = letters.find(text.front()); at != llvm::StringRef::npos) {
    out += meanings[at];
  } else if (text.front() != '\n') {
    diags.warning(location, "unknown escape '\\{}'; write '\\\\' for a backslash", text.front());
    out += text.front();
  }
  text = text.drop_front();
}

} // namespace

Value readNumber(const ast::Expr &literal, Diagnostics &diags) {
  std::string text = llvm::StringRef(literal.text).lower();
  bool isReal = text.find_first_of(text.starts_with("0x") ? ".p" : ".e") != std::string::npos;
  if (std::optional<Value> value = isReal ? readReal(text) : readInteger(text))
    return *value;
  fail(diags, literal.location, "'{}' is not a number that C can write in 64 bits", literal.text);
}

Value readCharacter(const ast::Expr &literal, Diagnostics &diags) {
  std::string text = readString(literal, diags);
  if (text.size() != 1)
    fail(diags, literal.location, "a character is one byte; put a string in double quotes");
  return Value::ofInteger(Scalar::I8, text[0]);
}

std::string readString(const ast::Expr &literal, Diagnostics &diags) {
  std::string out;
  for (llvm::StringRef text = literal.text.substr(1, literal.text.size() - 2); !text.empty();) {
    char letter = text.front();
    text = text.drop_front();
    if (letter == '\\')
      readEscape(text, out, literal.location, diags);
    else
      out += letter;
  }
  for (const ast::Expr *next : literal.operands)
    out += readString(*next, diags);
  return out;
}

} // namespace costream
