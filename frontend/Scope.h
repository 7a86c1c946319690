// What each name means at one point of the program.
#pragma once

#include "frontend/Ast.h"
#include "frontend/CType.h"
#include "ir/Code.h"

#include <llvm/ADT/StringMap.h>

#include <functional>

namespace costream {

struct Stream;

struct Symbol {
  enum class Kind : uint8_t {
    Invalid, ///< Its declaration had an error, so uses give no more.
    Variable,
    Enumerator,
    Type,
    Function,
    Stream,
  };
  enum class Origin : uint8_t {
    Own,
    Captured, ///< An operator's read-only view of a composite's variable.
    Window,   ///< An operator's input.
    InputPort,
  };

  Kind kind = Kind::Invalid;
  Location location;
  CType type;
  VariableRef variable;
  Origin origin = Origin::Own;
  /// Whether code has assigned the variable, or made a pointer through which it could.
  bool mayChange = false;
  /// An enumerator's value; or what a variable still holds, in `Lowering`'s epoch `knownIn`.
  std::optional<Value> known;
  int knownIn = 0;

  const ast::Declaration *declaration = nullptr; ///< Of a function.
  const ast::Declarator *declarator = nullptr;   ///< Of a function, or of what had the error.
  Record *record = nullptr;                      ///< Of a struct's tag.
  Stream *stream = nullptr;
};

/// Tags and streams have name spaces of their own, under the keys that `tagKey` and `streamKey`
/// give.
class Scope {
public:
  /// Sees each symbol that comes from the scopes outside, and gives the one to use in its place.
  using Filter = std::function<Symbol *(std::string_view key, Symbol &outer)>;

  explicit Scope(Scope *parent, Filter filter = {}) : parent_(parent), filter_(std::move(filter)) {}

  static std::string tagKey(std::string_view name) { return "tag " + std::string(name); }
  static std::string streamKey(std::string_view name) { return "stream " + std::string(name); }

  Symbol *findHere(std::string_view key);
  Symbol *find(std::string_view key);
  /// Replaces any symbol that has this key here.
  Symbol &put(std::string_view key, Symbol symbol);
  /// The visible names of one kind, in alphabetical order.
  std::vector<std::string_view> namesOf(Symbol::Kind kind) const;
  const llvm::StringMap<Symbol> &symbols() const { return symbols_; }

private:
  Scope *parent_;
  Filter filter_;
  llvm::StringMap<Symbol> symbols_;
};

} // namespace costream
