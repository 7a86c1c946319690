#include "transform/LinearBits.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr TermId maxTerms = 8192;
constexpr unsigned maxUnknowns = 16'384;
constexpr size_t maxIndexBits = 10;

int widthOf(Scalar type) { return 8 * sizeOf(type); }

/// The exclusive or of some unknowns. Number 0 is the constant 1.
struct Bit {
  llvm::BitVector unknowns;

  static Bit only(unsigned unknown) {
    Bit bit{llvm::BitVector(unknown + 1)};
    bit.unknowns.set(unknown);
    return bit;
  }
  static Bit of(bool value) { return value ? only(0) : Bit{}; }

  bool has(unsigned unknown) const { return unknown < unknowns.size() && unknowns[unknown]; }
  bool isConstant() const { return unknowns.find_last() <= 0; }
  Bit operator^(const Bit &other) const {
    Bit sum = *this;
    sum.unknowns ^= other.unknowns;
    return sum;
  }
};

using Word = std::vector<Bit>; ///< Lowest first.

/// Runs a block on such bits. Whatever is not linear becomes a new unknown.
class Runner {
public:
  explicit Runner(BlockCopy &copy) : copy_(copy), words_(copy.block.terms.size()) {}

  std::optional<std::vector<std::vector<BitMap>>> run(const Group &scalars) {
    std::vector<unsigned> firstUnknowns;
    for (int64_t scalar : scalars) {
      firstUnknowns.push_back(followsState_.size());
      words_[copy_.loads[scalar].term] = fresh(copy_.state[scalar].initial.type, true);
    }
    const unsigned endOfState = followsState_.size();
    firstUnknowns.push_back(endOfState);
    const std::vector<bool> isNeeded = findNeededTerms(scalars);
    for (TermId id = 0; id < copy_.block.size(); ++id) {
      if (followsState_.size() > maxUnknowns)
        return std::nullopt;
      if (isNeeded[id] && words_[id].empty())
        words_[id] = evaluate(id);
    }

    llvm::BitVector nonlinear = followsState_;
    nonlinear.reset(0, endOfState);
    std::vector<std::vector<BitMap>> step(scalars.size(), std::vector<BitMap>(scalars.size()));
    for (size_t row = 0; row < scalars.size(); ++row) {
      const Word &next = words_[copy_.next[scalars[row]].term];
      for (size_t bit = 0; bit < next.size(); ++bit) {
        if (next[bit].unknowns.anyCommon(nonlinear))
          return std::nullopt;
        for (size_t column = 0; column < scalars.size(); ++column)
          for (unsigned at = firstUnknowns[column]; at < firstUnknowns[column + 1]; ++at)
            step[row][column].images[at - firstUnknowns[column]] |= uint64_t{next[bit].has(at)}
                                                                    << bit;
      }
    }
    return step;
  }

private:
  /// Of what ignores the state, only masks, shifts and conversions tell anything about the bits.
  bool isOpaque(TermId id) const {
    const Term &term = copy_.block.terms[id];
    if (term.isLeaf() || isFloat(term.type) || isFloat(copy_.block[term.operands().back()].type))
      return true;
    const bool isBitwise = term.op >= Op::Complement && term.op <= Op::ShiftRight;
    return copy_.has({id}) && !(term.kind == Term::Kind::Apply &&
                                (isBitwise || term.op == Op::Convert || term.op == Op::Select));
  }

  std::vector<bool> findNeededTerms(const Group &scalars) const {
    std::vector<bool> isNeeded(copy_.block.terms.size());
    for (int64_t scalar : scalars)
      isNeeded[copy_.next[scalar].term] = true;
    for (TermId id = copy_.block.size() - 1; id >= 0; --id)
      if (isNeeded[id] && !isOpaque(id))
        for (Use operand : copy_.block.terms[id].operands())
          isNeeded[operand.term] = true;
    return isNeeded;
  }

  Bit fresh(bool followsState) {
    followsState_.push_back(followsState);
    return Bit::only(followsState_.size() - 1);
  }

  Word fresh(Scalar type, bool followsState) {
    Word word;
    while (std::ssize(word) < widthOf(type))
      word.push_back(fresh(followsState));
    return word;
  }

  static Word constant(Scalar type, uint64_t value) {
    Word word;
    while (std::ssize(word) < widthOf(type))
      word.push_back(Bit::of((value >> word.size() & 1) != 0));
    return word;
  }

  Bit both(const Bit &a, const Bit &b) {
    if (a.isConstant())
      return a.has(0) ? b : a;
    if (b.isConstant())
      return b.has(0) ? a : b;
    if ((a ^ b).unknowns.none())
      return a;
    return fresh(a.unknowns.anyCommon(followsState_) || b.unknowns.anyCommon(followsState_));
  }

  Bit either(const Bit &a, const Bit &b) {
    return both(a ^ Bit::of(true), b ^ Bit::of(true)) ^ Bit::of(true);
  }

  Bit isNonzero(const Word &word) {
    Bit any;
    for (const Bit &bit : word)
      any = either(any, bit);
    return any;
  }

  template <typename Combine>
  static Word zip(const Word &a, const Word &b, Combine combine) {
    Word word;
    for (size_t bit = 0; bit < a.size(); ++bit)
      word.push_back(combine(a[bit], b[bit]));
    return word;
  }

  static Word inverted(const Word &a) {
    return zip(a, Word(a.size(), Bit::of(true)), std::bit_xor{});
  }

  Word add(const Word &a, const Word &b, Bit carry) {
    return zip(a, b, [&](const Bit &x, const Bit &y) {
      const Bit sum = x ^ y ^ carry;
      carry = both(x, y) ^ both(carry, x ^ y);
      return sum;
    });
  }

  /// Bit i of the result is bit i + `distance` of `a`.
  static Word shifted(const Word &a, Scalar type, int64_t distance, int width) {
    Word word;
    for (int64_t from = distance; from < distance + width; ++from)
      word.push_back(from >= 0 && from < std::ssize(a)    ? a[from]
                     : from >= 0 && isSignedInteger(type) ? a.back()
                                                          : Bit{});
    return word;
  }

  Word multiply(const Word &a, Scalar type, uint64_t factor) {
    Word product(a.size());
    for (int bit = 0; bit < widthOf(type) && followsState_.size() <= maxUnknowns; ++bit)
      if ((factor >> bit & 1) != 0)
        product = add(product, shifted(a, type, -bit, widthOf(type)), Bit{});
    return product;
  }

  /// A table is linear if each bit of the offset always flips the same bits of the entry.
  std::optional<Word> lookUp(Scalar type, const Word &offset) const {
    std::vector<size_t> varying;
    uint64_t first = 0;
    for (size_t bit = 0; bit < offset.size(); ++bit)
      if (!offset[bit].isConstant())
        varying.push_back(bit);
      else if (offset[bit].has(0))
        first |= uint64_t{1} << bit;
    if (varying.size() > maxIndexBits)
      return std::nullopt;
    auto entryAt = [&](uint64_t at) { return Value::load(type, &copy_.tables[at]).bits; };
    std::vector<uint64_t> offsets{first};
    for (size_t bit : varying)
      for (size_t index = 0, count = offsets.size(); index < count; ++index)
        offsets.push_back(offsets[index] | uint64_t{1} << bit);
    if (offsets.back() + sizeOf(type) > copy_.tables.size())
      return std::nullopt;

    Word entry = constant(type, entryAt(first));
    for (size_t bit : varying) {
      const uint64_t step = uint64_t{1} << bit;
      const uint64_t flips = entryAt(first) ^ entryAt(first | step);
      if (llvm::any_of(offsets,
                       [&](uint64_t at) { return (entryAt(at) ^ entryAt(at ^ step)) != flips; }))
        return std::nullopt;
      entry = zip(entry, constant(type, flips), [&](const Bit &sum, const Bit &flip) {
        return flip.has(0) ? sum ^ offset[bit] : sum;
      });
    }
    return entry;
  }

  static Word truth(const Bit &bit) {
    Word word(widthOf(Scalar::I32));
    word[0] = bit;
    return word;
  }

  std::optional<Word> applyWithConstant(const Term &term, const Word &a, uint64_t number) {
    const Scalar type = copy_.block[term.uses[0]].type;
    const int width = widthOf(type);
    const auto distance = static_cast<int64_t>(number % width);
    const bool asksSign = number == 0 && isSignedInteger(type);
    switch (term.op) {
    case Op::ShiftLeft: return shifted(a, type, -distance, width);
    case Op::ShiftRight: return shifted(a, type, distance, width);
    case Op::Multiply: return multiply(a, type, number);
    case Op::Less: return asksSign ? std::optional(truth(a.back())) : std::nullopt;
    case Op::GreaterEqual:
      return asksSign ? std::optional(truth(a.back() ^ Bit::of(true))) : std::nullopt;
    default: return std::nullopt;
    }
  }

  std::optional<Word> apply(const Term &term) {
    const Word &a = words_[term.uses[0].term];
    const Word &b = words_[term.operands().back().term];
    if (term.kind == Term::Kind::Lookup)
      return lookUp(term.type, a);
    switch (term.op) {
    case Op::Convert: return shifted(a, copy_.block[term.uses[0]].type, 0, widthOf(term.type));
    case Op::Complement: return inverted(a);
    case Op::Xor: return zip(a, b, std::bit_xor{});
    case Op::And: return zip(a, b, [&](const Bit &x, const Bit &y) { return both(x, y); });
    case Op::Or: return zip(a, b, [&](const Bit &x, const Bit &y) { return either(x, y); });
    case Op::Add: return add(a, b, Bit{});
    case Op::Subtract: return add(a, inverted(b), Bit::of(true));
    case Op::Negate: return add(Word(a.size()), inverted(a), Bit::of(true));
    case Op::Equal:
    case Op::NotEqual:
      return truth(isNonzero(zip(a, b, std::bit_xor{})) ^ Bit::of(term.op == Op::Equal));
    case Op::Select: {
      const Bit picks = isNonzero(a);
      return zip(words_[term.uses[1].term], b, [&](const Bit &then, const Bit &other) {
        return other ^ both(picks, then ^ other);
      });
    }
    default: {
      const Term &last = copy_.block[term.operands().back()];
      return last.kind == Term::Kind::Constant ? applyWithConstant(term, a, last.payload)
                                               : std::nullopt;
    }
    }
  }

  Word evaluate(TermId id) {
    const Term &term = copy_.block.terms[id];
    if (term.kind == Term::Kind::Constant)
      return constant(term.type, term.payload);
    if (std::optional<Word> word = isOpaque(id) ? std::nullopt : apply(term))
      return std::move(*word);
    const bool followsState = !copy_.has({id});
    return term.kind == Term::Kind::Apply && isComparison(term.op) ? truth(fresh(followsState))
                                                                   : fresh(term.type, followsState);
  }

  BlockCopy &copy_;
  std::vector<Word> words_;
  llvm::BitVector followsState_{1}; ///< For each unknown.
};

} // namespace

std::optional<std::vector<std::vector<BitMap>>> splitBits(BlockCopy &copy, const Group &scalars) {
  return copy.block.size() <= maxTerms ? Runner(copy).run(scalars) : std::nullopt;
}

} // namespace costream
