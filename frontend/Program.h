// What all of a program's composites and operators share: its globals, its functions, its constant
// tables, and the evaluator that runs its code at compile time.
#pragma once

#include "frontend/Scope.h"
#include "ir/Evaluator.h"

#include <map>
#include <unordered_map>
#include <unordered_set>

namespace costream {

class Diagnostics;

/// A variable with a constant initialiser, and any global, is taken to be a constant until code
/// turns up that changes it. That goes here, from the variable's location to the change's, and
/// what was built on the wrong guess is built again.
using Changes = std::unordered_map<uint32_t, Location>;

/// Thrown to start again with a new `Program`, once a global has joined the `Changes`.
struct Restart {};
/// Thrown after an error that leaves nothing more to check.
struct GiveUp {};

struct Callee {
  std::shared_ptr<Function> function;
  CType result;
  std::vector<CType> parameters;
};

/// The globals and the functions that some code uses, itself or through calls, in order of use.
struct Reach {
  std::vector<VariableRef> globals;
  std::vector<const Function *> functions;
  /// The variables that it assigns or points to.
  std::unordered_set<const Variable *> changed;
};
Reach reachOf(const std::vector<const Block *> &blocks);

class Program {
public:
  Program(Diagnostics &diags, Changes &changes, int64_t steps);

  /// Declares everything but the composites, and computes the globals' first values.
  void declare(const ast::Unit &prelude, const ast::Unit &unit);
  /// Needs the file's scope or the prelude's. A repeated prototype changes nothing.
  void declareFunction(Scope &scope, const ast::Declaration &declaration,
                       const ast::Declarator &declarator);
  bool isAtFileScope(std::string_view key, const Symbol &symbol);

  /// The function's body waits for `lowerFunctions`.
  const Callee &calleeOf(const Symbol &symbol);
  void lowerFunctions();
  /// Reports the errors of functions that nothing calls. It comes last, so that what such a
  /// function would change stays constant.
  void checkFunctions(const ast::Unit &unit);

  /// Equal tables are one variable.
  VariableRef constant(Variable variable);
  VariableRef addGlobal(Variable variable);
  /// `code` gives the pointers in `global` their first values: now, and again when the program
  /// runs.
  void setAddresses(const VariableRef &global, Block code);
  Record &addRecord(std::string name) { return records_.emplace_back(Record{std::move(name)}); }

  /// Runs code of a composite's body or a global's initialiser. A fault is an error.
  void run(const Block &block);
  /// What `result` is after `block`, if they are quick and depend on constants alone.
  std::optional<Value> fold(const Block &block, const ExprRef &result);
  /// Counts the frontend's own work against the steps that construction may take.
  void charge(int64_t steps, Location location);
  /// As the function `suggest`, but charged, since a program may have very many names.
  std::string suggestFor(std::string_view name, const std::vector<std::string_view> &known);

  /// Gives `graph` the globals, as the composites left them, and the functions that it uses. A
  /// global that only composites changed becomes a constant.
  void finish(StreamGraph &graph);

  Diagnostics &diags;
  Changes &changes;
  bool mustRestart = false;
  Scope preludeScope{nullptr};
  Scope fileScope{&preludeScope};
  Evaluator evaluator;
  Location runningLoop; ///< The innermost loop that a composite's body is in.

private:
  struct Pending {
    const Symbol *symbol;
    Callee *callee;
  };

  struct Addresses {
    Block code;
    Bytes result; ///< The global in the evaluator, just after `code`.
  };

  void setAddressesInInits(StreamGraph &graph);
  void declareIn(Scope &scope, const ast::Unit &unit);
  Scope &scopeOf(const Symbol &function);
  void keep(const Variable &variable);
  void limitData(int64_t bytes, std::string_view what, Location location);
  [[noreturn]] void failEndless(Location location);

  std::deque<Record> records_;
  std::map<const Symbol *, Callee> callees_;
  std::deque<Pending> pending_;
  bool isLoweringFunctions_ = false;
  bool hasBrokenFunction_ = false;
  int64_t functionDepths_ = 0;
  int64_t keptBytes_ = 0; ///< Of the globals and the constants.
  std::unordered_multimap<size_t, VariableRef> constants_;
  std::vector<std::shared_ptr<Variable>> globals_;
  std::unordered_map<const Variable *, Addresses> addresses_;
};

} // namespace costream
