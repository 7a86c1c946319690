#include "transform/SymbolicMemory.h"

#include <map>

namespace costream {
namespace {

// What a cell holds in place of a term.
constexpr TermId zero = -1; // Of whichever type it is read as.
constexpr TermId inherited = -2;

constexpr size_t maxBranchDepth = 80;

} // namespace

SymbolicMemory::Cell SymbolicMemory::locate(const Variable &variable) {
  auto [entry, isNew] = firstCells_.try_emplace(&variable, size());
  if (isNew) {
    bool startsAsZero = variable.storage == Variable::Storage::Local ||
                        variable.storage == Variable::Storage::Output;
    cells_.resize(size() + variable.type.size(), startsAsZero ? zero : inherited);
  }
  return entry->second;
}

SymbolicMemory::Cell SymbolicMemory::allocate() {
  cells_.push_back(zero);
  return size() - 1;
}

std::optional<Use> SymbolicMemory::read(Cell cell, Scalar type) {
  if (cells_[cell] == inherited)
    return std::nullopt;
  return cells_[cell] == zero ? symbols_.integer(0, type) : Use{cells_[cell]};
}

void SymbolicMemory::clear(const Variable &variable) {
  Cell first = locate(variable);
  for (Cell cell = first, end = first + variable.type.size(); cell < end; ++cell)
    set(cell, zero);
}

void SymbolicMemory::set(Cell cell, TermId term) {
  if (!assumptions_.empty() && cells_[cell] != term)
    undoLog_.push_back({cell, cells_[cell]});
  cells_[cell] = term;
}

/// Gives the cells that `side` changed. The first entry for a cell has its last value.
std::vector<SymbolicMemory::Change> SymbolicMemory::runAndUndo(Assumption assumption,
                                                               llvm::function_ref<void()> side) {
  size_t mark = undoLog_.size();
  assumptions_.push_back(assumption);
  side();
  assumptions_.pop_back();
  std::vector<Change> changes;
  for (; undoLog_.size() > mark; undoLog_.pop_back()) {
    auto [cell, before] = undoLog_.back();
    changes.push_back({cell, std::exchange(cells_[cell], before)});
  }
  return changes;
}

TermId SymbolicMemory::merge(Use condition, TermId then, TermId otherwise) {
  if (then == otherwise)
    return then;
  if (then == inherited || otherwise == inherited)
    return inherited;
  Scalar type = symbols_[Use{std::max(then, otherwise)}].type;
  auto toUse = [&](TermId term) { return term == zero ? symbols_.integer(0, type) : Use{term}; };
  Use first = toUse(then);
  return symbols_.select(condition, first, toUse(otherwise)).term;
}

void SymbolicMemory::branch(Use condition, llvm::function_ref<void()> then,
                            llvm::function_ref<void()> otherwise) {
  if (std::optional<Value> known = symbols_.constantOf(condition))
    return known->isZero() ? otherwise() : then();

  require(assumptions_.size() < maxBranchDepth,
          "data decides how long a loop runs, or which of too many nested branches");
  std::map<Cell, std::array<std::optional<TermId>, 2>> outcomes;
  for (int side : {0, 1})
    for (Change change : runAndUndo({condition, side == 0}, side == 0 ? then : otherwise))
      if (std::optional<TermId> &outcome = outcomes[change.cell][side]; !outcome)
        outcome = change.term;
  for (const auto &[cell, sides] : outcomes)
    set(cell, merge(condition, sides[0].value_or(cells_[cell]), sides[1].value_or(cells_[cell])));
}

} // namespace costream
