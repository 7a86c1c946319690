#include "frontend/Program.h"

#include "frontend/Limits.h"
#include "frontend/Lowering.h"
#include "ir/Walk.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SaveAndRestore.h>

namespace costream {
namespace {

constexpr int64_t foldingSteps = 100'000;
/// Folding is often tried in vain, so it counts for less than what a program asks for.
constexpr int64_t foldingStepsPerStep = 8;
/// What the frontend's own work costs, in the evaluator's steps.
constexpr int64_t stepsPerDeclaration = 1000;
constexpr int64_t stepsPerCandidate = 100;
constexpr int64_t bytesPerStep = 8;

bool isShared(const Variable &variable) {
  return variable.storage == Variable::Storage::Global ||
         variable.storage == Variable::Storage::Extern;
}

/// Whether `block` and `result` read only constants and what `block` itself declares.
bool isClosed(const Block &block, const ExprRef &result) {
  std::unordered_set<const Variable *> declared;
  bool closed = true;
  forEachStmt(block, [&](const Stmt &stmt) {
    // A store to a constant is one of the wrong guesses that `Changes` is about to put right.
    if (ExprRef target = targetOf(stmt); target && rootOf(*target))
      closed &= declared.contains(rootOf(*target).get());
    if (const auto *declare = std::get_if<Declare>(&stmt.node))
      declared.insert(declare->variable.get());
  });
  auto check = [&](const ExprRef &expr) {
    if (expr->variable && expr->variable->storage != Variable::Storage::Constant)
      closed &= declared.contains(expr->variable.get());
  };
  forEachExpr(block, check);
  forEachExpr(result, check);
  return closed;
}

} // namespace

Reach reachOf(const std::vector<const Block *> &blocks) {
  Reach reach;
  std::unordered_set<const void *> seen;
  std::vector<const Block *> work = blocks;
  for (size_t i = 0; i < work.size(); ++i) {
    const Block &block = *work[i];
    forEachExpr(block, [&](const ExprRef &expr) {
      if (expr->variable && isShared(*expr->variable) && seen.insert(expr->variable.get()).second)
        reach.globals.push_back(expr->variable);
      if (expr->kind == Expr::Kind::AddressOf)
        reach.changed.insert(rootOf(*expr->operands[0]).get());
    });
    forEachStmt(block, [&](const Stmt &stmt) {
      if (ExprRef target = targetOf(stmt))
        reach.changed.insert(rootOf(*target).get());
      const auto *call = std::get_if<Call>(&stmt.node);
      if (!call || !seen.insert(call->callee).second)
        return;
      reach.functions.push_back(call->callee);
      if (call->callee->body)
        work.push_back(&*call->callee->body);
    });
  }
  return reach;
}

Program::Program(Diagnostics &diags, Changes &changes, int64_t steps)
    : diags(diags), changes(changes) {
  evaluator.setStepBudget(steps);
}

void Program::declare(const ast::Unit &prelude, const ast::Unit &unit) {
  declareIn(preludeScope, prelude);
  declareIn(fileScope, unit);
}

void Program::declareIn(Scope &scope, const ast::Unit &unit) {
  // Definitions come first, so that a function needs no prototype and a prototype means nothing.
  for (const ast::Declaration *declaration : unit.declarations)
    if (declaration->body)
      declareFunction(scope, *declaration, *declaration->declarators[0]);
  for (const ast::Declaration *declaration : unit.declarations) {
    charge(stepsPerDeclaration, declaration->specifiers[0]->location);
    if (!declaration->body)
      Lowering(*this, scope, Lowering::Site::File).declare(*declaration);
  }
}

void Program::declareFunction(Scope &scope, const ast::Declaration &declaration,
                              const ast::Declarator &declarator) {
  const Symbol *old = scope.findHere(declarator.name);
  if (!declarator.isFunction())
    diags.error(declarator.location, "expected a function's parameters after '{}'",
                declarator.name);
  else if (!old)
    scope.put(declarator.name, {.kind = Symbol::Kind::Function,
                                .location = declarator.location,
                                .declaration = &declaration,
                                .declarator = &declarator});
  else if (declaration.body || old->kind != Symbol::Kind::Function)
    reportRedefinition(diags, declarator.name, declarator.location, old->location);
}

bool Program::isAtFileScope(std::string_view key, const Symbol &symbol) {
  return fileScope.find(key) == &symbol;
}

Scope &Program::scopeOf(const Symbol &function) {
  return preludeScope.findHere(function.declarator->name) == &function ? preludeScope : fileScope;
}

const Callee &Program::calleeOf(const Symbol &symbol) {
  if (auto found = callees_.find(&symbol); found != callees_.end()) {
    if (found->second.function)
      return found->second;
    if (!diags.hasErrors())
      diags.error(symbol.location, "the type of '{}' depends on itself", symbol.declarator->name);
    throw Failure{};
  }
  Callee &callee = callees_[&symbol];
  callee = Lowering(*this, scopeOf(symbol), Lowering::Site::Function)
               .signatureOf(*symbol.declaration, *symbol.declarator);
  if (!symbol.declaration->body)
    return callee;
  if ((functionDepths_ += symbol.declaration->body->depth) > limits::functionDepths) {
    diags.error(symbol.location,
                "the functions' depths of nesting add up to more than the limit of {}",
                limits::functionDepths);
    throw GiveUp{};
  }
  pending_.push_back({&symbol, &callee});
  return callee;
}

void Program::lowerFunctions() {
  llvm::SaveAndRestore<bool> busy(isLoweringFunctions_, true);
  for (; !pending_.empty(); pending_.pop_front()) {
    auto [symbol, callee] = pending_.front();
    int64_t errors = diags.errorCount();
    for (bool isStale = true; isStale && diags.errorCount() == errors;) {
      Lowering lowering(*this, scopeOf(*symbol), Lowering::Site::Function);
      callee->function->body = lowering.functionBody(*callee, *symbol->declaration->body);
      isStale = lowering.isStale();
    }
    hasBrokenFunction_ |= diags.errorCount() != errors;
  }
}

void Program::checkFunctions(const ast::Unit &unit) {
  for (const ast::Declaration *declaration : unit.declarations) {
    const Symbol *symbol =
        declaration->body ? fileScope.findHere(declaration->declarators[0]->name) : nullptr;
    if (symbol && symbol->declaration == declaration)
      attempt([&] { calleeOf(*symbol); });
  }
  lowerFunctions();
}

VariableRef Program::constant(Variable variable) {
  variable.storage = Variable::Storage::Constant;
  charge(variable.type.size() / bytesPerStep, variable.location);
  size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char *>(variable.contents.data()), variable.contents.size()});
  hash ^= std::hash<std::string>()(variable.name);
  for (auto [at, end] = constants_.equal_range(hash); at != end; ++at)
    if (const Variable &old = *at->second;
        old.name == variable.name && old.type == variable.type && old.contents == variable.contents)
      return at->second;
  keep(variable);
  return constants_.emplace(hash, std::make_shared<Variable>(std::move(variable)))->second;
}

VariableRef Program::addGlobal(Variable variable) {
  keep(variable);
  return globals_.emplace_back(std::make_shared<Variable>(std::move(variable)));
}

void Program::keep(const Variable &variable) {
  limitData(keptBytes_ += variable.type.size(), "the globals and constant tables",
            variable.location);
}

void Program::limitData(int64_t bytes, std::string_view what, Location location) {
  if (bytes <= limits::dataBytes)
    return;
  diags.error(location, "{} take more than the limit of {} MiB", what, limits::dataBytes >> 20);
  throw GiveUp{};
}

void Program::setAddresses(const VariableRef &global, Block code) {
  if (code.empty())
    return;
  if (std::optional<Fault> fault = evaluator.run(code))
    fail(diags, fault->location, "{}", fault->message);
  std::span<std::byte> bytes = evaluator.bytesOf(global);
  addresses_[global.get()] = {std::move(code), Bytes(bytes.begin(), bytes.end())};
}

/// Each global's pointers are set by the first `init` whose operator can reach that global.
void Program::setAddressesInInits(StreamGraph &graph) {
  std::unordered_set<const Operator *> seen;
  for (Node &node : graph.nodes) {
    if (addresses_.empty() || !node.op || !seen.insert(node.op.get()).second)
      continue;
    std::vector<VariableRef> globals = reachOf({&node.op->init, &node.op->work}).globals;
    Block code;
    for (size_t i = 0; i < globals.size(); ++i)
      if (auto entry = addresses_.extract(globals[i].get())) {
        llvm::append_range(globals, reachOf({&entry.mapped().code}).globals);
        llvm::append_range(code, entry.mapped().code);
      }
    if (code.empty())
      continue;
    auto first = std::make_shared<Operator>(*node.op);
    first->init.insert(first->init.begin(), code.begin(), code.end());
    node.op = std::move(first);
  }
}

void Program::run(const Block &block) {
  if (block.empty())
    return;
  lowerFunctions();
  if (mustRestart)
    throw Restart{};
  Reach reach = reachOf({&block});
  if (hasBrokenFunction_ && !reach.functions.empty())
    throw Failure{};
  for (const VariableRef &global : reach.globals)
    if (global->storage == Variable::Storage::Extern)
      fail(diags, block.back().location,
           "'{}' is extern, so it has no value at compile time; read it inside an operator",
           global->name);
  std::optional<Fault> fault = evaluator.run(block);
  limitData(evaluator.freeLocalBytes(), "the variables of the composites", block.back().location);
  if (fault && fault->kind == Fault::Kind::Steps)
    failEndless(runningLoop.id ? runningLoop : fault->location);
  if (fault && fault->kind == Fault::Kind::Refused)
    fail(diags, fault->location, "this cannot run at compile time; move it into an operator");
  if (fault)
    fail(diags, fault->location, "{}", fault->message);
}

std::optional<Value> Program::fold(const Block &block, const ExprRef &result) {
  if (!isClosed(block, result))
    return std::nullopt;
  if (!reachOf({&block}).functions.empty()) {
    if (isLoweringFunctions_) // The callee may be the very function that is half done.
      return std::nullopt;
    lowerFunctions();
    if (mustRestart)
      throw Restart{};
    if (hasBrokenFunction_ || !reachOf({&block}).globals.empty())
      return std::nullopt;
  }

  auto holder = std::make_shared<Variable>(Variable{"folded", result->type});
  Block code = block;
  code.push_back({Assign{makeVariable(holder), result}});
  int64_t budget = evaluator.stepsLeft();
  evaluator.setStepBudget(foldingSteps);
  std::optional<Value> value;
  if (!evaluator.run(enclose(std::move(code))))
    value = Value::load(result->type.scalar(), evaluator.bytesOf(holder).data());
  evaluator.forget(*holder);
  const int64_t used = foldingSteps - evaluator.stepsLeft();
  evaluator.setStepBudget(budget);
  charge(used / foldingStepsPerStep, result->location);
  return value;
}

void Program::charge(int64_t steps, Location location) {
  if (diags.errorCount() > limits::errors)
    throw GiveUp{};
  if (steps > evaluator.stepsLeft())
    failEndless(runningLoop.id ? runningLoop : location);
  evaluator.setStepBudget(evaluator.stepsLeft() - steps);
}

std::string Program::suggestFor(std::string_view name, const std::vector<std::string_view> &known) {
  charge(std::ssize(known) * (stepsPerCandidate + std::ssize(name)), {});
  return suggest(name, known);
}

void Program::failEndless(Location location) {
  diags.error(location, "building the graph takes more than {} steps; does this ever end?",
              limits::constructionSteps);
  throw GiveUp{};
}

void Program::finish(StreamGraph &graph) {
  for (const std::shared_ptr<Variable> &global : globals_) {
    std::span<std::byte> bytes = evaluator.bytesOf(global);
    Bytes contents(bytes.begin(), bytes.end());
    auto set = addresses_.find(global.get());
    if (!global->type.containsPointer())
      global->contents = std::move(contents);
    else if (contents != (set == addresses_.end() ? global->contents : set->second.result))
      diags.error(global->location, "'{}' holds a pointer, so only an operator can change it",
                  global->name);
  }
  setAddressesInInits(graph);

  llvm::SetVector<const Block *> blocks;
  for (const Node &node : graph.nodes)
    if (node.op) {
      blocks.insert(&node.op->init);
      blocks.insert(&node.op->work);
    }
  Reach reach = reachOf({blocks.begin(), blocks.end()});
  std::unordered_map<const Function *, std::shared_ptr<Function>> owners;
  for (const auto &[symbol, callee] : callees_)
    owners[callee.function.get()] = callee.function;
  for (const std::shared_ptr<Variable> &global : globals_)
    if (global->storage == Variable::Storage::Global && !reach.changed.contains(global.get()))
      global->storage = Variable::Storage::Constant;
  llvm::copy_if(reach.globals, std::back_inserter(graph.globals),
                [](const VariableRef &global) { return isShared(*global); });
  for (const Function *function : reach.functions)
    graph.functions.push_back(owners.at(function));
}

} // namespace costream
