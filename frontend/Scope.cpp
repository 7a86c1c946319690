#include "frontend/Scope.h"

#include <algorithm>

namespace costream {

Symbol *Scope::findHere(std::string_view key) {
  auto found = symbols_.find(key);
  return found == symbols_.end() ? nullptr : &found->second;
}

Symbol *Scope::find(std::string_view key) {
  if (Symbol *symbol = findHere(key))
    return symbol;
  Symbol *outer = parent_ ? parent_->find(key) : nullptr;
  return outer && filter_ ? filter_(key, *outer) : outer;
}

Symbol &Scope::put(std::string_view key, Symbol symbol) {
  return symbols_[key] = std::move(symbol);
}

std::vector<std::string_view> Scope::namesOf(Symbol::Kind kind) const {
  std::vector<std::string_view> names;
  for (const Scope *scope = this; scope; scope = scope->parent_)
    for (const auto &entry : scope->symbols_)
      if (entry.second.kind == kind && !entry.second.record)
        names.push_back(entry.first().substr(entry.first().find(' ') + 1));
  std::sort(names.begin(), names.end());
  return names;
}

} // namespace costream
