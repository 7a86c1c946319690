#include "frontend/Parse.h"

#include "frontend/Failure.h"
#include "frontend/ParseState.h"

namespace costream {
namespace {

/// Each of these would otherwise show as many syntax errors, none of them the reason.
void refuseUnsupported(const Tokens &tokens, Diagnostics &diags) {
  auto textAt = [&](size_t at) { return at < tokens.size() ? tokens[at].text : ""; };
  for (size_t at = 0; at < tokens.size(); ++at) {
    const Token &token = tokens[at];
    if (token.is("import") && textAt(at + 1) == "Matrix")
      fail(diags, token.location, "the Matrix dialect is not supported; use arrays and loops");
    if (token.is("sequential") && textAt(at - 1) == "=" && textAt(at + 1) == "(")
      fail(diags, token.location,
           "the 'sequential' dialect is not supported; write each layer as an operator");
    if (token.is("goto"))
      fail(diags, token.location, "'goto' is not supported; use a loop, 'break' or 'return'");
    if (token.is("union"))
      fail(diags, token.location, "unions are not supported; use a struct");
  }
}

std::unique_ptr<ast::Unit> parse(ParseState::Kind start, Tokens tokens, const ast::Unit *prelude,
                                 Diagnostics &diags) {
  for (int repairs = 0; repairs <= Diagnostics::maxPrinted; ++repairs) {
    auto unit = std::make_unique<ast::Unit>();
    ParseState state(start, tokens, *unit, diags);
    if (prelude)
      state.inherit(*prelude);
    try {
      refuseUnsupported(tokens, diags);
      Parser(state).parse();
      return state.hasFailed() ? nullptr : std::move(unit);
    } catch (const ParseState::MissingSemicolon &missing) {
      Token semicolon{.kind = Token::Kind::Punctuator,
                      .location = tokens[missing.position - 1].location,
                      .text = ";"};
      tokens.insert(tokens.begin() + static_cast<ptrdiff_t>(missing.position), semicolon);
    } catch (const Failure &) {
      break;
    }
  }
  return nullptr;
}

} // namespace

std::unique_ptr<ast::Unit> parseProgram(Tokens tokens, const ast::Unit *prelude,
                                        Diagnostics &diags) {
  return parse(ParseState::Kind::T_START_PROGRAM, std::move(tokens), prelude, diags);
}

std::unique_ptr<ast::Unit> parseCondition(Tokens tokens, Diagnostics &diags) {
  return parse(ParseState::Kind::T_START_CONDITION, std::move(tokens), nullptr, diags);
}

} // namespace costream
