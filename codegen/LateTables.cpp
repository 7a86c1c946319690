#include "codegen/LateTables.h"

#include "transform/Effects.h"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

namespace costream {

Type layOutState(const Operator &op) {
  std::vector<Type::Field> fields;
  fields.reserve(op.state.size());
  for (const VariableRef &variable : op.state)
    fields.push_back({variable->name, variable->type});
  return Type::structOf("", std::move(fields));
}

std::string LateTables::addressOf(const Variable &global) {
  return addressIn({&global, -1}, {.size = global.type.size(), .global = &global}, 0);
}

std::string LateTables::addressInState(const Operator &op, NodeId node, int64_t offset) {
  const Effects init = effectsOf(op.init);
  const bool instancesAgree = !init.drawsRandom && !init.callsHost && init.globals.empty();
  return addressIn({&op, instancesAgree ? -1 : node},
                   {.size = layOutState(op).size(), .node = node}, offset);
}

std::string LateTables::addressIn(Key key, Table table, int64_t offset) {
  const auto [entry, isNew] = offsets_.try_emplace(key, size_);
  if (isNew) {
    table.offset = size_;
    size_ += static_cast<int64_t>(llvm::alignTo(table.size, 16));
    tables_.push_back(table);
  }
  return fmt::format("tables + LATE_TABLES + {}", entry->second + offset);
}

std::string LateTables::printStart(int64_t constantBytes) const {
  return tables_.empty() ? "" : fmt::format("#define LATE_TABLES {}\n", constantBytes);
}

} // namespace costream
