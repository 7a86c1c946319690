#include "transform/Rounding.h"

#include "transform/ScanRule.h"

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
    std::vector<double> outputs;
    values_.clear();
    state_ = std::move(initial);
    std::vector<Value> stored = state_;
    for (int64_t block = 0; block < blocks_; ++block) {
      for (const Term &term : trace.flow.terms) {
        Value value = evaluate(trace, term, block);
        if (nudges && rounds(term) && !value.isZero() && std::isfinite(value.asReal()))
          value.bits += random_() % 3 - 1;
        values_.push_back(value);
      }
      for (const Store &store : trace.flow.stores)
        if (Value value = valueOf(trace, store.value, block); store.target == Trace::stateBuffer)
          stored[store.offset] = value;
        else if (isFloat(value.type))
          outputs.push_back(value.asReal());
      state_ = trace.scan ? scanned(*trace.scan, stored) : stored;
    }
    return outputs;
  }

private:
  Value valueOf(const Trace &trace, Use use, int64_t now) const {
    if (int64_t block = now + use.shift; block >= 0)
      return values_[block * trace.flow.size() + use.term];
    const std::vector<Value> &before = trace.histories[trace.flow[use].source];
    return before[std::min(-(now + use.shift), std::ssize(before)) - 1];
  }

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

  /// The state after a block with this summary.
  std::vector<Value> scanned(const ScanRule &rule, const std::vector<Value> &summary) const {
    DataflowBuilder folder;
    Summary earlier;
    Summary later;
    for (auto [before, own] : llvm::zip(state_, summary)) {
      earlier.push_back(folder.constant(before));
      later.push_back(folder.constant(own));
    }
    std::vector<Value> after;
    for (Use word : rule.join(folder, earlier, later, 1))
      after.push_back(folder[word].value());
    return after;
  }

  Value evaluate(const Trace &trace, const Term &term, int64_t block) {
    std::array<Value, 3> operands;
    for (size_t index = 0; index < term.arity; ++index)
      operands[index] = valueOf(trace, term.uses[index], block);
    switch (term.kind) {
    case Term::Kind::Constant: return term.value();
    case Term::Kind::Clock: return Value::ofInteger(term.type, block);
    case Term::Kind::History: return operands[0];
    case Term::Kind::Lookup: return Value::load(term.type, &trace.tables[operands[0].bits]);
    case Term::Kind::Load:
      if (Trace::isState(term))
        return state_[term.offset()];
      return input(term, block, trace.firings * request_.popBytes[term.source]);
    default: return apply(term.op, term.type, {operands.data(), term.arity}).value_or(Value{});
    }
  }

  const BlockRequest &request_;
  int64_t loudBlocks_;
  int64_t blocks_;
  std::mt19937_64 random_{1};
  std::map<std::pair<int32_t, int64_t>, Value> inputs_;
  std::vector<Value> state_;
  std::vector<Value> values_; ///< Of each term, in each block so far.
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
  const std::vector<double> regrouped =
      trial.run(parallel, parallel.scan ? parallel.scan->initial : initial, /*nudges=*/false);
  return distance(plain, regrouped) <= allowance * noise;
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
