#include "ir/Evaluator.h"

#include "ir/evaluator/Machine.h"

#include <algorithm>
#include <bit>
#include <cassert>

namespace costream {
namespace {

using evaluator::Allocation;
using evaluator::Routine;

struct OperatorCode {
  const Operator *op = nullptr;
  Routine init;
  Routine work;
};

struct InstanceData {
  const OperatorCode *code;
  std::vector<Allocation> state;
  /// As `translateOperator` lists them; each firing fills in the windows.
  std::vector<uint64_t> arguments;
};

std::optional<Fault> faultOf(std::variant<uint64_t, Fault> outcome) {
  if (auto *fault = std::get_if<Fault>(&outcome))
    return std::move(*fault);
  return std::nullopt;
}

} // namespace

struct Evaluator::Parts {
  explicit Parts(Hooks hooks) : machine(std::move(hooks)) {}

  InstanceData &operator[](Instance instance) { return instances[static_cast<size_t>(instance)]; }

  evaluator::Machine machine;
  std::unordered_map<const Operator *, OperatorCode> operators;
  std::vector<InstanceData> instances;
};

Evaluator::Evaluator(Hooks hooks) : parts_(std::make_unique<Parts>(std::move(hooks))) {}

Evaluator::~Evaluator() = default;

void Evaluator::setStepBudget(int64_t steps) { parts_->machine.stepsLeft = steps; }

int64_t Evaluator::stepsLeft() const { return std::max<int64_t>(parts_->machine.stepsLeft, 0); }

std::optional<Fault> Evaluator::run(const Block &block) {
  return faultOf(parts_->machine.run(translateFragment(block, parts_->machine.memory), {}));
}

std::variant<Value, Fault> Evaluator::evaluate(const ExprRef &expr) {
  assert(expr->type.isScalar() || expr->type.kind() == Type::Kind::Pointer);
  if (expr->kind == Expr::Kind::Literal)
    return expr->value;
  Block block{{Return{expr}, expr->location}};
  auto outcome = parts_->machine.run(translateFragment(block, parts_->machine.memory), {});
  if (auto *fault = std::get_if<Fault>(&outcome))
    return std::move(*fault);
  return Value{expr->type.scalar(), std::get<uint64_t>(outcome)};
}

std::span<std::byte> Evaluator::bytesOf(const VariableRef &variable) {
  return parts_->machine.memory.freeVariable(variable).span();
}

void Evaluator::forget(const Variable &variable) { parts_->machine.memory.forget(variable); }

int64_t Evaluator::freeLocalBytes() const { return parts_->machine.memory.freeLocalBytes(); }

Evaluator::Instance Evaluator::instantiate(const Operator &op) {
  evaluator::Memory &memory = parts_->machine.memory;
  OperatorCode &code = parts_->operators[&op];
  if (!code.op)
    code = {&op, translateOperator(op, op.init, memory), translateOperator(op, op.work, memory)};

  InstanceData instance{&code};
  for (const VariableRef &variable : op.state) {
    const Allocation &allocation = instance.state.emplace_back(memory.allocate(variable));
    instance.arguments.push_back(std::bit_cast<uint64_t>(allocation.bytes.get()));
    instance.arguments.push_back(allocation.pointer);
  }
  instance.arguments.resize(instance.arguments.size() + op.inputs.size() + op.outputs.size());
  parts_->instances.push_back(std::move(instance));
  return static_cast<Instance>(parts_->instances.size() - 1);
}

std::optional<Fault> Evaluator::init(Instance instance) {
  InstanceData &data = (*parts_)[instance];
  return faultOf(parts_->machine.run(data.code->init, data.arguments));
}

std::optional<Fault> Evaluator::fire(Instance instance, std::span<const std::byte *const> inputs,
                                     std::span<std::byte *const> outputs) {
  InstanceData &data = (*parts_)[instance];
  const Operator &op = *data.code->op;
  assert(inputs.size() == op.inputs.size() && outputs.size() == op.outputs.size());
  uint64_t *window = data.arguments.data() + 2 * op.state.size();
  for (const std::byte *input : inputs)
    *window++ = std::bit_cast<uint64_t>(input);
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::fill_n(outputs[i], op.outputs[i]->type.size(), std::byte{0});
    *window++ = std::bit_cast<uint64_t>(outputs[i]);
  }
  return faultOf(parts_->machine.run(data.code->work, data.arguments));
}

std::span<std::byte> Evaluator::stateOf(Instance instance, size_t index) {
  return (*parts_)[instance].state[index].span();
}

} // namespace costream
