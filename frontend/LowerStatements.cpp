// C's statements, as the IR's two structures: `If` and `Loop`.
#include "frontend/Lowering.h"

#include <llvm/Support/SaveAndRestore.h>

#include <map>

namespace costream {
namespace {

using Kind = ast::Stmt::Kind;

/// Visits each `Jump` in `block` that belongs to no loop inside it.
template <class Jump, class Visit>
void forEachJump(Block &block, Visit visit) {
  for (Stmt &stmt : block) {
    if (auto *choice = std::get_if<If>(&stmt.node)) {
      forEachJump<Jump>(choice->then, visit);
      forEachJump<Jump>(choice->otherwise, visit);
    } else if (std::holds_alternative<Jump>(stmt.node)) {
      visit(stmt);
    }
  }
}

template <class Jump>
bool has(Block &block) {
  bool found = false;
  forEachJump<Jump>(block, [&](Stmt &) { found = true; });
  return found;
}

Stmt breakUnless(const ExprRef &condition, Location location) {
  ExprRef fails = makeApply(Op::Equal, Scalar::I32, {condition, makeInt(0)}, location);
  return {If{fails, {{Break{}, location}}, {}}, location};
}

/// The statements from one run of labels to the next.
struct Section {
  Block code;
  int firstEntry = 0; ///< The first section that falls through to this one.
};

/// Each section as an `If` on `entry`, the number of the section that the switch jumps to.
Block guardSections(std::vector<Section> sections, const ExprRef &entry, Location location) {
  Block declarations;
  Block guarded;
  for (int number = 0; Section & section : sections) {
    auto compare = [&](Op op, int bound) {
      return makeApply(op, Scalar::I32, {entry, makeInt(bound)}, location);
    };
    ExprRef isReached = compare(Op::Equal, number);
    if (section.firstEntry != number)
      isReached =
          makeApply(Op::And, Scalar::I32,
                    {compare(Op::GreaterEqual, section.firstEntry), compare(Op::LessEqual, number)},
                    location);
    Block code;
    for (Stmt &stmt : section.code) // A later section can see what this one declares.
      (std::holds_alternative<Declare>(stmt.node) ? declarations : code).push_back(std::move(stmt));
    if (!code.empty())
      guarded.push_back({If{isReached, std::move(code), {}}, location});
    ++number;
  }
  std::move(guarded.begin(), guarded.end(), std::back_inserter(declarations));
  return declarations;
}

} // namespace

void Lowering::tryStatement(const ast::Stmt &stmt) {
  attempt([&] { statement(stmt); });
}

Block Lowering::scoped(const ast::Stmt *stmt) {
  Scope inner(scope_);
  llvm::SaveAndRestore<Scope *> enter(scope_, &inner);
  return collect([&] {
    if (stmt && stmt->kind != Kind::Block)
      tryStatement(*stmt);
    else if (stmt)
      for (const ast::Stmt *child : stmt->statements)
        tryStatement(*child);
  });
}

void Lowering::statement(const ast::Stmt &stmt) {
  switch (stmt.kind) {
  case Kind::Block: return emit(scoped(&stmt));
  case Kind::Declaration: return declare(*stmt.declaration);
  case Kind::Expression: return discard(*stmt.expr);
  case Kind::If: return ifStatement(stmt);
  case Kind::For:
  case Kind::Do: return loop(stmt);
  case Kind::Switch: return switchStatement(stmt);
  case Kind::Case: fail(stmt.location, "a label must be directly inside the braces of a 'switch'");
  case Kind::Break:
    if (loops_ + switches_ == 0)
      fail(stmt.location, "'break' is outside any loop or switch");
    return emit(Break{}, stmt.location);
  case Kind::Continue:
    if (loops_ == 0)
      fail(stmt.location, "'continue' is outside any loop");
    return emit(Continue{}, stmt.location);
  case Kind::Return: return returnStatement(stmt);
  default:
    fail(stmt.location, "only a composite's body can build the graph{}",
         stmt.kind == Kind::Operator ? "; is a ';' missing before the '{'?" : "");
  }
}

ExprRef Lowering::condition(const ast::Expr *expr) {
  ExprRef test = makeInt(1);
  if (expr)
    attempt([&] { test = truth(lower(*expr)); });
  return test;
}

void Lowering::ifStatement(const ast::Stmt &stmt) {
  If choice{condition(stmt.expr), scoped(stmt.body), scoped(stmt.otherwise)};
  if (choice.condition->kind == Expr::Kind::Literal)
    emit(std::move(choice.condition->value.isZero() ? choice.otherwise : choice.then));
  else
    emit(std::move(choice), stmt.location);
}

void Lowering::loop(const ast::Stmt &stmt) {
  Scope inner(scope_);
  llvm::SaveAndRestore<Scope *> enter(scope_, &inner);
  llvm::SaveAndRestore<int> depth(loops_, loops_ + 1);
  if (stmt.start)
    tryStatement(*stmt.start);
  ++epoch_;

  Loop loop;
  Block test = collect([&] { loop.condition = condition(stmt.expr); });
  if (stmt.step)
    loop.step = collect([&] { attempt([&] { discard(*stmt.step); }); });
  loop.body = scoped(stmt.body);
  bool runsOnce = stmt.kind == Kind::Do && test.empty() &&
                  loop.condition->kind == Expr::Kind::Literal && loop.condition->value.isZero();
  if (runsOnce && !has<Break>(loop.body) && !has<Continue>(loop.body))
    return emit(std::move(loop.body));
  if (stmt.kind == Kind::Do || !test.empty()) {
    test.push_back(breakUnless(std::exchange(loop.condition, makeInt(1)), stmt.location));
    Block &place = stmt.kind == Kind::Do ? loop.step : loop.body;
    place.insert(place.begin(), test.begin(), test.end());
  }
  emit(std::move(loop), stmt.location);
}

void Lowering::switchStatement(const ast::Stmt &stmt) {
  Operand selector = integer(lower(*stmt.expr), "'switch'");
  selector = save(convert(selector, commonType(selector.type.scalar(), Scalar::I32)));
  Scope inner(scope_);
  llvm::SaveAndRestore<Scope *> enter(scope_, &inner);
  llvm::SaveAndRestore<int> depth(switches_, switches_ + 1);

  // No label leads to section 0, and -1 is the way past them all.
  std::vector<Section> sections(1);
  std::map<std::optional<uint64_t>, Location> labels;
  Operand entry = temporary(Scalar::I32, stmt.location);
  Block choice{{Assign{entry.expr, makeInt(-1)}, stmt.location}};
  auto closeSection = [&] {
    Block &code = sections.back().code;
    bool breaks = !code.empty() && std::holds_alternative<Break>(code.back().node);
    if (breaks)
      code.pop_back();
    return breaks || sections.size() == 1;
  };
  for (const ast::Stmt *child : stmt.body->statements) {
    if (child->kind != Kind::Case) {
      llvm::append_range(sections.back().code, collect([&] { tryStatement(*child); }));
      continue;
    }
    ++epoch_;
    int number = static_cast<int>(sections.size());
    sections.push_back({{}, closeSection() ? number : sections.back().firstEntry});
    Stmt jump{Assign{entry.expr, makeInt(number)}, child->location};
    std::optional<uint64_t> bits;
    if (child->expr) {
      Value label = Value::ofInteger(selector.type.scalar(), constant(*child->expr, "a case"));
      bits = label.bits;
      ExprRef matches = makeApply(Op::Equal, Scalar::I32, {selector.expr, makeLiteral(label)});
      choice.push_back({If{matches, {jump}, {}}, child->location});
    } else {
      choice.front() = jump;
    }
    if (auto [first, isNew] = labels.emplace(bits, child->location); !isNew)
      diags_.error(child->location, "this switch already has this label")
          .note(first->second, "it is here");
  }
  closeSection();
  emit(std::move(choice));

  Block code = guardSections(std::move(sections), entry.expr, stmt.location);
  if (!has<Break>(code))
    return emit(std::move(code));
  // A `break` from the middle of a section needs a loop to leave, which `continue` must get past.
  ExprRef continues = has<Continue>(code) ? temporary(Scalar::I32, stmt.location).expr : nullptr;
  forEachJump<Continue>(code, [&](Stmt &jump) {
    jump = enclose({{Assign{continues, makeInt(1)}, jump.location}, {Break{}, jump.location}})[0];
  });
  code.push_back({Break{}, stmt.location});
  emit(Loop{makeInt(1), std::move(code), {}}, stmt.location);
  if (continues)
    emit(If{continues, {{Continue{}, stmt.location}}, {}}, stmt.location);
}

void Lowering::returnStatement(const ast::Stmt &stmt) {
  if (runsAtOnce())
    fail(stmt.location, "a composite cannot 'return'; use 'if'");
  Operand result = stmt.expr ? lower(*stmt.expr) : Operand();
  if (result.expr && result_.isVoid())
    fail(stmt.location, "this 'return' cannot give a value");
  if (!result.expr && !result_.isVoid())
    fail(stmt.location, "this 'return' must give a value of type '{}'", toString(result_));
  emit(Return{result.expr ? convert(result, result_).expr : nullptr}, stmt.location);
}

} // namespace costream
