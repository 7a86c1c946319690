// The control flow of composite bodies.
#include "frontend/Elaborator.h"
#include "frontend/Limits.h"

#include <llvm/Support/SaveAndRestore.h>

namespace costream {

using Kind = ast::Stmt::Kind;

Elaborator::LiveScope::LiveScope(Elaborator &owner, Scope &parent)
    : Scope(&parent), owner_(owner), outer_(std::exchange(owner.scope_, this)) {}

Elaborator::LiveScope::~LiveScope() {
  for (const auto &entry : symbols())
    if (entry.second.variable)
      owner_.program_.evaluator.forget(*entry.second.variable);
  owner_.scope_ = outer_;
}

Elaborator::Elaborator(Program &program, const ast::Unit &unit)
    : program_(program), diags_(program.diags), operators_(program), wiring_(program.diags),
      scope_(&program.fileScope) {
  for (const ast::Composite *composite : unit.composites)
    if (auto [first, isNew] = composites_.emplace(composite->name, composite); !isNew)
      reportRedefinition(diags_, composite->name, composite->location, first->second->location);
  diags_.setContext([this](Diagnostics::Report &report) { explain(report); });
}

Elaborator::~Elaborator() { diags_.setContext({}); }

/// Names the instances that lead to an error, innermost first. `Main` goes without saying.
void Elaborator::explain(Diagnostics::Report &report) const {
  constexpr size_t shownAtEachEnd = 4;
  for (size_t at = frames_.size(); at-- > 1;) {
    if (at <= shownAtEachEnd || at + shownAtEachEnd >= frames_.size())
      report.note(frames_[at].location, "in '{}', added here", frames_[at].description);
    else if (at == shownAtEachEnd + 1)
      report.note({}, "and in {} more", frames_.size() - 1 - 2 * shownAtEachEnd);
  }
}

std::optional<StreamGraph> Elaborator::run(const std::string &path) {
  auto main = composites_.find("Main");
  if (main == composites_.end()) {
    auto near = llvm::find_if(composites_, [](const auto &entry) {
      return llvm::StringRef(entry.first).lower() == "main";
    });
    diags_.error(near == composites_.end() ? Location() : near->second->location,
                 "'{}' has no 'composite Main()', where a program starts", path);
    return std::nullopt;
  }
  attempt([&] { instantiateMain(*main->second); });
  if (diags_.hasErrors())
    return std::nullopt;
  if (program_.mustRestart)
    throw Restart{};
  if (wiring_.nodeCount() == 0)
    diags_.error(main->second->location, "'Main' builds no operator");
  std::optional<StreamGraph> graph = wiring_.finish();
  if (graph)
    program_.finish(*graph);
  return diags_.hasErrors() ? std::nullopt : std::move(graph);
}

NodeId Elaborator::addNode(Node::Kind kind, std::string_view name, Location location) {
  checkSize(wiring_.nodeCount(), location);
  return wiring_.addNode({kind, std::string(name), frames_.back().path, location});
}

void Elaborator::checkSize(size_t count, Location location) {
  if (count < limits::nodes)
    return;
  diags_.error(program_.runningLoop.id ? program_.runningLoop : location,
               "the graph has more than {} parts; does this ever end?", limits::nodes);
  throw GiveUp{};
}

void Elaborator::runBody(const ast::Stmt &body) {
  if (runScoped(&body) != Flow::Next)
    fail(diags_, body.location, "a 'break' or 'continue' in these braces is outside any loop");
}

Elaborator::Flow Elaborator::runAll(std::span<const ast::Stmt *const> statements) {
  Flow flow = Flow::Next;
  for (size_t i = 0; i < statements.size() && flow == Flow::Next; ++i)
    attempt([&] { flow = run(*statements[i]); });
  return flow;
}

Elaborator::Flow Elaborator::runScoped(const ast::Stmt *stmt) {
  if (!stmt)
    return Flow::Next;
  LiveScope inner(*this, *scope_);
  return stmt->kind == Kind::Block ? runAll(stmt->statements) : run(*stmt);
}

Elaborator::Flow Elaborator::run(const ast::Stmt &stmt) {
  llvm::SaveAndRestore<int> deeper(depth_, depth_ + 1);
  if (depth_ > limits::treeDepth) {
    diags_.error(stmt.location, "statements nest more than {} deep here", limits::treeDepth);
    throw GiveUp{};
  }
  if (diags_.errorCount() > limits::errors)
    throw GiveUp{};
  switch (stmt.kind) {
  case Kind::Block: return runScoped(&stmt);
  case Kind::If: return runScoped(lowering().holds(*stmt.expr) ? stmt.body : stmt.otherwise);
  case Kind::Switch: return runSwitch(stmt);
  case Kind::Break: return Flow::Break;
  case Kind::Continue: return Flow::Continue;
  case Kind::Declaration: lowering().declare(*stmt.declaration); break;
  case Kind::Expression: runExpression(*stmt.expr); break;
  case Kind::For:
  case Kind::Do: onlyComputes(stmt) ? lowering().execute(stmt) : runLoop(stmt); break;
  case Kind::Case:
  case Kind::Return: lowering().execute(stmt); break; // For its error.
  case Kind::Operator: addOperator(stmt); break;
  case Kind::Pipeline:
  case Kind::Splitjoin: addStructure(stmt); break;
  case Kind::Add: planAdd(stmt); break;
  case Kind::Split:
  case Kind::Join: planRouter(stmt); break;
  }
  return Flow::Next;
}

void Elaborator::runLoop(const ast::Stmt &stmt) {
  LiveScope inner(*this, *scope_);
  llvm::SaveAndRestore<Location> running(program_.runningLoop, stmt.location);
  int64_t errors = diags_.errorCount();
  if (stmt.start)
    run(*stmt.start);
  auto goesOn = [&] { return !stmt.expr || lowering().holds(*stmt.expr); };
  for (bool again = stmt.kind == Kind::Do || goesOn(); again; again = goesOn()) {
    program_.charge(stepsPerAction, stmt.location);
    if (runScoped(stmt.body) == Flow::Break || diags_.errorCount() != errors)
      return;
    if (stmt.step)
      lowering().execute(*stmt.step);
  }
}

Elaborator::Flow Elaborator::runSwitch(const ast::Stmt &stmt) {
  int64_t selector = lowering().constant(*stmt.expr, "'switch'");
  std::span<const ast::Stmt *const> all = stmt.body->statements;
  auto at = llvm::find_if(all, [&](const ast::Stmt *child) {
    return child->kind == Kind::Case && child->expr &&
           lowering().constant(*child->expr, "a case") == selector;
  });
  if (at == all.end())
    at = llvm::find_if(
        all, [](const ast::Stmt *child) { return child->kind == Kind::Case && !child->expr; });
  std::vector<const ast::Stmt *> taken;
  std::copy_if(at, all.end(), std::back_inserter(taken),
               [](const ast::Stmt *child) { return child->kind != Kind::Case; });
  LiveScope inner(*this, *scope_);
  return runAll(taken) == Flow::Continue ? Flow::Continue : Flow::Next;
}

void Elaborator::runExpression(const ast::Expr &expr) {
  if (std::optional<Heading> heading = compositeCallOf(expr))
    callComposite(std::move(*heading));
  else
    lowering().execute(expr);
}

/// Whether `stmt` builds no part of the graph, and has no type that could change from one
/// iteration to the next.
bool Elaborator::onlyComputes(const ast::Stmt &stmt) {
  if (stmt.kind >= Kind::Operator || (stmt.kind == Kind::Expression && compositeCallOf(*stmt.expr)))
    return false;
  if (stmt.declaration && llvm::any_of(stmt.declaration->declarators, [](const auto *declarator) {
        return !declarator->derivations.empty();
      }))
    return false;
  return llvm::all_of(stmt.children(),
                      [&](const ast::Stmt *child) { return onlyComputes(*child); });
}

} // namespace costream
