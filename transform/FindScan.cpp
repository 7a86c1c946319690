#include "transform/FindScan.h"

#include "transform/AccurateSum.h"
#include "transform/Counters.h"
#include "transform/DemandedBits.h"
#include "transform/LinearBits.h"
#include "transform/LinearState.h"
#include "transform/RunningTotal.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include <cmath>

namespace costream {
namespace {

/// A sum of floats takes two.
constexpr int64_t maxWords = 16;
/// A join takes a few operations for each.
constexpr int64_t maxMixedBits = 128;

class Finder {
public:
  Finder(BlockCopy &copy, const Group &scalars)
      : copy_(copy), builder_(copy.builder), scalars_(scalars), size_(scalars.size()), rows_(size_),
        floats_(size_, std::vector<Quad>(size_)), integers_(size_, std::vector<uint64_t>(size_)),
        bits_(size_, std::vector<BitMap>(size_)) {
    scan_.rule.rows.resize(size_);
  }

  std::optional<FoundScan> run() {
    if (!findRows() && !findBitRows())
      return std::nullopt;
    scan_.rule.setStep(floats_, integers_, bits_);
    if (mixesTooManyBits())
      return std::nullopt;
    choosePrecision();
    buildWords();
    judgePowers();
    return std::move(scan_);
  }

private:
  struct Row {
    int bits = 0; ///< The low bits of an integer that its mask or its type keeps.
    bool isLinear = false;
    std::vector<std::pair<Use, Quad>> addends; ///< Of a linear float.
    std::optional<Use> keeps;
  };

  Value initialOf(size_t row) const { return copy_.state[scalars_[row]].initial; }
  bool isFloatSum(size_t row) const {
    return isFloat(initialOf(row).type) && scan_.rule.rows[row].joiner == Op::Add;
  }
  size_t rowOf(int64_t scalar) const { return llvm::find(scalars_, scalar) - scalars_.begin(); }

  int bitsOf(int64_t scalar) const {
    const Value initial = copy_.state[scalar].initial;
    const int width = 8 * sizeOf(initial.type);
    const Term *last = &copy_.block[copy_.next[scalar]];
    if (last->is(Op::Convert))
      last = &copy_.block[last->uses[0]];
    const int kept = isFloat(last->type) ? width : bitsKept(copy_.block, *last).value_or(width);
    return kept > 0 && kept < width && (initial.bits & ~lowBits(kept)) == 0 ? kept : width;
  }

  bool findRows() {
    for (size_t row = 0; row < size_; ++row)
      rows_[row].bits = bitsOf(scalars_[row]);
    for (size_t row = 0; row < size_; ++row)
      if (!findLinearRow(row) && !findTotalRow(row))
        return false;
    for (size_t row = 0; row < size_; ++row)
      for (size_t column = 0; column < size_; ++column)
        if (mixes(row, column) && !mayMix(row, column))
          return false;
    return true;
  }

  bool findBitRows() {
    auto isInteger = [&](int64_t scalar) { return !isFloat(copy_.state[scalar].initial.type); };
    std::optional<SquareMatrix<BitMap>> step =
        llvm::all_of(scalars_, isInteger) ? splitBits(copy_, scalars_) : std::nullopt;
    if (!step)
      return false;
    bits_ = std::move(*step);
    for (size_t row = 0; row < size_; ++row) {
      rows_[row] = {.bits = 8 * sizeOf(initialOf(row).type)};
      scan_.rule.rows[row] = {Op::Xor};
    }
    return true;
  }

  bool mixesTooManyBits() const {
    return llvm::any_of(scan_.rule.bitPowers, [](const SquareMatrix<BitMap> &power) {
      int64_t bits = 0;
      for (const std::vector<BitMap> &row : power)
        for (const BitMap &map : row)
          if (map.bitsCopied() == 0)
            bits += std::ssize(map.images) - llvm::count(map.images, 0);
      return bits > maxMixedBits;
    });
  }

  bool findLinearRow(size_t row) {
    if (isFloat(initialOf(row).type)) {
      std::optional<LinearState<Quad>> split = splitFloat(copy_, scalars_[row]);
      if (!split)
        return false;
      for (auto [scalar, weight] : split->weights)
        floats_[row][rowOf(scalar)] = weight;
      rows_[row].addends = std::move(split->addends);
      scan_.regroupsFloats = true;
    } else {
      auto weights = splitInteger(copy_, scalars_[row], rows_[row].bits);
      if (!weights)
        return false;
      for (auto [scalar, weight] : *weights)
        integers_[row][rowOf(scalar)] = weight;
    }
    return rows_[row].isLinear = true;
  }

  bool findTotalRow(size_t row) {
    std::optional<RunningTotal> total = findRunningTotal(copy_, scalars_[row], rows_[row].bits);
    if (!total)
      return false;
    scan_.rule.rows[row] = {total->joiner.value_or(Op::Select), total->keepsNaN};
    rows_[row].keeps = total->keeps;
    if (isFloat(initialOf(row).type)) {
      floats_[row][row] = total->decay;
      scan_.regroupsFloats |= total->joiner.has_value();
    } else {
      integers_[row][row] = 1;
      bits_[row][row] = BitMap::identity(8 * sizeOf(wordTypeOf(row)));
    }
    return true;
  }

  bool mixes(size_t row, size_t column) const {
    return row != column && (floats_[row][column] != 0 || integers_[row][column] != 0);
  }

  /// An integer wraps, so it is linear only in those that are at least as wide.
  bool mayMix(size_t row, size_t column) const {
    return rows_[column].isLinear &&
           (isFloat(initialOf(row).type) || rows_[column].bits >= rows_[row].bits);
  }

  /// Sums of floats get at least twice their digits: a `double` if the block has those anyway.
  void choosePrecision() {
    for (auto [term, depends] : llvm::zip(copy_.block.terms, copy_.termsAfter(scalars_)))
      if (depends && term.type == Scalar::F64)
        sumType_ = Scalar::F64;
    for (size_t row = 0; row < size_; ++row)
      compensates_ |= isFloatSum(row) && initialOf(row).type == sumType_;
  }

  Scalar wordTypeOf(size_t row) const {
    const Scalar type = initialOf(row).type;
    return isFloatSum(row) ? sumType_ : sizeOf(type) < 4 ? Scalar::I32 : type;
  }

  /// What a block makes of the identity. By itself a scalar is then at most twice what it really
  /// gets, so the block's own code is accurate enough. Scalars that mix may cancel.
  TwoWords summarise(size_t row, Use fromIdentity) {
    if (!isFloatSum(row))
      return {builder_.convert(wordTypeOf(row), fromIdentity)};
    AccurateSum sum(builder_, sumType_, compensates_);
    auto isMixed = [&](size_t other) { return mixes(row, other) || mixes(other, row); };
    if (llvm::any_of(llvm::seq<size_t>(0, size_), isMixed))
      for (auto [value, weight] : rows_[row].addends)
        sum.add({value}, weight);
    else
      sum.add({fromIdentity}, 1);
    return sum.finish();
  }

  size_t addWord(Value initial, Use summary) {
    scan_.rule.initial.push_back(initial);
    scan_.summary.push_back(summary);
    return scan_.summary.size() - 1;
  }

  void buildWords() {
    std::vector<Value> identities;
    for (size_t row = 0; row < size_; ++row)
      identities.push_back(scan_.rule.rows[row].identity(initialOf(row).type));
    const std::vector<Use> fromIdentity = copy_.nextFrom(scalars_, identities);
    std::vector<std::optional<Use>> lows;
    for (size_t row = 0; row < size_; ++row) {
      const Scalar type = wordTypeOf(row);
      const auto [high, low] = summarise(row, fromIdentity[row]);
      addWord(builder_[builder_.convert(type, builder_.constant(initialOf(row)))].value(), high);
      lows.push_back(low);
      Use value = builder_.flow.add(Term::load(type, Trace::stateBuffer, std::ssize(lows) - 1));
      if (rows_[row].bits < 8 * sizeOf(initialOf(row).type))
        value = builder_.apply(Op::And, value, static_cast<int64_t>(lowBits(rows_[row].bits)));
      scan_.values.push_back(builder_.convert(initialOf(row).type, value));
    }
    for (auto [row, low, own] : llvm::zip(scan_.rule.rows, lows, rows_)) {
      if (low)
        row.low = addWord(Value{sumType_}, *low);
      if (own.keeps)
        row.keeps = addWord(Value{Scalar::I32}, *own.keeps);
    }
  }

  /// A join over n blocks rounds once, in the extra digits, a product with the nth power. The
  /// source rounds n times, in its own. For a `double`, the digits of the powers set the limit.
  void judgePowers() {
    const std::vector<SquareMatrix<Quad>> &powers = scan_.rule.floatPowers;
    for (size_t row = 0; row < size_; ++row) {
      const int extraDigits = initialOf(row).type == Scalar::F64 ? 38 : 24;
      for (int power = 0; power < std::ssize(powers); ++power)
        for (Quad weight : powers[power][row])
          scan_.losesAccuracy |= !(magnitudeOf(weight) <= std::exp2(extraDigits + power / 2.0));
      auto isSmall = [](Quad weight) { return magnitudeOf(weight) < 0.5; };
      if (isFloat(initialOf(row).type) && llvm::all_of(powers.back()[row], isSmall))
        scan_.fading.push_back(scalars_[row]);
    }
  }

  BlockCopy &copy_;
  DataflowBuilder &builder_;
  const Group &scalars_;
  size_t size_;
  std::vector<Row> rows_;
  SquareMatrix<Quad> floats_;
  SquareMatrix<uint64_t> integers_;
  SquareMatrix<BitMap> bits_;
  Scalar sumType_ = Scalar::F32;
  bool compensates_ = false;
  FoundScan scan_;
};

} // namespace

bool fitsInScan(const BlockCopy &copy, const Group &scalars) {
  auto isOfFloat = [&](int64_t scalar) { return isFloat(copy.state[scalar].initial.type); };
  return std::ssize(scalars) + llvm::count_if(scalars, isOfFloat) <= maxWords;
}

std::optional<FoundScan> findScan(BlockCopy &copy, const Group &scalars) {
  return Finder(copy, scalars).run();
}

} // namespace costream
