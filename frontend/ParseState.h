// All that the grammar calls: its supply of tokens, its error messages and the makers of its nodes.
#pragma once

#include "frontend/Parser.h"

#include <optional>
#include <unordered_map>

namespace costream {

class ParseState {
public:
  using Kind = Parser::token::token_kind_type;

  /// Ends a parse, which can start again with a ';' put before the token at `position`.
  struct MissingSemicolon {
    size_t position;
  };

  ParseState(Kind start, const Tokens &tokens, ast::Unit &unit, Diagnostics &diags);

  /// Makes the typedefs of `prelude` known.
  void inherit(const ast::Unit &prelude);
  int next(Parser::semantic_type &value);
  void reportSyntaxError(const std::vector<Kind> &expected);
  bool hasFailed() const { return hasFailed_; }

  template <class Node>
  Node *keep(Node node) {
    return unit.keep(std::move(node));
  }
  ast::Expr *expr(ast::Expr::Kind kind, const Token *token, ast::Exprs operands = {},
                  const ast::Declaration *type = nullptr);
  const ast::Expr *call(const ast::Expr *callee, ast::Exprs arguments);
  const ast::Stmt *stmt(ast::Stmt stmt);
  const ast::Stmt *declarationStmt(const ast::Declaration *declaration);
  const ast::Stmt *operatorStmt(const ast::Expr *heading, const ast::Operator *op,
                                const Token *closingBrace, bool hasSemicolon);
  const ast::Stmt *structure(std::pair<ast::Stmt::Kind, const Token *> keyword,
                             const ast::Expr *outputs, ast::Exprs inputs, const ast::Stmt *body);
  void setOnce(const ast::Stmt *&part, const Token *keyword, const ast::Stmt *block);

  const ast::Specifier *specifier(ast::Specifier::Kind kind, const Token *token);
  const ast::Specifier *definition(ast::Specifier::Kind kind, const Token *keyword,
                                   const Token *tag, ast::Declarations fields,
                                   std::vector<const ast::Declarator *> enumerators);
  /// `name` may be null.
  ast::Declarator *declarator(const Token *name);
  static ast::Declarator *derive(ast::Declarator *declarator, ast::Derivation derivation);
  static ast::Declarator *initialize(ast::Declarator *declarator, const ast::Expr *initializer);
  /// A port with no direction has that of the last one, and its type too if it has none.
  ast::Port likeLastPort(const ast::Port &last, const ast::Declaration *declaration);

  /// Notes whether the name is a type from here to the end of the enclosing braces.
  const ast::Declarator *declare(const ast::Declarator *declarator);
  /// Notes that the name is no type in the braces that come next.
  const ast::Declaration *parameter(const ast::Declaration *declaration);

  ast::Unit &unit;

private:
  struct Braces {
    std::unordered_map<std::string_view, bool> isType;
    bool isInTypedef = false;
  };

  Kind classify(size_t position) const;
  bool namesType(size_t position) const;
  /// What ends the message of a syntax error at `token`. It may be empty.
  std::string adviceFor(const Token &token, const std::vector<Kind> &expected) const;
  void trackBrackets(const Token &token);
  void checkDepth(int depth, Location location);
  ast::Expr *finish(ast::Expr expr);

  const Tokens &tokens_;
  Diagnostics &diags_;
  std::optional<Kind> start_;
  size_t position_ = 0; ///< After the token that the parser has last been given.
  Kind lastKind_ = Kind::T_SEMICOLON;
  std::vector<Braces> braces_{1};
  std::vector<std::string_view> parameters_;
  std::vector<const Token *> openBrackets_;
  const Token *lastOpener_ = nullptr; ///< The innermost open bracket before that token.
  bool lineHasError_ = false;
  bool hasFailed_ = false;
};

} // namespace costream
