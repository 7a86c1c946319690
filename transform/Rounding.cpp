#include "transform/Rounding.h"

#include "transform/RunTrace.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <map>
#include <random>

namespace costream {
namespace {

constexpr int64_t trialFirings = 1024;
constexpr int64_t leastBlocks = 4;
constexpr int64_t maxValues = 1 << 21;
/// A nudge is about three times an operation's own rounding, so this allows about six times that.
constexpr double allowance = 2;

bool rounds(const Term &term) {
  return isFloat(term.type) &&
         (term.is(Op::Add) || term.is(Op::Subtract) || term.is(Op::Multiply) ||
          term.is(Op::Divide) || term.is(Op::Fma) || term.is(Op::Convert));
}

/// Runs traces on one seeded input.
class Trial {
public:
  /// The input falls silent after `loudBlocks`.
  Trial(const BlockRequest &request, int64_t loudBlocks, int64_t blocks)
      : request_(request), loudBlocks_(loudBlocks), blocks_(blocks) {}

  /// Gives the outputs that are floats. With `nudges`, results move at random by up to one ulp.
  std::vector<double> run(const Trace &trace, std::vector<Value> initial, bool nudges) {
    auto inputOf = [&](const Term &load, int64_t block) {
      return input(load, block, trace.firings * request_.popBytes[load.source]);
    };
    auto nudge = [&](const Term &term, Value &value) {
      if (nudges && rounds(term) && !value.isZero() && std::isfinite(value.asReal()))
        value.bits += random_() % 3 - 1;
    };
    std::vector<double> outputs;
    for (Value value : runTrace(trace, {blocks_, std::move(initial), inputOf, nudge}))
      if (isFloat(value.type))
        outputs.push_back(value.asReal());
    return outputs;
  }

private:
  /// Positive, so that it has a mean, and suits roots and logarithms.
  Value input(const Term &load, int64_t block, int64_t blockBytes) {
    const Scalar type = load.type;
    const int64_t offset = block * blockBytes + load.offset();
    if (offset >= loudBlocks_ * blockBytes)
      return Value{type};
    auto [entry, isNew] = inputs_.try_emplace({load.source, offset});
    if (isNew)
      entry->second = isFloat(type)
                          ? Value::ofReal(type, std::ldexp(static_cast<double>(random_()), -64))
                          : Value::ofInteger(type, static_cast<int64_t>(random_() % 128));
    return entry->second;
  }

  const BlockRequest &request_;
  int64_t loudBlocks_;
  int64_t blocks_;
  std::mt19937_64 random_{1};
  std::map<std::pair<int32_t, int64_t>, Value> inputs_;
};

/// Infinite if only `second` has an infinity or a NaN somewhere.
double distance(const std::vector<double> &first, const std::vector<double> &second) {
  double total = 0;
  for (auto [a, b] : llvm::zip(first, second))
    if (std::isfinite(a))
      total = std::isfinite(b) ? std::hypot(total, a - b) : HUGE_VAL;
  return total;
}

/// How many blocks back the furthest use reaches.
int64_t reachOf(const Trace &trace) {
  int32_t reach = 0;
  for (const Term &term : trace.flow.terms)
    for (Use operand : term.operands())
      reach = std::max(reach, -operand.shift);
  return reach;
}

std::vector<Value> initialOf(const BlockRequest &request) {
  std::vector<Value> values;
  for (const StateScalar &scalar : request.state)
    values.push_back(scalar.initial);
  return values;
}

} // namespace

bool roundsAlike(const Trace &block, const Trace &parallel, const BlockRequest &request) {
  const int64_t terms = std::max(block.flow.size(), parallel.flow.size());
  const int64_t loud =
      std::max(leastBlocks, std::min(trialFirings / block.firings, maxValues / terms));
  const int64_t silent = std::min(reachOf(parallel) + leastBlocks, maxValues / terms);
  Trial trial(request, loud, loud + silent);
  const std::vector<Value> initial = initialOf(request);
  const std::vector<double> plain = trial.run(block, initial, /*nudges=*/false);
  const double noise = distance(plain, trial.run(block, initial, /*nudges=*/true));
  return distance(plain, trial.run(parallel, {}, /*nudges=*/false)) <= allowance * noise;
}

bool survivesSilence(const Trace &block, std::span<const int64_t> fading,
                     const BlockRequest &request) {
  // Long enough for what a short delay holds at first to leave it.
  constexpr int64_t silentFirings = 64;
  const int64_t blocks = 1 + silentFirings / block.firings;
  Trial trial(request, 0, blocks);
  auto lastBlockFrom = [&](double faint) {
    std::vector<Value> state = initialOf(request);
    for (int64_t scalar : fading)
      state[scalar] = Value::ofReal(state[scalar].type, faint);
    std::vector<double> outputs = trial.run(block, state, /*nudges=*/false);
    outputs.erase(outputs.begin(), outputs.end() - std::ssize(outputs) / blocks);
    return outputs;
  };
  return std::isfinite(distance(lastBlockFrom(1e-15), lastBlockFrom(0)));
}

} // namespace costream
