// The program as it was written. Names are not resolved and nothing has a type: both depend on the
// instance of a composite. Texts point into the source, and nodes belong to a `Unit`.
#pragma once

#include "ir/Location.h"

#include <deque>
#include <string_view>
#include <tuple>
#include <vector>

namespace costream::ast {

struct Declaration;
struct Stmt;

struct Expr {
  enum class Kind : uint8_t {
    Name,
    Number,
    Character,
    String,      ///< The operands are the literals that follow it directly.
    Unary,       ///< + - ! ~ * &
    Prefix,      ///< ++ --
    Postfix,     ///< ++ --
    Binary,      ///< Arithmetic, bits and comparisons.
    Logical,     ///< && ||
    Assign,      ///< = += and so on.
    Conditional, ///< ?:
    Comma,
    Call, ///< The callee, then the arguments.
    Index,
    Member, ///< `text` is the field. `p->x` is `(*p).x`.
    Cast,
    Sizeof, ///< Of `type`, or else of the operand.
    List,   ///< An initialiser in braces.
  };

  Kind kind = Kind::Name;
  std::string_view text; ///< The token that says most about it: a name, a literal or an operator.
  Location location;
  std::vector<const Expr *> operands;
  const Declaration *type = nullptr;
  int depth = 1;

  const Expr &operator[](size_t index) const { return *operands[index]; }
};

using Exprs = std::vector<const Expr *>;
using Declarations = std::vector<const Declaration *>;

/// One step from a declared name out towards its base type.
struct Derivation {
  enum class Kind : uint8_t { Pointer, ConstPointer, Array, Function };

  Kind kind = Kind::Pointer;
  Location location;
  const Expr *length = nullptr;
  Declarations parameters;
};

struct Declarator {
  std::string_view name; ///< Empty in a cast, and perhaps in a prototype.
  Location location;
  std::vector<Derivation> derivations;
  const Expr *initializer = nullptr;

  bool isFunction() const {
    return !derivations.empty() && derivations[0].kind == Derivation::Kind::Function;
  }
};

struct Specifier {
  enum class Kind : uint8_t { Keyword, TypeName, Struct, Enum, Stream };

  Kind kind = Kind::Keyword;
  std::string_view text; ///< For a struct or an enum this is its tag, if it has one.
  Location location;
  bool hasBody = false;
  Declarations fields;
  std::vector<const Declarator *> enumerators;
};

struct Declaration {
  std::vector<const Specifier *> specifiers;
  /// Exactly one for a cast, a parameter, a stream's field or a function with a body.
  std::vector<const Declarator *> declarators;
  const Stmt *body = nullptr;
};

/// `In sliding(2, 1);`
struct Window {
  const Expr *stream = nullptr;
  const Expr *shape = nullptr; ///< A call.
};

struct Operator {
  Declarations state;
  const Stmt *init = nullptr;
  const Stmt *work = nullptr;
  std::vector<Window> windows;
};

struct Stmt {
  enum class Kind : uint8_t {
    Block,
    Declaration,
    Expression, ///< In a composite, this may be a call of another: `y = F(x)(3);`.
    If,         ///< `body` and `otherwise`.
    For,        ///< `while` too. Any of `start`, `expr` and `step` may be absent.
    Do,
    Switch,
    Case, ///< A label on its own. `default` has no `expr`.
    Break,
    Continue,
    Return,
    // The rest build the graph.
    Operator, ///< `expr` is the heading, `y = F(x)`.
    /// `expr` is the heading, `y = pipeline(x)`, or absent after `add`.
    Pipeline,
    Splitjoin,
    Add, ///< A call in `expr`, or a pipeline or splitjoin in `body`.
    Split,
    Join,
  };

  Kind kind = Kind::Block;
  Location location;
  const Expr *expr = nullptr;
  const Stmt *body = nullptr;
  const Stmt *otherwise = nullptr;
  const Stmt *start = nullptr;
  const Expr *step = nullptr;
  std::vector<const Stmt *> statements;
  const Declaration *declaration = nullptr;
  const Operator *op = nullptr;
  int depth = 1;

  /// The statements directly inside this one.
  std::vector<const Stmt *> children() const {
    std::vector<const Stmt *> all = statements;
    for (const Stmt *child : {start, body, otherwise})
      if (child)
        all.push_back(child);
    return all;
  }
};

struct Port {
  bool isInput = false;
  const Declaration *declaration = nullptr; ///< It has no specifiers if the port has no type.
};

struct Composite {
  std::string_view name;
  Location location;
  std::vector<Port> ports;
  Declarations params;
  const Stmt *body = nullptr;
};

class Unit {
public:
  Declarations declarations;
  std::vector<const Composite *> composites;
  const Expr *condition = nullptr; ///< All that there is in the unit of an `#if`.

  template <class Node>
  Node *keep(Node node) {
    return &std::get<std::deque<Node>>(nodes_).emplace_back(std::move(node));
  }

private:
  std::tuple<std::deque<Expr>, std::deque<Declarator>, std::deque<Specifier>,
             std::deque<Declaration>, std::deque<Operator>, std::deque<Stmt>, std::deque<Composite>>
      nodes_;
};

} // namespace costream::ast
