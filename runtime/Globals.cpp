#include "runtime/Globals.h"

#include <cstring>

namespace costream::runtime {

Globals::Globals(const Plan &plan) : plan_(plan), memory_(allocateZeroed(plan.globalBytes)) {
  for (const Global &global : plan.globals)
    if (global.externName)
      externs_.push_back({global.externName, data() + global.offset, {global.size, global.fields}});
  given_.resize(externs_.size());
  initialise();
}

void Globals::set(size_t number, const void *value) {
  const Extern &variable = externs_[number];
  const auto *bytes = static_cast<const std::byte *>(value);
  given_[number].assign(bytes, bytes + variable.layout.size);
  std::memcpy(variable.address, value, variable.layout.size);
}

void Globals::reset() {
  std::memset(data(), 0, plan_.globalBytes);
  initialise();
}

void Globals::initialise() {
  for (const Global &global : plan_.globals)
    if (global.contents)
      std::memcpy(data() + global.offset, global.contents, global.size);
  for (size_t number = 0; number < externs_.size(); ++number)
    std::ranges::copy(given_[number], static_cast<std::byte *>(externs_[number].address));
}

} // namespace costream::runtime
