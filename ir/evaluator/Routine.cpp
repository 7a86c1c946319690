#include "ir/evaluator/Routine.h"

#include "ir/Walk.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <cassert>
#include <utility>

namespace costream::evaluator {
namespace {

using Code = Instruction::Code;
using Access = Memory::Access;

constexpr Register noRegister = -1;

bool fitsRegister(const Type &type) {
  return type.isScalar() || type.kind() == Type::Kind::Pointer;
}

class Translator {
public:
  Translator(const Block &block, Memory &memory) : block_(block), memory_(memory) {
    forEachExpr(block, [&](const ExprRef &expr) {
      if (expr->kind == Expr::Kind::AddressOf)
        pointedTo_.insert(rootOf(*expr->operands[0]).get());
    });
  }

  Routine function(const Function &function) {
    routine_.registers.resize(function.parameters.size());
    Register argument = 0;
    for (const VariableRef &parameter : function.parameters) {
      declare(*parameter);
      store(*makeVariable(parameter), argument++);
    }
    return finish();
  }

  Routine operatorBlock(const Operator &op) {
    for (const VariableRef &variable : op.state)
      homes_[variable.get()] = {.address = newRegister(), .pointer = newRegister()};
    Register argument = static_cast<Register>(routine_.registers.size());
    routine_.registers.resize(argument + op.inputs.size() + op.outputs.size());
    for (const auto *windows : {&op.inputs, &op.outputs})
      for (const VariableRef &window : *windows)
        placeAt(*window, argument++);
    return finish();
  }

  Routine fragment() {
    for (const Stmt &stmt : block_)
      if (const auto *declare = std::get_if<Declare>(&stmt.node))
        homeOf(declare->variable);
    return finish();
  }

private:
  /// A variable is either in the register `value`, or in memory.
  struct Home {
    Register value = noRegister;
    Register address = noRegister;
    Register pointer = noRegister;
  };

  /// An address or a pointer, as a register plus a constant.
  struct Place {
    Register base;
    int64_t offset = 0;
  };

  /// The jumps that wait for the step and for the end of a loop.
  struct Exits {
    std::vector<size_t> continues;
    std::vector<size_t> breaks;
  };

  Routine finish() {
    newRegister(); // Unused operands name register 0, so it must exist.
    translate(block_);
    land(exits_.breaks);
    land(exits_.continues);
    emit({.code = Code::End});
    return std::move(routine_);
  }

  Register newRegister(uint64_t initial = 0) {
    routine_.registers.push_back(initial);
    return static_cast<Register>(routine_.registers.size() - 1);
  }

  /// Lives until the next statement.
  Register temporary() {
    if (temporariesInUse_ == temporaries_.size())
      temporaries_.push_back(newRegister());
    return temporaries_[temporariesInUse_++];
  }

  Register newSlot(int64_t size) {
    routine_.slots.push_back({newRegister(), routine_.slotBytes});
    constexpr uint64_t beyondAnyLimit = uint64_t{1} << 60;
    routine_.slotBytes = std::min(routine_.slotBytes + llvm::alignTo(size, 8), beyondAnyLimit);
    return routine_.slots.back().address;
  }

  void placeAt(const Variable &variable, Register address) {
    Home home{.address = address};
    if (pointedTo_.contains(&variable)) {
      home.pointer = newRegister();
      routine_.exposures.push_back({&variable, address, home.pointer});
    }
    homes_[&variable] = home;
  }

  void declare(const Variable &variable) {
    if (homes_.count(&variable))
      return;
    if (fitsRegister(variable.type) && !pointedTo_.contains(&variable))
      homes_[&variable] = {.value = newRegister()};
    else
      placeAt(variable, newSlot(variable.type.size()));
  }

  Home homeOf(const VariableRef &variable) {
    auto [home, isNew] = homes_.try_emplace(variable.get());
    if (isNew) {
      const Allocation &free = routine_.freeVariables.emplace_back(memory_.freeVariable(variable));
      home->second = {.address = newRegister(reinterpret_cast<uintptr_t>(free.bytes.get())),
                      .pointer = newRegister(free.pointer)};
    }
    return home->second;
  }

  Register registerOf(const Expr &place) {
    return place.kind == Expr::Kind::Variable ? homeOf(place.variable).value : noRegister;
  }

  size_t emit(Instruction instruction) {
    if (instruction.location == Location{})
      instruction.location = location_;
    routine_.instructions.push_back(instruction);
    return routine_.instructions.size() - 1;
  }

  /// Emits an instruction with a result, which goes in `to` or else in a temporary.
  Register produce(Register to, Instruction instruction) {
    instruction.to = to == noRegister ? temporary() : to;
    emit(instruction);
    return instruction.to;
  }

  Register move(Register to, Register from) {
    return to == noRegister || to == from ? from : produce(to, {.code = Code::Move, .a = from});
  }

  Register add(Register to, Register a, Register b) {
    Computation sum = computationOf(Op::Add, Scalar::U64, Scalar::U64);
    return produce(to, {.code = Code::Compute, .a = a, .b = b, .compute = sum});
  }

  Register flatten(Place place) {
    return place.offset == 0 ? place.base : add(noRegister, place.base, newRegister(place.offset));
  }

  void land(size_t jump) { routine_.instructions[jump].count = routine_.instructions.size(); }

  void land(const std::vector<size_t> &jumps) {
    for (size_t jump : jumps)
      land(jump);
  }

  /// `limit` is the first index that faults.
  Place index(const Expr &element, Place array, int64_t limit) {
    const Expr &index = *element.operands[1];
    int64_t stride = element.type.size();
    if (index.kind == Expr::Kind::Literal && index.value.bits < static_cast<uint64_t>(limit))
      return {array.base, array.offset + index.value.asInteger() * stride};
    return {produce(noRegister, {.code = Code::Index,
                                 .a = array.base,
                                 .b = value(index),
                                 .location = element.location,
                                 .offset = array.offset,
                                 .size = stride,
                                 .count = static_cast<uint64_t>(limit),
                                 .element = &element})};
  }

  static Place member(const Expr &member, Place object) {
    return {object.base, object.offset + member.operands[0]->type.fields()[member.field].offset};
  }

  Place addressOf(const Expr &place, Access access) {
    if (place.kind == Expr::Kind::Variable)
      return {homeOf(place.variable).address};
    const Expr &outer = *place.operands[0];
    if (place.kind == Expr::Kind::Element)
      return index(place, addressOf(outer, access), outer.type.length());
    if (place.kind == Expr::Kind::Member)
      return member(place, addressOf(outer, access));
    assert(place.kind == Expr::Kind::Dereference);
    return {produce(noRegister, {.code = Code::Resolve,
                                 .access = access,
                                 .a = value(outer),
                                 .location = place.location,
                                 .size = place.type.size()})};
  }

  Place pointerTo(const Expr &place, bool mayBeEnd) {
    if (place.kind == Expr::Kind::Variable)
      return {homeOf(place.variable).pointer};
    const Expr &outer = *place.operands[0];
    if (place.kind == Expr::Kind::Element)
      return index(place, pointerTo(outer, false), outer.type.length() + mayBeEnd);
    if (place.kind == Expr::Kind::Member)
      return member(place, pointerTo(outer, false));
    return {value(outer)};
  }

  Register select(const Expr &expr, Register to) {
    if (to == noRegister)
      to = temporary();
    size_t toSecond = emit({.code = Code::JumpIfZero, .a = value(*expr.operands[0])});
    value(*expr.operands[1], to);
    size_t toEnd = emit({.code = Code::Jump});
    land(toSecond);
    value(*expr.operands[2], to);
    land(toEnd);
    return to;
  }

  Register compute(const Expr &expr, Register to) {
    std::array<Register, 3> operands{};
    for (size_t i = 0; i < expr.operands.size(); ++i)
      operands[i] = value(*expr.operands[i]);
    if (canFault(expr.op, expr.type.scalar()))
      emit({.code = Code::CheckDivisor, .a = operands[1], .location = expr.location});
    Scalar operandType = expr.operands.back()->type.scalar();
    Computation computation = computationOf(expr.op, expr.type.scalar(), operandType);
    assert(computation && "the operation is not defined for this type");
    return produce(to, {.code = Code::Compute,
                        .a = operands[0],
                        .b = operands[1],
                        .c = operands[2],
                        .compute = computation});
  }

  Register load(const Expr &place, Register to) {
    if (Register home = registerOf(place); home != noRegister)
      return move(to, home);
    Place from = addressOf(place, Access::Read);
    if (!fitsRegister(place.type))
      return move(to, flatten(from));
    return produce(
        to,
        {.code = Code::Load, .scalar = place.type.scalar(), .a = from.base, .offset = from.offset});
  }

  /// The register that holds `expr`, or an aggregate's address. Only the last instruction on each
  /// path writes `to`, so `expr` may read it.
  Register value(const Expr &expr, Register to = noRegister) {
    switch (expr.kind) {
    case Expr::Kind::Literal: return move(to, newRegister(expr.value.bits));
    case Expr::Kind::Apply: return expr.op == Op::Select ? select(expr, to) : compute(expr, to);
    case Expr::Kind::AddressOf: return move(to, flatten(pointerTo(*expr.operands[0], true)));
    case Expr::Kind::PointerCast: return value(*expr.operands[0], to);
    case Expr::Kind::Advance: {
      Register pointer = value(*expr.operands[0]);
      return add(to, pointer, value(*expr.operands[1]));
    }
    default: return load(expr, to);
    }
  }

  void storeAt(Place to, const Type &type, Register from) {
    if (fitsRegister(type))
      emit({.code = Code::Store,
            .scalar = type.scalar(),
            .a = to.base,
            .b = from,
            .offset = to.offset});
    else
      emit({.code = Code::Copy, .a = flatten(to), .b = from, .size = type.size()});
  }

  void store(const Expr &place, Register from) {
    if (Register home = registerOf(place); home != noRegister)
      move(home, from);
    else
      storeAt(addressOf(place, Access::Write), place.type, from);
  }

  void translate(const Block &block) {
    for (const Stmt &stmt : block) {
      temporariesInUse_ = 0;
      location_ = stmt.location;
      std::visit([this](const auto &node) { translate(node); }, stmt.node);
    }
  }

  void translate(const Declare &node) {
    declare(*node.variable);
    Home home = homeOf(node.variable);
    if (home.value != noRegister)
      move(home.value, newRegister());
    else
      emit({.code = Code::Zero, .a = home.address, .size = node.variable->type.size()});
  }

  void translate(const Assign &node) {
    if (Register home = registerOf(*node.target); home != noRegister) {
      value(*node.value, home);
      return;
    }
    Place to = addressOf(*node.target, Access::Write);
    storeAt(to, node.target->type, value(*node.value));
  }

  void translate(const If &node) {
    size_t pending = emit({.code = Code::JumpIfZero, .a = value(*node.condition)});
    translate(node.then);
    if (!node.otherwise.empty()) {
      land(std::exchange(pending, emit({.code = Code::Jump})));
      translate(node.otherwise);
    }
    land(pending);
  }

  void translate(const Loop &node) {
    Location location = location_;
    Exits outer = std::exchange(exits_, {});
    size_t top = routine_.instructions.size();
    exits_.breaks.push_back(emit({.code = Code::JumpIfZero, .a = value(*node.condition)}));
    translate(node.body);
    land(std::exchange(exits_.continues, {}));
    translate(node.step);
    land(exits_.continues);
    emit({.code = Code::Repeat, .location = location, .count = top});
    land(exits_.breaks);
    exits_ = std::move(outer);
  }

  void translate(const Break &) { exits_.breaks.push_back(emit({.code = Code::Jump})); }
  void translate(const Continue &) { exits_.continues.push_back(emit({.code = Code::Jump})); }

  void translate(const Return &node) {
    if (!node.value) {
      emit({.code = Code::End});
      return;
    }
    Register result = value(*node.value);
    const Type &type = node.value->type;
    if (fitsRegister(type))
      emit({.code = Code::Return, .a = result});
    else
      emit({.code = type.size() > 0 ? Code::Return : Code::End, .a = result, .size = type.size()});
  }

  void translate(const Call &node) {
    Routine::CallSite site{node.callee};
    for (const ExprRef &argument : node.arguments)
      site.arguments.push_back(value(*argument));

    // A function that ends without a `Return` gives zero.
    const Type &type = node.callee->result;
    Register result = fitsRegister(type) ? move(temporary(), newRegister()) : newSlot(type.size());
    if (!fitsRegister(type))
      emit({.code = Code::Zero, .a = result, .size = type.size()});

    emit({.code = Code::Call, .to = result, .count = routine_.calls.size()});
    routine_.calls.push_back(std::move(site));
    if (node.result)
      store(*node.result, result);
  }

  void translate(const Random &node) {
    store(*node.result, produce(noRegister, {.code = Code::Random}));
  }

  void translate(const Print &node) {
    Routine::PrintSite site{&node};
    for (const auto &item : node.items)
      if (const auto *expr = std::get_if<ExprRef>(&item))
        site.values.push_back(value(**expr));
    emit({.code = Code::Print, .count = routine_.prints.size()});
    routine_.prints.push_back(std::move(site));
  }

  const Block &block_;
  Memory &memory_;
  Routine routine_;
  llvm::DenseSet<const Variable *> pointedTo_;
  llvm::DenseMap<const Variable *, Home> homes_;
  std::vector<Register> temporaries_;
  size_t temporariesInUse_ = 0;
  Exits exits_;
  Location location_;
};

} // namespace

Routine translateFunction(const Function &function, Memory &memory) {
  return Translator(*function.body, memory).function(function);
}

Routine translateOperator(const Operator &op, const Block &block, Memory &memory) {
  return Translator(block, memory).operatorBlock(op);
}

Routine translateFragment(const Block &block, Memory &memory) {
  return Translator(block, memory).fragment();
}

} // namespace costream::evaluator
