#include "codegen/LateTables.h"

#include "transform/Effects.h"

#include <llvm/Support/MathExtras.h>

namespace costream {

Type layOutState(const Operator &op) {
  std::vector<Type::Field> fields;
  fields.reserve(op.state.size());
  for (const VariableRef &variable : op.state)
    fields.push_back({variable->name, variable->type});
  return Type::structOf("", std::move(fields));
}

int64_t LateTables::add(const Variable &global) {
  return add({&global, -1}, {.size = global.type.size(), .global = &global});
}

int64_t LateTables::addState(const Operator &op, NodeId node) {
  const Effects init = effectsOf(op.init);
  const bool instancesAgree = !init.drawsRandom && !init.callsHost && init.globals.empty();
  return add({&op, instancesAgree ? -1 : node}, {.size = layOutState(op).size(), .node = node});
}

int64_t LateTables::add(Key key, Table table) {
  const auto [entry, isNew] = offsets_.try_emplace(key, size_);
  if (isNew) {
    table.offset = size_;
    size_ += static_cast<int64_t>(llvm::alignTo(table.size, 16));
    tables_.push_back(table);
  }
  return entry->second;
}

} // namespace costream
