#include "partition/Parts.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>
#include <numeric>

namespace costream {
namespace {

/// A shorter piece wastes part of each transfer from global memory.
constexpr int64_t shortestPiece = 32;
/// Leaves room for padding, and for several groups on a unit.
constexpr int64_t usualPartBytes = device::localMemoryBytes / 2;
/// A smaller part is too little work for a group.
constexpr int64_t leastPartBytes = 2048;

/// The terms and stores of one part, each in the period's order.
struct Members {
  std::vector<TermId> terms;
  std::vector<Store> stores;
};

/// Groups the terms and the stores of a period, which it numbers in that order.
class Divider {
public:
  explicit Divider(const Period &period)
      : period_(period), flow_(period.flow), atoms_(flow_.size() + flow_.stores.size()) {}

  /// Fails if a term is used in another period.
  bool findAtoms() {
    for (TermId id = 0; id < flow_.size(); ++id)
      for (Use operand : flow_.terms[id].operands())
        if (!connect(id, operand))
          return false;
    for (size_t index = 0; index < flow_.stores.size(); ++index) {
      const Store &store = flow_.stores[index];
      touches_.push_back({unsigned(flow_.size() + index), store.target, store.offset});
      if (!connect(touches_.back().member, store.value))
        return false;
    }
    atoms_.compress();
    return true;
  }

  /// The longest pieces that give parts of the usual size, or else the smallest parts.
  int64_t choosePieceBytes() const {
    int64_t common = 0;
    for (int64_t bytes : period_.portBytes)
      common = std::gcd(common, bytes);
    int64_t best = 0;
    for (int64_t piece = shortestPiece; piece <= usualPartBytes; piece += device::vectorBytes)
      if (common % piece == 0)
        if (int64_t bytes = joinByPieces(piece).firstPartBytes;
            bytes >= leastPartBytes && bytes <= (best ? usualPartBytes : device::localMemoryBytes))
          best = piece;
    return best;
  }

  std::vector<Members> divide(int64_t pieceBytes) const {
    const llvm::IntEqClasses joined = joinByPieces(pieceBytes).atoms;
    std::vector<Members> parts;
    std::vector<int32_t> numbers(atoms_.getNumClasses(), -1);
    auto partOf = [&](unsigned member) -> Members & {
      int32_t &number = numbers[joined[atoms_[member]]];
      if (number < 0) {
        number = static_cast<int32_t>(parts.size());
        parts.emplace_back();
      }
      return parts[number];
    };
    for (size_t index = 0; index < flow_.stores.size(); ++index)
      partOf(flow_.size() + index).stores.push_back(flow_.stores[index]);
    for (TermId id = 0; id < flow_.size(); ++id)
      if (!flow_.terms[id].isLeaf())
        partOf(id).terms.push_back(id);
    return parts;
  }

private:
  struct Touch {
    unsigned member = 0;
    int32_t port = 0;
    int64_t offset = 0;
  };
  struct Joined {
    llvm::IntEqClasses atoms;
    int64_t firstPartBytes = 0; ///< Of its inputs or of its outputs, whichever is more.
  };

  bool connect(unsigned member, Use use) {
    const Term &term = flow_[use];
    if (term.kind == Term::Kind::Load)
      touches_.push_back(
          {member, term.source, term.offset() + use.shift * period_.portBytes[term.source]});
    else if (!term.isLeaf())
      atoms_.join(member, use.term);
    return use.shift == 0 || term.kind == Term::Kind::Constant ||
           (use.shift > 0 && term.kind == Term::Kind::Load);
  }

  Joined joinByPieces(int64_t pieceBytes) const {
    Joined joined{llvm::IntEqClasses(atoms_.getNumClasses())};
    llvm::DenseMap<std::pair<int32_t, int64_t>, unsigned> owners;
    for (const Touch &touch : touches_) {
      const unsigned atom = atoms_[touch.member];
      joined.atoms.join(
          atom, owners.try_emplace({touch.port, touch.offset / pieceBytes}, atom).first->second);
    }
    joined.atoms.compress();
    std::array<int64_t, 2> bytes{};
    for (const auto &[piece, atom] : owners)
      if (joined.atoms[atom] == joined.atoms[atoms_[flow_.size()]])
        bytes[piece.first < std::ssize(period_.leads)] += pieceBytes;
    joined.firstPartBytes = std::max(bytes[0], bytes[1]);
    return joined;
  }

  const Period &period_;
  const Dataflow &flow_;
  llvm::IntEqClasses atoms_;
  std::vector<Touch> touches_;
};

/// One part in a form that can be compared with another.
struct Outline {
  std::vector<int32_t> shape;
  std::vector<std::vector<int64_t>> offsets; ///< By port: of each access, from the first piece.
  std::vector<int64_t> starts;               ///< By port: of the first piece.
  std::vector<uint64_t> constants;           ///< For each use of one.
};

Outline outline(const Period &period, const Members &part, int64_t pieceBytes,
                std::vector<int32_t> &numbers) {
  Outline result{.offsets = std::vector<std::vector<int64_t>>(period.portBytes.size())};
  auto addUse = [&](Use use) {
    const Term &term = period.flow[use];
    if (!term.isLeaf())
      return result.shape.push_back(numbers[use.term]);
    result.shape.push_back(~(term.source << 16 | int(term.kind) << 8 | int(term.type)));
    if (term.kind == Term::Kind::Constant)
      result.constants.push_back(term.payload);
    else if (term.kind == Term::Kind::Load)
      result.offsets[term.source].push_back(term.offset() +
                                            use.shift * period.portBytes[term.source]);
  };
  for (TermId id : part.terms) {
    const Term &term = period.flow.terms[id];
    numbers[id] = static_cast<int32_t>(result.shape.size());
    result.shape.push_back(int(term.kind) << 24 | int(term.op) << 16 | int(term.type) << 8 |
                           int(term.isExact));
    llvm::for_each(term.operands(), addUse);
  }
  for (const Store &store : part.stores) {
    result.shape.push_back(store.target);
    result.offsets[store.target].push_back(store.offset);
    addUse(store.value);
  }
  for (std::vector<int64_t> &offsets : result.offsets) {
    const int64_t least = offsets.empty() ? 0 : *std::min_element(offsets.begin(), offsets.end());
    result.starts.push_back(least / pieceBytes * pieceBytes);
    for (int64_t &offset : offsets)
      offset -= result.starts.back();
  }
  return result;
}

/// Copies the first part, with its ports packed and the constants that vary read from a new input.
class PartBuilder {
public:
  /// `constants` has a row for each part.
  PartBuilder(const Period &period, Parts &parts,
              const std::vector<std::vector<uint64_t>> &constants)
      : period_(period), parts_(parts), constants_(constants),
        inputs_(static_cast<int32_t>(period.leads.size())), rows_(constants.size()) {}

  Period run(const Members &members) {
    Period part{.tables = period_.tables, .leads = period_.leads};
    for (TermId id : members.terms) {
      Term term = period_.flow.terms[id];
      for (Use &operand : term.operands())
        operand = copyOf(operand);
      copies_[id] = builder_.flow.add(term);
      part.level.resize(builder_.flow.size(), period_.level[id]);
      part.position.resize(builder_.flow.size(), period_.position[id]);
    }
    for (const Store &store : members.stores)
      builder_.flow.stores.push_back(
          {copyOf(store.value), store.target, packed(store.target, store.offset)});
    part.flow = std::move(builder_.flow);
    part.level.resize(part.flow.size());
    part.position.resize(part.flow.size());
    for (const Parts::Port &port : parts_.ports)
      part.portBytes.push_back(std::ssize(port.pieces) * parts_.pieceBytes);
    if (!rows_[0].empty())
      addConstantsPort(part);
    compact(part);
    return part;
  }

private:
  int64_t packed(int32_t port, int64_t offset) const {
    const std::vector<int64_t> &pieces = parts_.ports[port].pieces;
    offset -= parts_.ports[port].starts[0];
    return (llvm::upper_bound(pieces, offset) - pieces.begin() - 1) * parts_.pieceBytes +
           offset % parts_.pieceBytes;
  }

  Use copyOfLoad(Scalar type, int32_t port, int64_t offset) {
    auto [entry, isNew] = loads_.try_emplace({port, offset});
    if (isNew)
      entry->second = builder_.flow.add(Term::load(type, port, offset));
    return entry->second;
  }

  Use copyOf(Use use) {
    const Term &term = period_.flow[use];
    if (term.kind == Term::Kind::Constant)
      return copyOfConstant(term);
    if (term.kind == Term::Kind::Load)
      return copyOfLoad(
          term.type, term.source,
          packed(term.source, term.offset() + use.shift * period_.portBytes[term.source]));
    return term.isLeaf() ? builder_.flow.add(term) : copies_[use.term];
  }

  Use copyOfConstant(const Term &term) {
    std::vector<uint64_t> column;
    for (const std::vector<uint64_t> &row : constants_)
      column.push_back(row[constantsSeen_]);
    ++constantsSeen_;
    if (llvm::count(column, column[0]) == std::ssize(column))
      return builder_.constant(term.value());
    const int64_t size = sizeOf(term.type);
    auto [entry, isNew] =
        columns_.try_emplace({term.type, column}, llvm::alignTo(rows_[0].size(), size));
    if (isNew)
      for (auto [row, bits] : llvm::zip(rows_, column)) {
        row.resize(entry->second + size);
        Value{term.type, bits}.store(&row[entry->second]);
      }
    // Each use loads anew, so that constants which happen to be equal do not change a cluster's
    // form.
    return builder_.flow.add(Term::load(term.type, inputs_, entry->second));
  }

  void addConstantsPort(Period &part) {
    const auto rowBytes = static_cast<int64_t>(llvm::alignTo(rows_[0].size(), device::vectorBytes));
    for (Bytes &row : rows_) {
      row.resize(rowBytes);
      llvm::append_range(parts_.constants, row);
    }
    parts_.ports.insert(parts_.ports.begin() + inputs_, Parts::Port{});
    part.portBytes.insert(part.portBytes.begin() + inputs_, rowBytes);
    part.leads.push_back(0);
    for (Store &store : part.flow.stores)
      ++store.target;
  }

  const Period &period_;
  Parts &parts_;
  const std::vector<std::vector<uint64_t>> &constants_;
  int32_t inputs_;
  DataflowBuilder builder_;
  llvm::DenseMap<TermId, Use> copies_;
  llvm::DenseMap<std::pair<int32_t, int64_t>, Use> loads_;
  size_t constantsSeen_ = 0;
  std::map<std::pair<Scalar, std::vector<uint64_t>>, int64_t> columns_;
  std::vector<Bytes> rows_;
};

std::vector<int64_t> piecesOf(std::vector<int64_t> offsets, int64_t pieceBytes) {
  for (int64_t &offset : offsets)
    offset -= offset % pieceBytes;
  llvm::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

} // namespace

std::optional<BlockedPeriod> divideIntoParts(const Period &period) {
  Divider divider(period);
  const int64_t pieceBytes = divider.findAtoms() ? divider.choosePieceBytes() : 0;
  if (pieceBytes == 0)
    return std::nullopt;
  const std::vector<Members> members = divider.divide(pieceBytes);

  std::vector<int32_t> numbers(period.flow.size());
  const Outline first = outline(period, members[0], pieceBytes, numbers);
  if (llvm::any_of(first.offsets, [](const auto &offsets) { return offsets.empty(); }))
    return std::nullopt;
  Parts parts{.count = std::ssize(members), .pieceBytes = pieceBytes};
  for (auto [bytes, offsets] : llvm::zip(period.portBytes, first.offsets))
    parts.ports.push_back({bytes, piecesOf(offsets, pieceBytes)});
  std::vector<std::vector<uint64_t>> constants;
  for (const Members &part : members) {
    Outline other = outline(period, part, pieceBytes, numbers);
    if (other.shape != first.shape || other.offsets != first.offsets)
      return std::nullopt;
    for (auto [port, start] : llvm::zip(parts.ports, other.starts))
      port.starts.push_back(start);
    constants.push_back(std::move(other.constants));
  }
  Period part = PartBuilder(period, parts, constants).run(members[0]);
  return BlockedPeriod{std::move(part), std::move(parts)};
}

} // namespace costream
