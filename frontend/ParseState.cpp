#include "frontend/ParseState.h"

#include "frontend/Failure.h"
#include "frontend/Limits.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

using Kind = ParseState::Kind;

std::string_view aliasOf(Kind kind) {
  return Parser::symbol_name(static_cast<Parser::symbol_kind_type>(kind));
}

std::unordered_map<std::string_view, Kind> makeSpellings() {
  std::unordered_map<std::string_view, Kind> kinds;
  for (int kind = Kind::T_COMPOSITE; kind <= Kind::T_NOT_EQUAL; ++kind)
    kinds[aliasOf(static_cast<Kind>(kind))] = static_cast<Kind>(kind);
  for (const char *word :
       {"void", "_Bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"})
    kinds[word] = Kind::T_BASIC_TYPE;
  for (const char *word :
       {"const", "volatile", "static", "extern", "typedef", "inline", "register"})
    kinds[word] = Kind::T_QUALIFIER;
  for (const char *symbol : {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
    kinds[symbol] = Kind::T_COMPOUND_ASSIGN;
  return kinds;
}

bool isOneOf(Kind kind, std::initializer_list<Kind> kinds) {
  return llvm::is_contained(kinds, kind);
}

/// The most useful short account of what could have come next.
std::string summarize(const std::vector<Kind> &expected) {
  auto allows = [&](Kind kind) { return llvm::is_contained(expected, kind); };
  if (allows(Kind::T_WORK))
    return "a declaration, 'init', 'work' or 'window'";
  if (allows(Kind::T_COMPOSITE))
    return "a declaration or a composite";
  if (allows(Kind::T_IF))
    return "a statement";
  if (allows(Kind::T_NUMBER))
    return "an expression";
  if (allows(Kind::T_NAME))
    return "a name";
  if (expected.size() > 3) {
    for (Kind kind : {Kind::T_SEMICOLON, Kind::T_CLOSE_BRACKET, Kind::T_CLOSE_BRACE, Kind::T_COLON})
      if (allows(kind))
        return fmt::format("'{}'", aliasOf(kind));
    if (allows(Kind::T_BASIC_TYPE))
      return "a type";
    return allows(Kind::T_CLOSE) ? "')'" : allows(Kind::T_PLUS) ? "an operator" : "'>'";
  }
  std::string text;
  for (Kind kind : expected)
    text += fmt::format("{}'{}'", text.empty() ? "" : " or ", aliasOf(kind));
  return text;
}

} // namespace

ParseState::ParseState(Kind start, const Tokens &tokens, ast::Unit &unit, Diagnostics &diags)
    : unit(unit), tokens_(tokens), diags_(diags), start_(start) {}

void ParseState::inherit(const ast::Unit &prelude) {
  for (const ast::Declaration *declaration : prelude.declarations)
    if (declaration->specifiers[0]->text == "typedef")
      for (const ast::Declarator *declarator : declaration->declarators)
        braces_[0].isType[declarator->name] = true;
}

int ParseState::next(Parser::semantic_type &value) {
  if (start_)
    return *std::exchange(start_, std::nullopt);
  lastOpener_ = openBrackets_.empty() ? nullptr : openBrackets_.back();
  if (position_++ >= tokens_.size())
    return Kind::T_YYEOF;
  const Token &token = tokens_[position_ - 1];
  lastKind_ = classify(position_ - 1);
  lineHasError_ &= !token.startsLine;
  trackBrackets(token);
  if (lastKind_ != Kind::T_YYUNDEF)
    value.emplace<const Token *>(&token);
  return lastKind_;
}

Kind ParseState::classify(size_t position) const {
  static const auto spellings = makeSpellings();
  const Token &token = tokens_[position];
  if (auto found = spellings.find(token.text); found != spellings.end())
    return found->second;
  switch (token.kind) {
  case Token::Kind::Name: return namesType(position) ? Kind::T_TYPE_NAME : Kind::T_NAME;
  case Token::Kind::Number: return Kind::T_NUMBER;
  case Token::Kind::Character: return Kind::T_CHARACTER;
  case Token::Kind::String: return Kind::T_STRING;
  default: return Kind::T_YYUNDEF;
  }
}

bool ParseState::namesType(size_t position) const {
  bool mayStartType =
      isOneOf(lastKind_, {Kind::T_SEMICOLON, Kind::T_OPEN_BRACE, Kind::T_CLOSE_BRACE, Kind::T_OPEN,
                          Kind::T_COMMA, Kind::T_LESS, Kind::T_COLON, Kind::T_QUALIFIER,
                          Kind::T_PARAM, Kind::T_INPUT, Kind::T_OUTPUT});
  if (!mayStartType || position + 1 == tokens_.size())
    return false;
  const Token &after = tokens_[position + 1];
  if (after.is(";") || after.is("="))
    return false;
  // Two names in a row can only be a declaration. If the type is unknown, lowering will say so.
  if (after.kind == Token::Kind::Name && !after.startsLine)
    return true;
  for (const Braces &braces : llvm::reverse(braces_))
    if (auto found = braces.isType.find(tokens_[position].text); found != braces.isType.end())
      return found->second;
  return false;
}

void ParseState::trackBrackets(const Token &token) {
  if (token.is("(") || token.is("[") || token.is("{"))
    openBrackets_.push_back(&token);
  else if ((token.is(")") || token.is("]") || token.is("}")) && !openBrackets_.empty())
    openBrackets_.pop_back();
  if (std::max(openBrackets_.size(), braces_.size()) > limits::nesting)
    fail(diags_, token.location, "brackets nest more than {} deep", limits::nesting);

  // A declarator is reduced only after its ';' has been read, so the typedef lasts one token more.
  if (position_ > 1 && tokens_[position_ - 2].is(";")) {
    braces_.back().isInTypedef = false;
    parameters_.clear();
  }
  if (token.is("typedef")) {
    braces_.back().isInTypedef = true;
  } else if (token.is("{")) {
    braces_.emplace_back();
    for (std::string_view name : std::exchange(parameters_, {}))
      braces_.back().isType[name] = false;
  } else if (token.is("}") && braces_.size() > 1) {
    braces_.pop_back();
  }
}

const ast::Declarator *ParseState::declare(const ast::Declarator *declarator) {
  braces_.back().isType[declarator->name] = braces_.back().isInTypedef;
  return declarator;
}

const ast::Declaration *ParseState::parameter(const ast::Declaration *declaration) {
  parameters_.push_back(declaration->declarators[0]->name);
  return declaration;
}

void ParseState::reportSyntaxError(const std::vector<Kind> &expected) {
  bool isAtEnd = position_ > tokens_.size();
  size_t position = std::min(position_ - 1, tokens_.size());
  const Token &token = tokens_[position - isAtEnd];
  bool isKnown = isAtEnd || lastKind_ != Kind::T_YYUNDEF;
  std::string wanted = summarize(expected);
  if (wanted == "';'" && isKnown && !hasFailed_ && (isAtEnd || token.startsLine || token.is("}"))) {
    const Token &last = tokens_[position - 1];
    diags_.error(last.location, "expected ';' after '{}'", last.text);
    throw MissingSemicolon{position};
  }

  // Later errors on a line, or at the end, are nearly always the parser finding its feet again.
  bool isEcho = std::exchange(lineHasError_, true) || (isAtEnd && hasFailed_);
  hasFailed_ = true;
  if (isEcho)
    return;
  if (token.kind == Token::Kind::Stray && (token.text[0] == '"' || token.is("'"))) {
    diags_.error(token.location, "this quote is not closed on its line");
  } else if (token.kind == Token::Kind::Stray) {
    diags_.error(token.location, "stray '{}'; outside comments and strings, use C's ASCII symbols",
                 token.text);
  } else if (bool lacksBrace = isAtEnd || token.is("composite"); lacksBrace && lastOpener_) {
    diags_
        .error(token.location, "a closing bracket is missing before {}",
               isAtEnd ? "the end of the file" : "this composite")
        .note(lastOpener_->location, "this '{}' is still open", lastOpener_->text);
  } else if (isAtEnd) {
    diags_.error(token.location, "expected {} after '{}'", wanted, token.text);
  } else if (wanted == "a name" && lastKind_ >= Kind::T_COMPOSITE && lastKind_ <= Kind::T_JOIN) {
    diags_.error(token.location, "expected a name, but '{}' is a keyword", token.text);
  } else {
    diags_.error(token.location, "expected {} before '{}'{}", wanted, token.text,
                 adviceFor(token, expected));
  }
}

std::string ParseState::adviceFor(const Token &token, const std::vector<Kind> &expected) const {
  auto allows = [&](Kind kind) { return llvm::is_contained(expected, kind); };
  bool isName = isOneOf(lastKind_, {Kind::T_NAME, Kind::T_TYPE_NAME});
  std::vector<std::string_view> keywords;
  for (Kind kind : expected)
    if (isName && kind >= Kind::T_COMPOSITE)
      keywords.push_back(aliasOf(kind));
  if (std::string spelling = suggest(token.text, keywords); !spelling.empty())
    return spelling;
  if (allows(Kind::T_WORK))
    return "; statements go inside 'init' or 'work'";
  if (isOneOf(lastKind_, {Kind::T_INPUT, Kind::T_OUTPUT}) && allows(Kind::T_BASIC_TYPE))
    return "; ports belong to a composite, as in 'composite Name(input stream<int x> In)'";
  if (lastOpener_ && lastOpener_ != tokens_.data() && std::prev(lastOpener_)->is("window") &&
      !allows(Kind::T_SEMICOLON))
    return "; write 'In sliding(peek, pop);' or 'Out tumbling(count);'";
  return "";
}

void Parser::report_syntax_error(const context &where) const {
  std::vector<symbol_kind_type> symbols(YYNTOKENS);
  symbols.resize(where.expected_tokens(symbols.data(), YYNTOKENS));
  std::vector<Kind> expected;
  for (symbol_kind_type symbol : symbols)
    expected.push_back(static_cast<Kind>(symbol));
  state.reportSyntaxError(expected);
}

/// Bison calls this only for a `syntax_error` that an action throws, and none does.
void Parser::error(const std::string &) {}

void ParseState::checkDepth(int depth, Location location) {
  if (depth > limits::treeDepth)
    fail(diags_, location, "this is nested more than {} deep; split it into several statements",
         limits::treeDepth);
}

ast::Expr *ParseState::finish(ast::Expr expr) {
  for (const ast::Expr *operand : expr.operands)
    expr.depth = std::max(expr.depth, operand->depth + 1);
  checkDepth(expr.depth, expr.location);
  return keep(std::move(expr));
}

ast::Expr *ParseState::expr(ast::Expr::Kind kind, const Token *token, ast::Exprs operands,
                            const ast::Declaration *type) {
  return finish({kind, token->text, token->location, std::move(operands), type});
}

const ast::Expr *ParseState::call(const ast::Expr *callee, ast::Exprs arguments) {
  arguments.insert(arguments.begin(), callee);
  return finish({ast::Expr::Kind::Call, callee->text, callee->location, std::move(arguments)});
}

const ast::Stmt *ParseState::stmt(ast::Stmt stmt) {
  for (const ast::Stmt *child : stmt.children())
    stmt.depth = std::max(stmt.depth, child->depth + 1);
  checkDepth(stmt.depth, stmt.location);
  return keep(std::move(stmt));
}

const ast::Stmt *ParseState::declarationStmt(const ast::Declaration *declaration) {
  return stmt({.kind = ast::Stmt::Kind::Declaration,
               .location = declaration->specifiers[0]->location,
               .declaration = declaration});
}

const ast::Stmt *ParseState::operatorStmt(const ast::Expr *heading, const ast::Operator *op,
                                          const Token *closingBrace, bool hasSemicolon) {
  if (!hasSemicolon && !hasFailed_)
    diags_.warning(closingBrace->location, "expected ';' after the operator");
  return stmt({.kind = ast::Stmt::Kind::Operator,
               .location = heading->location,
               .expr = heading,
               .op = op});
}

const ast::Stmt *ParseState::structure(std::pair<ast::Stmt::Kind, const Token *> keyword,
                                       const ast::Expr *outputs, ast::Exprs inputs,
                                       const ast::Stmt *body) {
  auto [kind, token] = keyword;
  const ast::Expr *heading = call(expr(ast::Expr::Kind::Name, token), std::move(inputs));
  if (outputs)
    heading = finish({ast::Expr::Kind::Assign, "=", token->location, {outputs, heading}});
  return stmt({kind, token->location, heading, body});
}

void ParseState::setOnce(const ast::Stmt *&part, const Token *keyword, const ast::Stmt *block) {
  if (part)
    diags_.error(keyword->location, "an operator has only one '{}'", keyword->text)
        .note(part->location, "the first is here");
  part = block;
}

const ast::Specifier *ParseState::specifier(ast::Specifier::Kind kind, const Token *token) {
  return keep(ast::Specifier{kind, token->text, token->location});
}

const ast::Specifier *ParseState::definition(ast::Specifier::Kind kind, const Token *keyword,
                                             const Token *tag, ast::Declarations fields,
                                             std::vector<const ast::Declarator *> enumerators) {
  return keep(ast::Specifier{kind, tag ? tag->text : "", (tag ? tag : keyword)->location, true,
                             std::move(fields), std::move(enumerators)});
}

ast::Declarator *ParseState::declarator(const Token *name) {
  const Token &nearest = name ? *name : tokens_[std::min(position_, tokens_.size()) - 1];
  return keep(ast::Declarator{name ? name->text : "", nearest.location});
}

ast::Declarator *ParseState::derive(ast::Declarator *declarator, ast::Derivation derivation) {
  declarator->derivations.push_back(std::move(derivation));
  return declarator;
}

ast::Declarator *ParseState::initialize(ast::Declarator *declarator, const ast::Expr *initializer) {
  declarator->initializer = initializer;
  return declarator;
}

ast::Port ParseState::likeLastPort(const ast::Port &last, const ast::Declaration *declaration) {
  if (declaration->specifiers.empty())
    declaration = keep(ast::Declaration{last.declaration->specifiers, declaration->declarators});
  return {last.isInput, declaration};
}

} // namespace costream
