#include "ir/CertainFaults.h"

#include "ir/Diagnostics.h"
#include "ir/Walk.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <utility>

namespace costream {
namespace {

using Storage = Variable::Storage;

constexpr int64_t stepsForProgram = 60'000'000;
constexpr int64_t mostStepsForOperator = 10'000'000;
constexpr int64_t fewestStepsForOperator = 10'000;
constexpr int64_t mostBytesForOperator = 1 << 26;

bool comesFromOutside(const Variable &variable) {
  return variable.storage == Storage::Input || variable.storage == Storage::Global ||
         variable.storage == Storage::Extern;
}

/// Whether `block` and all that it calls do the same in every run.
bool isClosed(const Block &block) {
  bool closed = true;
  llvm::DenseSet<const Function *> seen;
  for (std::vector<const Block *> pending{&block}; closed && !pending.empty();) {
    const Block &code = *pending.back();
    pending.pop_back();
    forEachExpr(code, [&](const ExprRef &expr) {
      closed &= !expr->variable || !comesFromOutside(*expr->variable);
    });
    forEachStmt(code, [&](const Stmt &stmt) {
      closed &= !std::holds_alternative<Random>(stmt.node);
      const auto *call = std::get_if<Call>(&stmt.node);
      if (call && call->callee->body && seen.insert(call->callee).second)
        pending.push_back(&*call->callee->body);
    });
  }
  return closed;
}

/// Rewrites an operator so that it faults only where the original does for every input. A variable
/// becomes *unknown*, for good, once anything from outside may have reached it. Unknown variables
/// hold garbage, which is kept from indices, divisors and conditions.
class Slicer {
public:
  explicit Slicer(const Operator &op) : op_(op) {}

  Operator run() {
    Operator sliced = op_;
    sliced.init = sliceUnlessClosed(op_.init);
    if (leavesEarly_)
      markTargetsUnknown(op_.init);
    sliced.work = sliceUnlessClosed(op_.work);
    return sliced;
  }

private:
  Block sliceUnlessClosed(const Block &block) {
    if (!hasSliced_ && isClosed(block))
      return block;
    hasSliced_ = true;
    // Pointers are not followed, so whatever they can reach is unknown.
    for (const Block *code : {&op_.init, &op_.work})
      forEachExpr(*code, [&](const ExprRef &expr) {
        if (expr->kind == Expr::Kind::AddressOf)
          markUnknown(expr->operands[0]);
      });
    return slice(block);
  }

  bool isKnown(const ExprRef &expr) const {
    if (expr->variable)
      return !comesFromOutside(*expr->variable) && !unknown_.contains(expr->variable.get());
    return expr->kind != Expr::Kind::Dereference &&
           llvm::all_of(expr->operands, [&](const ExprRef &operand) { return isKnown(operand); });
  }

  void markUnknown(const ExprRef &place) {
    VariableRef root = place ? rootOf(*place) : nullptr;
    if (root && root->storage != Storage::Constant)
      unknown_.insert(root.get());
  }

  void markTargetsUnknown(const Block &block) {
    forEachStmt(block, [&](const Stmt &stmt) { markUnknown(targetOf(stmt)); });
  }

  static bool usesPointers(const Stmt &stmt) {
    bool found = false;
    forEachOperand(stmt, [&](const ExprRef &operand) {
      forEachExpr(operand, [&](const ExprRef &expr) { found |= expr->type.containsPointer(); });
    });
    return found;
  }

  /// Keeps the value of a known `expr`. Nothing unknown decides whether the result faults.
  ExprRef defuse(const ExprRef &expr) const {
    if (expr->operands.empty())
      return expr;
    auto safe = std::make_shared<Expr>(*expr);
    for (ExprRef &operand : safe->operands)
      operand = defuse(operand);
    auto replace = [&](size_t operand, int64_t number) {
      Scalar type = expr->operands[operand]->type.scalar();
      safe->operands[operand] = makeLiteral(Value::ofInteger(type, number));
    };
    bool isApply = expr->kind == Expr::Kind::Apply;
    if (isApply && expr->op == Op::Select && !isKnown(expr->operands[0])) {
      replace(1, 0);
      replace(2, 0);
    } else if (isApply && canFault(expr->op, expr->type.scalar()) && !isKnown(expr->operands[1])) {
      safe->op = Op::Add;
    } else if (expr->kind == Expr::Kind::Element && !isKnown(expr->operands[1])) {
      Scalar type = Scalar::I64;
      safe->operands[1] = makeApply(Op::And, type,
                                    {makeApply(Op::Convert, type, {safe->operands[1]}),
                                     makeLiteral(Value::ofInteger(type, 0))});
    }
    return safe;
  }

  /// Evaluates `expr` for its faults alone.
  void probe(const ExprRef &expr, Location location, Block &result) const {
    auto scratch = std::make_shared<const Variable>(Variable{"probe", expr->type});
    result.push_back({Declare{scratch}, location});
    result.push_back({Assign{makeVariable(scratch), defuse(expr)}, location});
  }

  /// Whether `stmt` holds a `Break` or `Continue` of a loop around it.
  static bool leavesLoop(const Stmt &stmt) {
    bool found =
        std::holds_alternative<Break>(stmt.node) || std::holds_alternative<Continue>(stmt.node);
    if (const auto *branch = std::get_if<If>(&stmt.node))
      found = llvm::any_of(branch->then, leavesLoop) || llvm::any_of(branch->otherwise, leavesLoop);
    return found;
  }

  /// For a statement whose course is unknown: forgets what it may write, and stops if it may
  /// return.
  void skip(const Stmt &stmt, Block &result) {
    bool mayReturn = false;
    markUnknown(targetOf(stmt));
    forEachBlock(stmt, [&](const Block &block) {
      markTargetsUnknown(block);
      mayReturn = mayReturn || findReturn(block);
    });
    loopIsUnknown_ |= leavesLoop(stmt);
    if (mayReturn) {
      result.push_back({Return{}, stmt.location});
      leavesEarly_ = true;
    }
  }

  void sliceLoop(const Stmt &stmt, const Loop &loop, Block &result) {
    bool outerIsUnknown = std::exchange(loopIsUnknown_, false);
    Loop sliced{loop.condition};
    size_t before = 0;
    do { // What one turn makes unknown is unknown in the next.
      before = unknown_.size();
      sliced.body = slice(loop.body);
      sliced.step = slice(loop.step);
    } while (unknown_.size() != before);
    if (std::exchange(loopIsUnknown_, outerIsUnknown) || !isKnown(loop.condition))
      skip(stmt, result);
    else
      result.push_back({std::move(sliced), stmt.location});
  }

  void slice(const Stmt &stmt, Block &result) {
    bool known = true;
    forEachOperand(stmt, [&](const ExprRef &operand) { known = known && isKnown(operand); });
    const auto *branch = std::get_if<If>(&stmt.node);
    const auto *call = std::get_if<Call>(&stmt.node);
    if (usesPointers(stmt)) {
      skip(stmt, result);
    } else if (const auto *assign = std::get_if<Assign>(&stmt.node)) {
      result.push_back({Assign{defuse(assign->target), defuse(assign->value)}, stmt.location});
      if (!known)
        markUnknown(assign->target);
    } else if (const auto *loop = std::get_if<Loop>(&stmt.node)) {
      sliceLoop(stmt, *loop, result);
    } else if (branch && known) {
      result.push_back(
          {If{branch->condition, slice(branch->then), slice(branch->otherwise)}, stmt.location});
    } else if (!known || std::holds_alternative<Random>(stmt.node) ||
               (call && !(call->callee->body && isClosed(*call->callee->body)))) {
      forEachOperand(stmt, [&](const ExprRef &operand) { probe(operand, stmt.location, result); });
      skip(stmt, result);
    } else {
      result.push_back(stmt);
    }
  }

  Block slice(const Block &block) {
    Block result;
    for (const Stmt &stmt : block)
      slice(stmt, result);
    return result;
  }

  const Operator &op_;
  llvm::DenseSet<const Variable *> unknown_;
  bool hasSliced_ = false;
  bool loopIsUnknown_ = false; ///< Something unknown can end a turn of the innermost loop.
  bool leavesEarly_ = false;   ///< The slice may return where the original goes on.
};

bool isSmall(const Operator &op) {
  int64_t room = mostBytesForOperator;
  for (const auto *variables : {&op.inputs, &op.outputs, &op.state})
    for (const VariableRef &variable : *variables)
      if ((room -= variable->type.size()) < 0)
        return false;
  return true;
}

std::optional<Fault> fireOnZeros(Evaluator &evaluator, Evaluator::Instance instance,
                                 const Operator &op) {
  std::vector<const std::byte *> inputs;
  std::vector<std::byte *> outputs;
  for (const VariableRef &window : op.inputs)
    inputs.push_back(evaluator.bytesOf(window).data());
  for (const VariableRef &window : op.outputs)
    outputs.push_back(evaluator.bytesOf(window).data());
  return evaluator.fire(instance, inputs, outputs);
}

} // namespace

void checkCertainFaults(const StreamGraph &graph, Diagnostics &diags) {
  int64_t stepsLeft = stepsForProgram;
  llvm::DenseSet<const Operator *> seen;
  llvm::DenseSet<uint32_t> reported; // One mistake often faults in many instances.
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node &node = graph.nodes[id];
    if (!node.op || !seen.insert(node.op.get()).second || !isSmall(*node.op))
      continue;
    Operator op = Slicer(*node.op).run();
    Evaluator evaluator({.print = [](std::string_view) {}});
    int64_t budget = std::clamp(stepsLeft, fewestStepsForOperator, mostStepsForOperator);
    evaluator.setStepBudget(budget);
    Evaluator::Instance instance = evaluator.instantiate(op);

    std::optional<Fault> fault = evaluator.init(instance);
    std::string_view when = fault ? "in the initialisation of" : "in the first firing of";
    if (!fault)
      fault = fireOnZeros(evaluator, instance, op);
    if (fault && fault->kind == Fault::Kind::Error && reported.insert(fault->location.id).second)
      reportFault(graph, {id, std::move(*fault)}, when, diags);
    stepsLeft -= budget - evaluator.stepsLeft();
  }
}

void reportFault(const StreamGraph &graph, const NodeFault &fault, std::string_view when,
                 Diagnostics &diags) {
  const Node &node = graph.nodes[fault.node];
  diags.error(fault.fault.location, "{}", fault.fault.message)
      .note(node.location, "{} '{}', in {}", when, node.name, node.path);
}

} // namespace costream
