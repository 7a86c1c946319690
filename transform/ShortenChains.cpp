#include "transform/ShortenChains.h"

#include "ir/Walk.h"
#include "transform/Contract.h"
#include "transform/Effects.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

bool isFloatOp(const Expr &expr, Op op) {
  return expr.kind == Expr::Kind::Apply && expr.op == op && isFloat(expr.type.scalar());
}

bool truncates(const Block &code) {
  bool found = false;
  forEachExpr(code, [&](const ExprRef &expr) {
    found |= expr->kind == Expr::Kind::Apply && expr->op == Op::Convert &&
             !isFloat(expr->type.scalar()) && isFloat(expr->operands[0]->type.scalar());
  });
  return found;
}

/// `expr` as a `type`, where that is exact: an unsuffixed literal makes a comparison `double`.
ExprRef narrowed(const ExprRef &expr, Scalar type) {
  if (isFloatOp(*expr, Op::Convert) && expr->operands[0]->type == type && type == Scalar::F32)
    return expr->operands[0];
  if (expr->kind == Expr::Kind::Literal && isFloat(expr->value.type))
    if (Value value = Value::ofReal(type, expr->value.asReal());
        value.asReal() == expr->value.asReal())
      return makeLiteral(value, expr->location);
  return expr;
}

/// `condition ? then : otherwise` as an absolute value, or as the select that `ExprPrinter` takes
/// for a minimum or a maximum. Null if it is neither.
ExprRef withoutBranch(const Expr &condition, const ExprRef &then, const ExprRef &otherwise) {
  if (!then->type.isScalar() || !isFloat(then->type.scalar()) ||
      condition.kind != Expr::Kind::Apply || condition.op < Op::Less ||
      condition.op > Op::GreaterEqual)
    return nullptr;
  const Scalar type = then->type.scalar();
  const bool isLess = condition.op <= Op::LessEqual;
  const ExprRef low = narrowed(condition.operands[isLess ? 0 : 1], type);
  const ExprRef high = narrowed(condition.operands[isLess ? 1 : 0], type);
  auto isAbs = [](const Expr &zero, const Expr &value, const Expr &plain, const Expr &negated) {
    return zero.kind == Expr::Kind::Literal && zero.value.isZero() && isSame(value, plain) &&
           isFloatOp(negated, Op::Negate) && isSame(value, *negated.operands[0]);
  };
  if (isAbs(*high, *low, *otherwise, *then))
    return makeApply(Op::Abs, type, {low}, condition.location);
  if (isAbs(*low, *high, *then, *otherwise))
    return makeApply(Op::Abs, type, {high}, condition.location);
  const bool picksLow = isSame(*then, *low) && isSame(*otherwise, *high);
  if (!picksLow && !(isSame(*then, *high) && isSame(*otherwise, *low)))
    return nullptr;
  const ExprRef test = makeApply(picksLow ? Op::Less : Op::Greater, Scalar::I32, {then, otherwise});
  return makeApply(Op::Select, type, {test, then, otherwise}, condition.location);
}

const Assign *soleAssign(const Block &block) {
  return block.size() == 1 ? std::get_if<Assign>(&block[0].node) : nullptr;
}

void removeBranch(Stmt &stmt) {
  const auto *test = std::get_if<If>(&stmt.node);
  const Assign *then = test ? soleAssign(test->then) : nullptr;
  if (!then)
    return;
  const Assign *otherwise = soleAssign(test->otherwise);
  if (otherwise ? !isSame(*then->target, *otherwise->target) : !test->otherwise.empty())
    return;
  if (ExprRef value =
          withoutBranch(*test->condition, then->value, otherwise ? otherwise->value : then->target))
    stmt.node = Assign{then->target, value};
}

/// Which variables are computed from which, whatever the order of the statements.
class Dependences {
public:
  using Variables = llvm::SetVector<const Variable *>;

  explicit Dependences(const Block &code) {
    forEachStmt(code, [&](const Stmt &stmt) {
      if (const ExprRef target = targetOf(stmt))
        forEachOperand(stmt, [&](const ExprRef &operand) {
          forEachExpr(operand, [&](const ExprRef &expr) {
            if (expr->variable && operand != target)
              users_[expr->variable.get()].insert(rootOf(*target).get());
          });
        });
    });
  }

  /// Whether `expr` reads `source`, or something that is computed from it.
  bool follows(const ExprRef &expr, const Variable *source) {
    Variables &followers = followers_[source];
    if (followers.insert(source))
      for (size_t index = 0; index < followers.size(); ++index)
        followers.set_union(users_[followers[index]]);
    bool found = false;
    forEachExpr(expr, [&](const ExprRef &part) {
      found |= part->variable && followers.contains(part->variable.get());
    });
    return found;
  }

private:
  llvm::DenseMap<const Variable *, Variables> users_;
  llvm::DenseMap<const Variable *, Variables> followers_;
};

} // namespace

std::vector<bool> findTruncated(const StreamGraph &graph) {
  std::vector<bool> truncated(graph.nodes.size());
  auto leadsThere = [&](EdgeId edge) -> bool { return truncated[graph.edges[edge].to]; };
  auto calleeTruncates = [](const Function *callee) { return truncates(*callee->body); };
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const Node &node = graph.nodes[id];
    truncated[id] = llvm::any_of(node.outputs, leadsThere) ||
                    (node.op && (truncates(node.op->work) ||
                                 llvm::any_of(effectsOf(node.op->work).callees, calleeTruncates)));
  }
  return truncated;
}

Block shortenChains(const Operator &op) {
  Block work = rewrite(op.work, [](const ExprRef &expr) {
    const ExprRef simpler =
        isFloatOp(*expr, Op::Select)
            ? withoutBranch(*expr->operands[0], expr->operands[1], expr->operands[2])
            : nullptr;
    return simpler ? simpler : expr;
  });
  editStmts(work, removeBranch);

  Dependences dependences(work);
  editStmts(work, [&](Stmt &stmt) {
    auto *assign = std::get_if<Assign>(&stmt.node);
    if (const Variable *target = assign ? rootOf(*assign->target).get() : nullptr)
      assign->value = rewrite(assign->value, [&](const ExprRef &expr) {
        // A multiply-add takes longer than an addition, so it gains only where the product is
        // waited for.
        return contractSum(expr,
                           [&](const ExprRef &part) { return dependences.follows(part, target); });
      });
  });
  return work;
}

} // namespace costream
