// Checks C and turns it into IR. One object lowers one function, operator or compile-time
// statement. Its parts are in the files Lower*.cpp.
//
// An error in an expression throws `Failure`. Statements and declarations catch it and go on.
#pragma once

#include "frontend/Failure.h"
#include "frontend/Program.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {

/// A lowered expression, whose effects have been emitted.
struct Operand {
  ExprRef expr; ///< Null for `void`.
  CType type;
  Location location;
  bool isPlace = false;
  Symbol *root = nullptr; ///< The variable that the place is part of, if it is known.
};

/// `block` as one statement, so that what it declares ends with it.
Block enclose(Block block);

class Lowering {
public:
  enum class Site : uint8_t {
    File,      ///< Runs at once, at compile time.
    Composite, ///< So does this.
    Function,
    Operator,
  };

  /// Declares into `scope`.
  Lowering(Program &program, Scope &scope, Site site)
      : program_(program), diags_(program.diags), scope_(&scope), site_(site) {}

  /// Whether a local that was taken to be constant has proved not to be.
  bool isStale() const { return isStale_; }

  // For code that runs at once.
  void execute(const ast::Stmt &stmt);
  void execute(const ast::Expr &expr);
  bool holds(const ast::Expr &condition);
  /// The value, as a constant of its own.
  Operand evaluate(const ast::Expr &expr);

  // For operators. What is lowered goes to the operator's `init` or `work`.
  void beginOperator(Operator &op) { op_ = &op; }
  void declareState(const ast::Declarations &declarations);
  Block body(const ast::Stmt &block);

  // For functions.
  Callee signatureOf(const ast::Declaration &declaration, const ast::Declarator &declarator);
  Block functionBody(const Callee &callee, const ast::Stmt &block);

  void declare(const ast::Declaration &declaration);
  /// Fails on a redefinition. The key is the name, unless one is given.
  Symbol &add(std::string_view name, Symbol symbol, std::string_view key = {});
  /// Needs a declaration with one declarator.
  CType typeOf(const ast::Declaration &declaration);
  /// An integer that the compiler must know. `what` names its role for the error.
  int64_t constant(const ast::Expr &expr, std::string_view what);
  /// As an assignment converts.
  Operand convert(const Operand &operand, const CType &type);
  /// Fails unless a variable can have this type.
  void requireObject(const CType &type, std::string_view name, Location location);

private:
  template <class... Args>
  [[noreturn]] void fail(Location location, fmt::format_string<Args...> format, Args &&...args) {
    costream::fail(diags_, location, format, std::forward<Args>(args)...);
  }

  // Lowering.cpp: emitting code, and running it.
  bool runsAtOnce() const { return site_ == Site::File || site_ == Site::Composite; }
  void emit(decltype(Stmt::node) node, Location location);
  void emit(Block block);
  /// What `step` emits, kept apart.
  Block collect(llvm::function_ref<void()> step);
  /// Lowers `step` and runs it.
  void perform(llvm::function_ref<void()> step);
  Operand temporary(const CType &type, Location location);
  /// A value that later effects cannot change.
  Operand save(const Operand &operand);
  /// The same place, located by values that later effects cannot change.
  ExprRef pin(const ExprRef &place);
  [[noreturn]] void failNotConstant(const ast::Expr &expr, const Block &effects,
                                    const ExprRef &value, std::string_view what);

  // LowerExpressions.cpp
  Operand lower(const ast::Expr &expr);
  void discard(const ast::Expr &expr);
  /// Lowers from left to right. `prepare` turns each into the value that is wanted.
  std::vector<Operand> sequence(std::span<const ast::Expr *const> exprs,
                                llvm::function_ref<Operand(const Operand &, size_t)> prepare);
  std::vector<Operand> values(std::span<const ast::Expr *const> exprs);
  Operand name(const ast::Expr &expr);
  [[noreturn]] void failUndeclared(const ast::Expr &expr);
  Operand text(const std::string &text, Location location);
  Operand index(const ast::Expr &expr);
  Operand member(const ast::Expr &expr);
  Operand sizeOf(const ast::Expr &expr);
  Operand assign(const ast::Expr &expr, bool needsValue);
  Operand conditional(const ast::Expr &expr);
  Operand logical(const ast::Expr &expr);
  void noteAssignment(const Operand &place);
  void noteChange(Symbol *symbol, Location location);

  // LowerOperations.cpp
  /// What a place holds; an array gives a pointer to its start.
  Operand value(const Operand &operand);
  Operand number(const Operand &operand, std::string_view user);
  Operand integer(const Operand &operand, std::string_view user);
  /// An `int` that is not zero if `operand` is true.
  ExprRef truth(const Operand &operand);
  Operand cast(const Operand &operand, const CType &type);
  Operand addressOf(const Operand &place, const CType &pointee);
  Operand dereference(const Operand &pointer, Location location);
  Operand advance(const Operand &pointer, const Operand &count, bool backwards, Location location);
  Operand unary(const ast::Expr &expr);
  Operand binary(std::string_view symbol, const Operand &left, const Operand &right,
                 Location location);
  Operand pointerBinary(Op op, const Operand &left, const Operand &right, Location location);
  /// Applies `op` once the operands have the type `type`.
  Operand operate(Op op, Scalar type, const std::vector<Operand> &operands, Location location);
  static Scalar commonType(Scalar a, Scalar b);

  // LowerCalls.cpp
  Operand call(const ast::Expr &expr, bool needsValue);
  Operand callFunction(const ast::Expr &expr, const Symbol &symbol, bool needsValue);
  std::optional<Operand> callBuiltin(const ast::Expr &expr);
  std::optional<Operand> callMath(const ast::Expr &expr);
  void requireArguments(const ast::Expr &call, size_t count, Location definition = {});
  [[noreturn]] void failUnknownFunction(const ast::Expr &callee);

  // LowerPrints.cpp
  void print(ast::Exprs items, std::string_view end, Location location);
  void printFormatted(const ast::Expr &call);
  bool printStreamed(const ast::Expr &expr);
  Operand printable(const Operand &operand);

  // LowerStatements.cpp
  void statement(const ast::Stmt &stmt);
  void tryStatement(const ast::Stmt &stmt);
  Block scoped(const ast::Stmt *stmt);
  /// Goes on after an error, so that the statement's body is still checked.
  ExprRef condition(const ast::Expr *expr);
  void ifStatement(const ast::Stmt &stmt);
  void loop(const ast::Stmt &stmt);
  void switchStatement(const ast::Stmt &stmt);
  void returnStatement(const ast::Stmt &stmt);

  // LowerTypes.cpp
  struct Specified {
    CType type;
    bool isStatic = false;
    bool isExtern = false;
    bool isTypedef = false;
  };
  Specified specified(const ast::Declaration &declaration);
  CType namedType(const ast::Specifier &specifier);
  CType structType(const ast::Specifier &specifier, std::string_view alias);
  CType enumType(const ast::Specifier &specifier);
  void defineRecord(Record &record, const ast::Specifier &specifier);
  CType derived(CType type, std::span<const ast::Derivation> derivations);
  CType parameterType(const ast::Declaration &parameter);

  // LowerDeclarations.cpp
  struct Initializer;
  void declareOne(const ast::Declaration &declaration, const Specified &base,
                  const ast::Declarator &declarator);
  void declareStream(const ast::Declarator &declarator, const CType &type);
  void declareVariable(const ast::Declarator &declarator, const CType &declared,
                       const Specified &base);
  void defineStatic(Symbol &symbol, Initializer initializer, bool isExtern);
  void defineLocal(Symbol &symbol, Initializer initializer, bool isGiven);
  void initialize(const VariableRef &variable, Initializer initializer);
  void readInitializer(Initializer &result, CType &type, int64_t offset, const ast::Expr &expr);
  void readList(Initializer &result, CType &type, int64_t offset,
                std::span<const ast::Expr *const> &items);
  bool initializesWhole(const CType &type, const ast::Expr &item);

  Program &program_;
  Diagnostics &diags_;
  Scope *scope_;
  Site site_;
  Block block_; ///< Where code goes.
  std::vector<VariableRef> temporaries_;
  Operator *op_ = nullptr;
  bool declaresState_ = false;
  CType result_; ///< Of the function.
  /// Counts the loops and labels so far: past one, a variable may no longer hold its first value.
  int epoch_ = 0;
  int loops_ = 0;
  int switches_ = 0;
  bool isStale_ = false;
};

/// The whole of `variable`.
Operand placeOf(const VariableRef &variable, const CType &type, Location location);
ExprRef makeInt(int64_t number, Location location = {});
/// The bytes of `place`, if it is a fixed part of a `Constant`.
const std::byte *constantBytesOf(const Expr &place);

} // namespace costream
