// The typed, structured code inside operators and functions. Nodes are immutable and shared.
//
// Expressions have no effects: the frontend turns assignments, `++` and calls into statements, in
// left-to-right order, and makes every conversion explicit. An expression can still fault, through
// an index or an integer division.
#pragma once

#include "ir/Location.h"
#include "ir/Op.h"
#include "ir/Type.h"

#include <variant>

namespace costream {

/// Identified by its address; the name is only for people, and need not be unique.
struct Variable {
  enum class Storage : uint8_t {
    Local,    ///< Lives from its `Declare`, or is a function's parameter.
    State,    ///< One for each instance of an operator; starts as zero.
    Input,    ///< A read-only array of `peek` tokens.
    Output,   ///< An array of `push` tokens; zero at the start of each firing.
    Constant, ///< Always holds `contents`.
    Global,   ///< One for the program, and some operator writes it; starts as `contents`.
    Extern,   ///< Like `Global`, but whoever runs the program may set it.
  };

  std::string name;
  Type type;
  Storage storage = Storage::Local;
  Location location;
  Bytes contents;
};
using VariableRef = std::shared_ptr<const Variable>;

struct Expr;
using ExprRef = std::shared_ptr<const Expr>;

/// The kinds from `Variable` to `Dereference` are places: they can be assigned, and as operands
/// they give what they hold.
struct Expr {
  enum class Kind : uint8_t {
    Literal,     ///< `value`.
    Apply,       ///< `op` on `operands`. `Op::Select` evaluates only the operand that it picks.
    Variable,    ///< `variable`.
    Element,     ///< `operands[0][operands[1]]`: an array place and any integer. Checked.
    Member,      ///< Field number `field` of the struct place `operands[0]`.
    Dereference, ///< The `type` that the pointer `operands[0]` points to.
    AddressOf,   ///< A pointer to the place `operands[0]`, which may be just past an array.
    Advance,     ///< The pointer `operands[0]` moved by the `I64` `operands[1]`, in bytes.
    /// A pointer as a `U64` or the reverse, by `type`: for null, comparisons and differences.
    PointerCast,
  };

  Kind kind = Kind::Literal;
  Type type;
  Location location;
  std::vector<ExprRef> operands;
  Value value;
  Op op = Op::Convert;
  VariableRef variable;
  int field = 0;

  bool isPlace() const { return kind >= Kind::Variable && kind <= Kind::Dereference; }
};

ExprRef makeLiteral(Value value, Location location = {});
/// Folds literal operands, unless that would fault.
ExprRef makeApply(Op op, Scalar type, std::vector<ExprRef> operands, Location location = {});
ExprRef makeVariable(VariableRef variable, Location location = {});
ExprRef makeElement(ExprRef array, ExprRef index, Location location = {});
ExprRef makeMember(ExprRef object, int field, Location location = {});

struct Function;
struct Stmt;
using Block = std::vector<Stmt>;

/// Starts the life of a `Local`, as zero. It ends with the enclosing block.
struct Declare {
  VariableRef variable;
};

/// Both sides have the same type, which may be an aggregate. The target is located first.
struct Assign {
  ExprRef target;
  ExprRef value;
};

/// Conditions are `int`s.
struct If {
  ExprRef condition;
  Block then;
  Block otherwise;
};

/// `for (; condition; step) body`. A `Continue` goes to `step`, which may itself `Break`.
struct Loop {
  ExprRef condition;
  Block body;
  Block step;
};

struct Break {};
struct Continue {};

/// Leaves a function, an `init` or a firing. `value` is null unless a function returns one.
struct Return {
  ExprRef value;
};

/// `result` is a place, or null.
struct Call {
  const Function *callee = nullptr; ///< Owned by the `StreamGraph`.
  std::vector<ExprRef> arguments;
  ExprRef result;
};

/// Stores the instance's next random `double` in [0, 1).
struct Random {
  ExprRef result;
};

/// Prints its items with nothing between them: a float with six decimals, an 8-bit integer as a
/// character, and a pointer as the C string that it points to.
struct Print {
  std::vector<std::variant<std::string, ExprRef>> items;
};

struct Stmt {
  std::variant<Declare, Assign, If, Loop, Break, Continue, Return, Call, Random, Print> node;
  Location location;
};

struct Function {
  std::string name;
  Location location;
  Type result;
  std::vector<VariableRef> parameters;
  /// Absent for a host function, which the C library or `--link` supplies under `name`.
  std::optional<Block> body;
};

} // namespace costream
