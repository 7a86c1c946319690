#include "transform/loops/Unwritten.h"

#include "transform/loops/Affine.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

/// If more than one element in this many is unwritten, zeroing all beats a table of them.
constexpr int64_t sparseness = 8;

struct Write {
  Affine address;
  int64_t size = 0;

  bool covers(const Write &other) const {
    const Affine distance = other.address.plus(address, -1);
    return distance.terms.empty() && distance.constant >= 0 &&
           distance.constant + other.size <= size;
  }
};
using Writes = std::vector<Write>;

bool covers(const Writes &writes, const Write &part) {
  return llvm::any_of(writes, [&](const Write &write) { return write.covers(part); });
}

std::optional<Write> extentOf(const Expr &place) {
  const std::optional<Affine> address = addressOf(place);
  return address ? std::optional(Write{*address, place.type.size()}) : std::nullopt;
}

/// Adds the writes that are sure to `sure`, which holds those that came before. Stops and gives
/// false at a statement that may read anything else.
bool collect(const Block &code, const VariableRef &variable, Writes &sure) {
  for (const Stmt &stmt : code) {
    bool isSafe = true;
    forEachAccess(stmt, [&](const ExprRef &place, bool isWrite) {
      if (rootOf(*place) != variable)
        return;
      const std::optional<Write> extent = extentOf(*place);
      if (!isWrite || !std::holds_alternative<Assign>(stmt.node))
        isSafe &= extent && covers(sure, *extent);
      else if (extent && isSafe)
        sure.push_back(*extent);
    });
    std::vector<Writes> inner;
    forEachBlock(stmt, [&](const Block &block) {
      isSafe = isSafe && collect(block, variable, inner.emplace_back(sure));
    });
    if (!isSafe)
      return false;
    if (indexOf(stmt))
      sure = std::move(inner[0]);
    else if (std::holds_alternative<If>(stmt.node))
      for (const Write &write : llvm::drop_begin(inner[0], sure.size()))
        if (covers(inner[1], write))
          sure.push_back(write);
  }
  return true;
}

Type elementOf(Type type) {
  while (type.kind() == Type::Kind::Array)
    type = Type(type.element());
  return type;
}

/// Gives false, and marks nothing, if `write` strays outside or repeats itself too often.
bool mark(Write write, llvm::BitVector &bytes) {
  const Interval bounds = write.address.bounds();
  std::vector<Affine::Term> &terms = write.address.terms;
  if (bounds.low < 0 || bounds.high + write.size > bytes.size())
    return false;
  llvm::sort(terms,
             [](const Affine::Term &a, const Affine::Term &b) { return a.factor < b.factor; });
  for (; !terms.empty() && terms[0].factor == write.size; terms.erase(terms.begin()))
    write.size *= static_cast<int64_t>(terms[0].values.high + 1);
  if (countValues(write.address) > bytes.size())
    return false;
  forEachValue(write.address, [&](int64_t at) { bytes.set(at, at + write.size); });
  return true;
}

/// The bytes that are surely written before any others are read.
llvm::BitVector findWritten(const Block &code, const VariableRef &variable) {
  Writes sure;
  collect(code, variable, sure);
  const Variables inside = declaredIn(code);
  llvm::BitVector bytes(variable->type.size());
  for (const Write &write : sure)
    if (llvm::all_of(write.address.terms,
                     [&](const Affine::Term &term) { return mentionsAny(term.atom, inside); }))
      mark(write, bytes);
  return bytes;
}

/// The numbers of the elements that may stay unwritten, or nothing if there are over `most`.
std::optional<std::vector<int32_t>> findUnwritten(const Block &code, const VariableRef &variable,
                                                  int64_t most) {
  const llvm::BitVector bytes = findWritten(code, variable);
  const Type element = elementOf(variable->type);
  llvm::BitVector isData(element.size());
  for (const LeafRun &run : runsOf(element))
    isData.set(run.offset, run.offset + run.count * sizeOf(run.type));
  std::vector<int32_t> missing;
  for (int at = bytes.find_first_unset(); at >= 0; at = bytes.find_next_unset(at)) {
    const auto number = static_cast<int32_t>(at / element.size());
    if (isData[at % element.size()] && (missing.empty() || missing.back() != number))
      missing.push_back(number);
    if (std::ssize(missing) > most)
      return std::nullopt;
  }
  return missing;
}

} // namespace

bool overwrites(const Block &code, const VariableRef &variable) {
  return findUnwritten(code, variable, 0).has_value();
}

bool leavesRestAlone(const Block &code, const VariableRef &variable) {
  llvm::BitVector written(variable->type.size());
  bool isKnown = true;
  forEachAccess(code, [&](const ExprRef &place, bool isWrite) {
    if (isWrite && rootOf(*place) == variable) {
      const std::optional<Write> extent = extentOf(*place);
      isKnown = isKnown && extent && mark(*extent, written);
    }
  });
  return isKnown && !written.test(findWritten(code, variable));
}

Block zeroUnwritten(const Block &code, const VariableRef &variable) {
  const int64_t elementSize = elementOf(variable->type).size();
  const std::optional<std::vector<int32_t>> missing =
      findUnwritten(code, variable, variable->type.size() / elementSize / sparseness);
  ExprRef place = makeVariable(variable);
  if (!missing)
    return copyByScalars(place, nullptr);
  if (missing->empty())
    return {};
  const std::span<const std::byte> numbers = std::as_bytes(std::span(*missing));
  const auto table = std::make_shared<const Variable>(
      Variable{.name = "unwritten",
               .type = Type::arrayOf(Scalar::I32, std::ssize(*missing)),
               .storage = Variable::Storage::Constant,
               .contents = {numbers.begin(), numbers.end()}});
  const VariableRef index = makeIndex({.name = "zeroing"}, std::ssize(*missing));
  const ExprRef number = missing->size() == 1
                             ? integer(missing->front())
                             : makeElement(makeVariable(table), makeVariable(index));
  while (place->type.kind() == Type::Kind::Array) {
    const ExprRef row = binary(Op::Divide, number, place->type.element().size() / elementSize);
    place = makeElement(place,
                        place->variable ? row : binary(Op::Remainder, row, place->type.length()));
  }
  return missing->size() == 1 ? copyByScalars(place, nullptr)
                              : Block{makeLoop(index, copyByScalars(place, nullptr))};
}

Block sinkArrays(Block code) {
  for (size_t at = code.size(); at-- > 0;) {
    const auto *declare = std::get_if<Declare>(&code[at].node);
    if (!declare || declare->variable->type.isScalar())
      continue;
    const VariableRef array = declare->variable;
    std::vector<Stmt *> users;
    for (Stmt &stmt : code)
      if (mentionedIn(Block{stmt}).contains(array))
        users.push_back(&stmt);
    if (!llvm::all_of(
            users, [&](Stmt *user) { return indexOf(*user) && overwrites(bodyOf(*user), array); }))
      continue;
    for (Stmt *user : users) {
      Block &body = std::get<Loop>(user->node).body;
      body.insert(body.begin(), code[at]);
      body = substitute(body, {{array.get(), std::make_shared<const Variable>(*array)}});
    }
    code.erase(code.begin() + static_cast<ptrdiff_t>(at));
  }
  for (Stmt &stmt : code)
    editBlocks(stmt, [](Block &inner) { inner = sinkArrays(std::move(inner)); });
  return code;
}

} // namespace costream::loops
