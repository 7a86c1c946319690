#include "transform/loops/Inspector.h"

#include "ir/Evaluator.h"
#include "transform/loops/Prune.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace costream::loops {
namespace {

constexpr int64_t stepsPerRun = 100'000'000;
constexpr int64_t largestWatchedPlace = 64;
constexpr int64_t largestWatchedVariable = 64 << 20;

/// Cuts code down to what no token decides.
class Slicer {
public:
  /// Appends what must run where `expr` is evaluated. `whole` says that it is no part of a place.
  using Probe = llvm::function_ref<void(const ExprRef &expr, bool whole, bool isWrite, Block &out)>;

  explicit Slicer(const Block &code) : known_(declaredIn(code)) {
    for (size_t before = 0; std::exchange(before, known_.size()) != known_.size();)
      dropUnknown(code);
  }

  bool knows(const ExprRef &expr) const {
    return llvm::all_of(mentionedIn(expr), [&](const VariableRef &variable) {
      return known_.contains(variable) || variable->storage == Variable::Storage::Constant;
    });
  }

  Block slice(const Block &code, Probe probe) const {
    Block out;
    for (const Stmt &stmt : code) {
      const ExprRef target = targetOf(stmt);
      forEachOperand(stmt, [&](const ExprRef &operand) {
        visit(operand, /*whole=*/true, operand == target, probe, out);
      });
      Stmt kept = stmt;
      editBlocks(kept, [&](Block &inner) { inner = slice(inner, probe); });
      if (isKnown(stmt)) {
        out.push_back(std::move(kept));
      } else if (const auto *branch = std::get_if<If>(&kept.node)) {
        out.push_back({If{mayBe(branch->condition, true), branch->then}});
        out.push_back({If{mayBe(branch->condition, false), branch->otherwise}});
      } else {
        forEachBlock(kept, [&](const Block &inner) { llvm::append_range(out, inner); });
      }
    }
    return out;
  }

private:
  bool isKnown(const Stmt &stmt) const {
    if (const auto *declare = std::get_if<Declare>(&stmt.node))
      return known_.contains(declare->variable);
    if (const auto *assign = std::get_if<Assign>(&stmt.node))
      return knows(assign->target) && knows(assign->value);
    if (const auto *branch = std::get_if<If>(&stmt.node))
      return knows(branch->condition);
    const auto *loop = std::get_if<Loop>(&stmt.node);
    return loop && knows(loop->condition) && !hasJump(loop->body) && !hasJump(loop->step);
  }

  /// Known code that says whether `condition` can be `truth`, as in `l > i && a[i] > a[l]`.
  ExprRef mayBe(const ExprRef &condition, bool truth) const {
    const std::vector<ExprRef> &operands = condition->operands;
    if (knows(condition))
      return binary(truth ? Op::NotEqual : Op::Equal, condition, 0);
    if (isApply(*condition, Op::Select))
      return binary(Op::Or, both(mayBe(operands[0], true), mayBe(operands[1], truth)),
                    both(mayBe(operands[0], false), mayBe(operands[2], truth)));
    const bool testsZero = (isApply(*condition, Op::Equal) || isApply(*condition, Op::NotEqual)) &&
                           isSame(*operands[1], *integer(0));
    return testsZero ? mayBe(operands[0], truth == (condition->op == Op::NotEqual)) : integer(1);
  }

  void dropUnknown(const Block &code) {
    forEachStmt(code, [&](const Stmt &stmt) {
      if (!isKnown(stmt))
        known_.set_subtract(changedBy({stmt}));
    });
  }

  void visit(const ExprRef &expr, bool whole, bool isWrite, Probe probe, Block &out) const {
    const std::vector<ExprRef> &operands = expr->operands;
    if (isApply(*expr, Op::Select) && knows(operands[0])) {
      visit(operands[0], /*whole=*/true, /*isWrite=*/false, probe, out);
      If arms{operands[0]};
      visit(operands[1], /*whole=*/true, /*isWrite=*/false, probe, arms.then);
      visit(operands[2], /*whole=*/true, /*isWrite=*/false, probe, arms.otherwise);
      out.push_back({std::move(arms)});
      return;
    }
    for (size_t at = 0; at < operands.size(); ++at)
      visit(operands[at], at > 0 || !expr->isPlace(), /*isWrite=*/false, probe, out);
    probe(expr, whole, isWrite, out);
  }

  Variables known_;
};

ExprRef offsetOf(const Expr &place) {
  if (place.variable)
    return integer(0);
  const Expr &outer = *place.operands[0];
  return binary(
      Op::Add, offsetOf(outer),
      place.kind == Expr::Kind::Member
          ? integer(outer.type.fields()[place.field].offset)
          : binary(Op::Multiply, convert(place.operands[1], Scalar::I32), place.type.size()));
}

/// Notes, for each scalar of a variable, which iterations have touched it. Iterations are numbered
/// on from one run of the loop to the next, so notes from before `first` are stale.
struct Shadow {
  ExprRef now = makeVariable(makeLocal("now", Scalar::I32));
  ExprRef first = makeVariable(makeLocal("first", Scalar::I32));
  ExprRef clash = makeVariable(makeLocal("clash", Scalar::I32));
  std::unordered_map<VariableRef, std::pair<ExprRef, ExprRef>> notes;

  void touch(const VariableRef &variable, const ExprRef &offset, bool isWrite, Block &out) {
    const int64_t unit = variable->type.alignment();
    auto [entry, isNew] = notes.try_emplace(variable);
    if (isNew)
      for (ExprRef *array : {&entry->second.first, &entry->second.second})
        *array = makeVariable(
            makeLocal("note", Type::arrayOf(Scalar::I32, variable->type.size() / unit)));
    const ExprRef at = define(out, makeLocal("at", Scalar::I32), binary(Op::Divide, offset, unit));
    const ExprRef toucher = makeElement(entry->second.first, at);
    const ExprRef writer = makeElement(entry->second.second, at);
    const Block stop{{Assign{clash, integer(1)}}, {Return{}}};
    const Block shared =
        isWrite ? stop : Block{{If{binary(Op::GreaterEqual, writer, first), stop}}};
    out.push_back({If{binary(Op::Less, toucher, first),
                      {{Assign{toucher, now}}},
                      {{If{binary(Op::NotEqual, toucher, now), shared}}}}});
    if (isWrite)
      out.push_back({Assign{writer, now}});
  }
};

} // namespace

std::optional<Bytes> Inspector::run(const Block &code, const VariableRef &result) {
  const Block pruned = declareIndices(prune(code, {}));
  const int64_t budget = std::clamp<int64_t>(stepsLeft_, 0, stepsPerRun);
  Evaluator evaluator;
  evaluator.setStepBudget(budget);
  const bool failed = evaluator.run(pruned).has_value();
  stepsLeft_ -= budget - evaluator.stepsLeft();
  const std::span<const std::byte> bytes = evaluator.bytesOf(result);
  return failed ? std::nullopt : std::optional(Bytes(bytes.begin(), bytes.end()));
}

Checks::Sites Inspector::findFailing(const Block &code, const Checks::Sites &sites) {
  if (sites.empty())
    return sites;
  const Slicer slicer(code);
  Checks::Sites failing;
  const VariableRef flags = makeLocal("fails", Type::arrayOf(Scalar::U8, std::ssize(sites)));
  const Block sliced = slicer.slice(code, [&](const ExprRef &expr, bool, bool, Block &out) {
    const std::optional<Checks::Site> site = Checks::siteOf(*expr);
    if (!site || !sites.contains(*site))
      return;
    const ExprRef value = convert(expr->operands[1], Scalar::U64);
    if (!slicer.knows(value)) {
      failing.insert(*site);
      return;
    }
    const ExprRef flag =
        makeElement(makeVariable(flags), integer(std::distance(sites.begin(), sites.find(*site))));
    out.push_back(
        {If{expr->isPlace() ? binary(Op::GreaterEqual, value, expr->operands[0]->type.length())
                            : binary(Op::Equal, value, 0),
            {{Assign{flag, integer(1, Scalar::U8)}}}}});
  });
  const std::optional<Bytes> fails = failing == sites ? std::nullopt : run(sliced, flags);
  if (!fails)
    return sites;
  for (auto [site, flag] : llvm::zip(sites, *fails))
    if (flag != std::byte{})
      failing.insert(site);
  return failing;
}

bool Inspector::areIndependent(llvm::ArrayRef<VariableRef> around, const Stmt &loop,
                               const Variables &variables) {
  Shadow shadow;
  const ExprRef next = binary(Op::Add, shadow.now, 1);
  Block body = bodyOf(loop);
  body.insert(body.begin(), {Assign{shadow.now, next}});
  Block code{{Declare{shadow.now->variable}}, {Declare{shadow.first->variable}}};
  llvm::append_range(code, makeLoops(around, {{Assign{shadow.first, next}},
                                              makeLoop(indexOf(loop), std::move(body))}));
  const Slicer slicer(code);
  bool isFollowed = true;
  const Block sliced =
      slicer.slice(code, [&](const ExprRef &place, bool whole, bool isWrite, Block &out) {
        const VariableRef root = whole && place->isPlace() ? rootOf(*place) : nullptr;
        if (!variables.contains(root))
          return;
        const ExprRef offset = offsetOf(*place);
        isFollowed &= slicer.knows(offset) && place->type.size() <= largestWatchedPlace &&
                      root->type.size() <= largestWatchedVariable;
        for (int64_t at = 0; isFollowed && at < place->type.size(); at += place->type.alignment())
          shadow.touch(root, binary(Op::Add, offset, at), isWrite, out);
      });
  return isFollowed && run(sliced, shadow.clash->variable) == Bytes(sizeof(int32_t));
}

} // namespace costream::loops
