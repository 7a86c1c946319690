#include "transform/loops/Distribute.h"

#include "transform/loops/Reorder.h"
#include "transform/loops/Unwritten.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

constexpr double largestArray = 256 << 20;

VariableRef declaredBy(const Stmt &stmt) {
  const auto *declare = std::get_if<Declare>(&stmt.node);
  return declare ? declare->variable : nullptr;
}

/// The scalars that `body` computes without loops or faults, from nothing else that it writes.
Variables findRecomputable(const Block &body, const Checks &checks) {
  Variables scalars;
  for (const Stmt &stmt : body)
    if (const VariableRef variable = declaredBy(stmt); variable && variable->type.isScalar())
      scalars.insert(variable);
  Variables written = writtenIn(body);
  written.set_union(declaredIn(body));
  for (size_t before = 0; std::exchange(before, scalars.size()) != scalars.size();)
    for (const Stmt &stmt : body) {
      const Block code{stmt};
      const Variables own = declaredIn(code);
      auto isAtHand = [&](const VariableRef &variable) {
        return scalars.contains(variable) || own.contains(variable) || !written.contains(variable);
      };
      if (hasLoop(code) || !checks.in(code).empty() || !llvm::all_of(mentionedIn(code), isAtHand))
        scalars.set_subtract(changedBy(code));
    }
  return scalars;
}

std::vector<Piece> cut(const Block &body, const Variables &recomputable) {
  std::vector<Piece> pieces;
  Block definitions;
  bool isOpen = false;
  for (const Stmt &stmt : body) {
    const Variables changed = changedBy({stmt});
    if (recomputable.contains(declaredBy(stmt)) ||
        (!changed.empty() && recomputable.contains(changed.front()))) {
      definitions.push_back(stmt);
      if (isOpen)
        pieces.back().code.push_back(stmt);
    } else if (!declaredBy(stmt)) {
      const bool isLoop = indexOf(stmt) != nullptr;
      if (isLoop || !isOpen)
        pieces.push_back({definitions, {}, isLoop});
      pieces.back().code.push_back(stmt);
      isOpen = !isLoop;
    }
  }
  return pieces;
}

/// The part of a new array that stands for `variable` in one iteration, or null.
ExprRef expand(const VariableRef &variable, llvm::ArrayRef<VariableRef> axes) {
  // A fault names the array that it overruns, and as a field it keeps its name.
  const bool isWrapped = !axes.empty() && variable->type.kind() == Type::Kind::Array;
  Type type = isWrapped ? Type::structOf("", {{variable->name, variable->type}}) : variable->type;
  for (const VariableRef &axis : llvm::reverse(axes)) {
    if (static_cast<double>(type.size()) * static_cast<double>(countOf(*axis)) > largestArray)
      return nullptr;
    type = Type::arrayOf(type, countOf(*axis));
  }
  ExprRef place = makeVariable(makeLocal(variable->name, type, variable->location));
  for (const VariableRef &axis : axes)
    place = makeElement(place, makeVariable(axis));
  return isWrapped ? makeMember(place, 0) : place;
}

/// Spells out the zeros that the variables other than `recomputable` start with, just before their
/// first use.
Block withZeroing(Block body, const Variables &recomputable) {
  for (const Stmt &stmt : Block(body)) {
    const VariableRef variable = declaredBy(stmt);
    if (!variable || recomputable.contains(variable))
      continue;
    const auto first = llvm::find_if(
        body, [&](const Stmt &s) { return mentionedIn(Block{s}).contains(variable); });
    const Block zeroing = first == body.end() ? Block{} : zeroUnwritten(body, variable);
    body.insert(first, zeroing.begin(), zeroing.end());
  }
  return body;
}

} // namespace

std::optional<std::vector<Piece>> distribute(llvm::ArrayRef<VariableRef> axes, const Block &body,
                                             const Checks &checks) {
  const Block exposed = exposeLoops(body);
  const Variables recomputable = findRecomputable(exposed, checks);
  std::vector<Piece> pieces = cut(withZeroing(exposed, recomputable), recomputable);
  std::vector<Variables> mentions;
  for (const Piece &piece : pieces)
    mentions.push_back(mentionedIn(piece.code));

  for (const Stmt &stmt : exposed) {
    const VariableRef variable = declaredBy(stmt);
    if (!variable || recomputable.contains(variable))
      continue;
    std::vector<Piece *> users;
    for (auto [piece, mentioned] : llvm::zip(pieces, mentions))
      if (mentioned.contains(variable))
        users.push_back(&piece);
    if (users.size() == 1 && !users[0]->isLoop) {
      users[0]->code.insert(users[0]->code.begin(), stmt);
      continue;
    }
    const ExprRef place = expand(variable, axes);
    if (!place)
      return std::nullopt;
    for (Piece *user : users)
      user->code = replace(user->code, makeVariable(variable), place);
  }
  return pieces;
}

} // namespace costream::loops
