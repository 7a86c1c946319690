#include "transform/Dataflow.h"

namespace costream {

Term Term::load(Scalar type, int32_t source, int64_t offset) {
  return {
      .kind = Kind::Load, .type = type, .source = source, .payload = static_cast<uint64_t>(offset)};
}

Use Dataflow::add(const Term &term) {
  terms.push_back(term);
  return {size() - 1};
}

std::vector<int32_t> countUses(const Dataflow &flow) {
  std::vector<int32_t> counts(flow.terms.size());
  for (const Term &term : flow.terms)
    for (Use operand : term.operands())
      ++counts[operand.term];
  for (const Store &store : flow.stores)
    ++counts[store.value.term];
  return counts;
}

std::vector<bool> findLiveTerms(const Dataflow &flow) {
  std::vector<bool> live(flow.terms.size());
  for (const Store &store : flow.stores)
    live[store.value.term] = true;
  for (TermId id = flow.size() - 1; id >= 0; --id)
    if (live[id])
      for (Use operand : flow.terms[id].operands())
        live[operand.term] = true;
  return live;
}

Dataflow reorder(const Dataflow &flow, std::span<const TermId> order) {
  Dataflow result{.stores = flow.stores};
  result.terms.reserve(order.size());
  std::vector<TermId> moved(flow.terms.size());
  for (TermId id : order) {
    Term term = flow.terms[id];
    for (Use &operand : term.operands())
      operand.term = moved[operand.term];
    moved[id] = result.add(term).term;
  }
  for (Store &store : result.stores)
    store.value.term = moved[store.value.term];
  return result;
}

Dataflow removeDeadTerms(const Dataflow &flow) {
  std::vector<bool> live = findLiveTerms(flow);
  std::vector<TermId> kept;
  for (TermId id = 0; id < flow.size(); ++id)
    if (live[id])
      kept.push_back(id);
  return reorder(flow, kept);
}

std::optional<Value> DataflowBuilder::constantOf(Use use) const {
  if (flow[use].kind != Term::Kind::Constant)
    return std::nullopt;
  return flow[use].value();
}

Use DataflowBuilder::constant(Value value) {
  // The map hashes only the low half, which is zero in a `double` of few digits.
  const uint64_t key = value.bits ^ value.bits >> 32;
  auto [entry, isNew] = constants_.try_emplace({static_cast<unsigned>(value.type), key});
  if (isNew)
    entry->second = flow.add({.type = value.type, .payload = value.bits});
  return entry->second;
}

Use DataflowBuilder::apply(Op op, Scalar type, llvm::ArrayRef<Use> operands) {
  Term term{.kind = Term::Kind::Apply, .op = op, .type = type, .origin = origin};
  std::array<Value, 3> values;
  size_t known = 0;
  for (Use operand : operands) {
    term.uses[term.arity++] = operand;
    if (std::optional<Value> value = constantOf(operand))
      values[known++] = *value;
  }
  if (known == operands.size())
    if (std::optional<Value> folded = costream::apply(op, type, {values.data(), known}))
      return constant(*folded);
  if (op == Op::Select)
    if (std::optional<Value> condition = constantOf(operands[0]))
      return operands[condition->isZero() ? 2 : 1];
  return flow.add(term);
}

Use DataflowBuilder::lookup(Scalar type, Use offset) {
  return flow.add(
      {.kind = Term::Kind::Lookup, .type = type, .arity = 1, .origin = origin, .uses = {offset}});
}

} // namespace costream
