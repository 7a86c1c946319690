#include "transform/Effects.h"

#include "ir/Walk.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace costream {
namespace {

class EffectFinder {
public:
  Effects effects;

  void visit(const Block &code) {
    forEachExpr(code, [&](const ExprRef &expr) { visit(*expr); });
    forEachStmt(code, [&](const Stmt &stmt) { visit(stmt); });
  }

private:
  void visit(const Expr &expr) {
    effects.usesPointers |= expr.type.containsPointer();
    if (expr.kind == Expr::Kind::Variable && expr.variable->storage >= Variable::Storage::Global)
      effects.globals.insert(expr.variable.get());
    if (expr.kind != Expr::Kind::AddressOf)
      return;
    if (const VariableRef root = rootOf(*expr.operands[0])) {
      effects.escaped.insert(root.get());
      effects.written.insert(root.get());
    }
  }

  void visit(const Stmt &stmt) {
    effects.prints |= std::holds_alternative<Print>(stmt.node);
    effects.drawsRandom |= std::holds_alternative<Random>(stmt.node);
    if (const ExprRef target = targetOf(stmt))
      if (const VariableRef root = rootOf(*target))
        effects.written.insert(root.get());
    if (const auto *declare = std::get_if<Declare>(&stmt.node)) {
      effects.localBytes += declare->variable->type.size();
      effects.usesPointers |= declare->variable->type.containsPointer();
    }
    if (const auto *call = std::get_if<Call>(&stmt.node))
      visit(*call->callee);
  }

  void visit(const Function &function) {
    if (!function.body) {
      effects.callsHost = true;
    } else if (entered_.insert(&function).second) {
      visit(*function.body);
      effects.callees.insert(&function);
    } else {
      effects.recurses |= !effects.callees.contains(&function);
    }
  }

  llvm::SmallPtrSet<const Function *, 8> entered_;
};

} // namespace

Effects effectsOf(const Block &code) {
  EffectFinder finder;
  finder.visit(code);
  return std::move(finder.effects);
}

Effects effectsOf(const Operator &op) {
  EffectFinder finder;
  finder.visit(op.init);
  finder.visit(op.work);
  return std::move(finder.effects);
}

} // namespace costream
