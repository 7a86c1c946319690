#include "ir/evaluator/Memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace costream::evaluator {
namespace {

bool isReadOnly(const Variable &variable) {
  return variable.storage == Variable::Storage::Constant ||
         variable.storage == Variable::Storage::Input;
}

int64_t localBytesOf(const Variable &variable) {
  return variable.storage == Variable::Storage::Local ? variable.type.size() : 0;
}

} // namespace

Allocation Memory::allocate(const VariableRef &variable) {
  auto size = static_cast<size_t>(variable->type.size());
  if (variable->storage == Variable::Storage::Constant && variable->contents.size() == size &&
      size > 0) {
    auto *contents = const_cast<std::byte *>(variable->contents.data());
    return {variable, {variable, contents}, expose(*variable, contents)};
  }
  // `calloc` leaves the pages of a large table untouched until they are used.
  auto *bytes = static_cast<std::byte *>(std::calloc(std::max<size_t>(size, 1), 1));
  if (!bytes)
    throw std::bad_alloc();
  std::copy_n(variable->contents.begin(), std::min(size, variable->contents.size()), bytes);
  return {variable, {bytes, std::free}, expose(*variable, bytes)};
}

const Allocation &Memory::freeVariable(const VariableRef &variable) {
  auto found = free_.find(variable.get());
  if (found == free_.end()) {
    found = free_.try_emplace(variable.get(), allocate(variable)).first;
    freeLocalBytes_ += localBytesOf(*variable);
  }
  return found->second;
}

void Memory::forget(const Variable &variable) {
  if (auto found = free_.find(&variable); found != free_.end()) {
    freeLocalBytes_ -= localBytesOf(variable);
    withdraw(found->second.pointer);
    free_.erase(found);
  }
}

Pointer Memory::expose(const Variable &variable, std::byte *bytes) {
  Object object{&variable, {bytes, static_cast<size_t>(variable.type.size())}};
  do
    ++lastNumber_;
  while (lastNumber_ == 0 || !objects_.try_emplace(lastNumber_, object).second);
  return Pointer{lastNumber_} << 32;
}

std::optional<std::span<std::byte>> Memory::resolve(Pointer pointer, uint64_t size,
                                                    Access access) const {
  auto found = objects_.find(numberOf(pointer));
  if (found == objects_.end())
    return std::nullopt;
  const Object &object = found->second;
  auto offset = static_cast<uint64_t>(offsetOf(pointer));
  if (offset > object.bytes.size() || size > object.bytes.size() - offset ||
      (access == Access::Write && isReadOnly(*object.variable)))
    return std::nullopt;
  return object.bytes.subspan(offset);
}

std::string Memory::explain(Pointer pointer, uint64_t size, Access access) const {
  std::string_view verb = access == Access::Write ? "write" : "read";
  if (numberOf(pointer) == 0)
    return fmt::format("{} through a null pointer", verb);
  auto found = objects_.find(numberOf(pointer));
  if (found == objects_.end())
    return fmt::format("{} through a pointer to no living variable", verb);
  const Object &object = found->second;
  if (resolve(pointer, size, Access::Read))
    return fmt::format("write through a pointer to '{}', which is read-only",
                       object.variable->name);
  return fmt::format("{} of {} bytes at offset {} is outside '{}', which has {} bytes", verb, size,
                     offsetOf(pointer), object.variable->name, object.bytes.size());
}

} // namespace costream::evaluator
