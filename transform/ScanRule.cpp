#include "transform/ScanRule.h"

#include "transform/AccurateSum.h"
#include "transform/DemandedBits.h"
#include "transform/Interval.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>

namespace costream {
namespace {

template <typename Number>
std::vector<SquareMatrix<Number>> powersOf(SquareMatrix<Number> step) {
  const size_t size = step.size();
  std::vector<SquareMatrix<Number>> powers{std::move(step)};
  while (powers.size() <= ScanRule::doublings) {
    const SquareMatrix<Number> last = powers.back();
    SquareMatrix<Number> &square = powers.emplace_back(size, std::vector<Number>(size));
    for (size_t row = 0; row < size; ++row)
      for (size_t inner = 0; inner < size; ++inner)
        for (size_t column = 0; column < size; ++column)
          square[row][column] += last[row][inner] * last[inner][column];
  }
  return powers;
}

struct Join {
  TwoWords wordsOf(const Summary &summary, size_t row) const {
    const std::optional<size_t> low = rule.rows[row].low;
    return {summary[row], low ? std::optional(summary[*low]) : std::nullopt};
  }

  TwoWords addFloats(size_t row) const {
    const Scalar type = rule.initial[row].type;
    AccurateSum sum(builder, type, rule.rows[row].low.has_value());
    sum.add(wordsOf(later, row), 1);
    bool takesAny = false;
    for (size_t column = 0; column < rule.rows.size(); ++column)
      if (Quad weight = rule.floatPowers[power][row][column];
          !Value::ofReal(type, static_cast<double>(weight)).isZero()) {
        sum.add(wordsOf(earlier, column), weight);
        takesAny = true;
      }
    return takesAny ? sum.finish() : wordsOf(later, row);
  }

  Use addIntegers(size_t row) const {
    Use sum = later[row];
    for (size_t column = 0; column < rule.rows.size(); ++column)
      if (auto weight = static_cast<int64_t>(rule.integerPowers[power][row][column]); weight != 0) {
        Use value = builder.convert(rule.initial[row].type, earlier[column]);
        sum = builder.apply(Op::Add, sum,
                            weight == 1 ? value : builder.apply(Op::Multiply, value, weight));
      }
    return sum;
  }

  Use addBits(size_t row) const {
    const Scalar type = rule.initial[row].type;
    Use sum = later[row];
    for (size_t column = 0; column < rule.rows.size(); ++column) {
      const BitMap &map = rule.bitPowers[power][row][column];
      if (const int width = map.bitsCopied(); width > 0) {
        Use value = builder.convert(type, earlier[column]);
        if (width < 8 * sizeOf(type))
          value = builder.apply(Op::And, value, static_cast<int64_t>(lowBits(width)));
        sum = builder.apply(Op::Xor, sum, value);
        continue;
      }
      for (int bit = 0; bit < std::ssize(map.images); ++bit)
        if (const auto image = static_cast<int64_t>(map.images[bit]); image != 0) {
          Use isSet =
              builder.apply(Op::And, builder.apply(Op::ShiftRight, earlier[column], bit), 1);
          sum = builder.apply(Op::Xor, sum,
                              builder.apply(Op::Multiply, builder.convert(type, isSet), image));
        }
    }
    return sum;
  }

  Use orderFloats(size_t row) const {
    const Scalar type = rule.initial[row].type;
    const Op joiner = rule.rows[row].joiner;
    Use old = earlier[row];
    if (auto decay = static_cast<double>(rule.floatPowers[power][row][row]); decay != 1) {
      // Never zero, which would make a NaN of an infinity.
      const Value factor{type, std::max<uint64_t>(Value::ofReal(type, decay).bits, 1)};
      old = applyExactly(builder, Op::Multiply, type, {old, builder.constant(factor)});
    }
    if (!rule.rows[row].keepsNaN)
      return builder.apply(joiner, old, later[row]);
    Use wins = builder.apply(joiner == Op::Max ? Op::Greater : Op::Less, later[row], old);
    return builder.apply(Op::Select, type, {wins, later[row], old});
  }

  TwoWords combine(size_t row) const {
    const Op joiner = rule.rows[row].joiner;
    if (joiner == Op::Select)
      return {earlier[row]};
    if (isFloat(rule.initial[row].type))
      return joiner == Op::Add ? addFloats(row) : TwoWords{orderFloats(row)};
    if (joiner == Op::Xor)
      return {addBits(row)};
    return {joiner == Op::Add ? addIntegers(row) : builder.apply(joiner, earlier[row], later[row])};
  }

  Summary run() const {
    Summary result(later.size());
    for (size_t row = 0; row < rule.rows.size(); ++row) {
      const std::optional<size_t> keeps = rule.rows[row].keeps;
      auto set = [&](size_t word, Use value) {
        result[word] = keeps ? builder.apply(Op::Select, rule.initial[word].type,
                                             {later[*keeps], value, later[word]})
                             : value;
      };
      const auto [high, low] = combine(row);
      set(row, high);
      if (const std::optional<size_t> word = rule.rows[row].low; word && low)
        set(*word, *low);
      if (keeps)
        result[*keeps] = builder.apply(Op::And, earlier[*keeps], later[*keeps]);
    }
    return result;
  }

  const ScanRule &rule;
  DataflowBuilder &builder;
  const Summary &earlier;
  const Summary &later;
  size_t power;
};

} // namespace

void ScanRule::setStep(SquareMatrix<Quad> floats, SquareMatrix<uint64_t> integers,
                       SquareMatrix<BitMap> bits) {
  bitPowers = powersOf(std::move(bits));
  floatPowers = powersOf(std::move(floats));
  integerPowers = powersOf(std::move(integers));
}

Summary ScanRule::join(DataflowBuilder &builder, const Summary &earlier, const Summary &later,
                       int64_t laterBlocks) const {
  return Join{*this, builder, earlier, later, llvm::Log2_64(laterBlocks)}.run();
}

std::vector<int64_t> ScanRule::offsets() const {
  std::vector<int64_t> result;
  uint64_t end = 0;
  int alignment = 1;
  for (Value word : initial) {
    const int size = sizeOf(word.type);
    end = result.emplace_back(llvm::alignTo(end, size)) + size;
    alignment = std::max(alignment, size);
  }
  result.push_back(static_cast<int64_t>(llvm::alignTo(end, alignment)));
  return result;
}

Value ScanRule::Row::identity(Scalar type) const {
  if (joiner == Op::And)
    return Value::ofInteger(type, -1);
  if (!isOrder(joiner))
    return Value{type};
  if (isFloat(type))
    return Value::ofReal(type, !keepsNaN ? std::nan("") : joiner == Op::Min ? HUGE_VAL : -HUGE_VAL);
  Interval range = Interval::of(type);
  return Value::ofInteger(type, static_cast<int64_t>(joiner == Op::Min ? range.high : range.low));
}

} // namespace costream
