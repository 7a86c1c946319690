// C's macros, expanded so that each token remembers where it was written and what brought it in.
#pragma once

#include "frontend/Lexer.h"

#include <span>
#include <unordered_map>

namespace costream {

/// Throws `Failure` after an error.
class Macros {
public:
  explicit Macros(Diagnostics &diags) : diags_(diags) {}

  /// `line` is what follows `#define`, and starts with a name.
  void define(std::span<const Token> line);
  void undefine(std::string_view name) { macros_.erase(name); }
  bool isDefined(std::string_view name) const { return macros_.contains(name); }
  /// Lets the program replace every macro so far without a warning.
  void markStandard();

  Tokens expand(std::span<const Token> tokens);

private:
  struct Macro {
    Location location;
    bool takesArguments = false;
    bool isVariadic = false;
    bool isStandard = false;
    bool isExpanding = false;
    std::vector<std::string_view> parameters;
    Tokens body;
  };

  struct Item {
    Token token;
    bool isFinal = false;  ///< Named a macro inside its own expansion, so it never expands.
    Macro *ends = nullptr; ///< If set, this is no token but the end of that macro's expansion.
  };
  using Items = std::vector<Item>;

  size_t readParameters(std::span<const Token> line, Macro &macro);
  Items expand(const Items &items, int depth);
  std::vector<Items> takeArguments(Items &pending, const Token &name, const Macro &macro);
  Items substitute(const Macro &macro, const Token &name, const std::vector<Items> &arguments,
                   int depth);
  Token stringize(const Items &argument, Location location);
  Token makeToken(const std::string &text, Location location);
  void charge(size_t tokens, Location location);

  Diagnostics &diags_;
  std::unordered_map<std::string_view, Macro> macros_;
  size_t produced_ = 0;
};

} // namespace costream
