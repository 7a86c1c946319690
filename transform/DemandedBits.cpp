#include "transform/DemandedBits.h"

#include "ir/Walk.h"

#include <algorithm>
#include <bit>

namespace costream {
namespace {

constexpr int everyBit = 64;

bool isOp(const Expr &expr, Op op) { return expr.kind == Expr::Kind::Apply && expr.op == op; }

/// k, if `remainder` divides by 2^k.
int bitsOfModulus(const Expr &remainder) {
  const Expr &divisor = *remainder.operands[1];
  return divisor.kind == Expr::Kind::Literal && std::has_single_bit(divisor.value.bits)
             ? std::countr_zero(divisor.value.bits)
             : everyBit;
}

/// Whether `expr` compares a remainder with zero, which does not depend on its sign.
bool testsDivisibility(const Expr &expr) {
  return (isOp(expr, Op::Equal) || isOp(expr, Op::NotEqual)) &&
         isOp(*expr.operands[0], Op::Remainder) && expr.operands[1]->kind == Expr::Kind::Literal &&
         expr.operands[1]->value.isZero();
}

/// How many low bits of operand number `index` decide the low `bits` of the integer `expr`.
int bitsOfOperand(const Expr &expr, size_t index, int bits) {
  const Expr &other = *expr.operands[index == 0 ? expr.operands.size() - 1 : 0];
  const bool isLiteral = other.kind == Expr::Kind::Literal;
  const int width = 8 * sizeOf(expr.type.scalar());
  bits = std::min(bits, width);
  switch (expr.op) {
  case Op::Convert:
  case Op::Negate:
  case Op::Add:
  case Op::Subtract:
  case Op::Multiply:
  case Op::Complement:
  case Op::Or:
  case Op::Xor: return bits;
  case Op::And: return isLiteral ? std::min<int>(bits, std::bit_width(other.value.bits)) : bits;
  case Op::Select: return index == 0 ? everyBit : bits;
  case Op::ShiftLeft: return index == 0 ? bits : everyBit;
  case Op::ShiftRight:
    return index == 0 && isLiteral ? bits + static_cast<int>(other.value.bits % width) : everyBit;
  case Op::Remainder: // That of a signed number also depends on its sign.
    return index == 0 && !isSignedInteger(expr.type.scalar()) ? bitsOfModulus(expr) : everyBit;
  default: return everyBit;
  }
}

class Demand {
public:
  llvm::DenseMap<const Variable *, int> run(const Block &code) {
    while (std::exchange(hasGrown_, false))
      forEachStmt(code, [&](const Stmt &stmt) { visit(stmt); });
    return std::move(bits_);
  }

private:
  void visit(const Stmt &stmt) {
    const auto *assign = std::get_if<Assign>(&stmt.node);
    if (!assign)
      return forEachOperand(stmt, [&](const ExprRef &operand) { demand(*operand, everyBit); });
    const VariableRef target = rootOf(*assign->target);
    const bool isPrivate =
        target->storage == Variable::Storage::Local || target->storage == Variable::Storage::State;
    demand(*assign->target, 0);
    demand(*assign->value, isPrivate ? bits_.lookup(target.get()) : everyBit);
  }

  void demand(const Expr &expr, int bits) {
    const bool isReal = expr.type.isScalar() && isFloat(expr.type.scalar());
    bits = isReal ? everyBit : std::min(bits, everyBit);
    if (expr.variable && bits > bits_.lookup(expr.variable.get())) {
      bits_[expr.variable.get()] = bits;
      hasGrown_ = true;
    }
    if (testsDivisibility(expr)) {
      const Expr &remainder = *expr.operands[0];
      demand(*remainder.operands[1], everyBit);
      return demand(*remainder.operands[0], bitsOfModulus(remainder));
    }
    for (size_t index = 0; index < expr.operands.size(); ++index)
      if (expr.kind == Expr::Kind::Apply && !isReal)
        demand(*expr.operands[index], bitsOfOperand(expr, index, bits));
      else
        demand(*expr.operands[index], expr.isPlace() && index == 0 ? bits : everyBit);
  }

  llvm::DenseMap<const Variable *, int> bits_;
  bool hasGrown_ = true;
};

} // namespace

llvm::DenseMap<const Variable *, int> findDemandedBits(const Block &code) {
  return Demand().run(code);
}

} // namespace costream
