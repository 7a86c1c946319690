#include "transform/LinearState.h"

#include "transform/Counters.h"
#include "transform/LinearForm.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

template <typename Number>
using Step = std::optional<llvm::SmallVector<std::pair<Use, Number>, 2>>;

/// `stepOf(id, weight, result)` gives a term's operands with their factors, or nothing if it is not
/// to be opened. It may append addends of its own.
template <typename Number, typename StepOf>
std::optional<LinearState<Number>> split(BlockCopy &copy, int64_t scalar, StepOf stepOf) {
  LinearState<Number> result;
  // Latest first, so that each has its whole weight before it is opened.
  std::map<TermId, Number, std::greater<>> pending{{copy.next[scalar].term, 1}};
  for (; !pending.empty(); pending.erase(pending.begin()), ++copy.visits) {
    const auto [id, weight] = *pending.begin();
    const Term &term = copy.block.terms[id];
    if (const Step<Number> step = stepOf(id, weight, result)) {
      for (auto [operand, factor] : *step)
        if (factor != 0)
          pending[operand.term] += weight * factor;
    } else if (copy.has({id})) {
      result.addends.emplace_back(copy.of({id}), weight);
    } else if (Trace::isState(term)) {
      result.weights[term.offset()] = weight;
    } else {
      return std::nullopt;
    }
  }
  std::reverse(result.addends.begin(), result.addends.end());
  return result;
}

Step<Quad> floatStep(const Dataflow &block, const Term &term) {
  std::optional<LinearForm> form = linearStep(block, term);
  if (!form)
    return std::nullopt;
  // A pole close to one needs more digits of a reciprocal than a `double` has.
  if (term.op == Op::Divide)
    return {{{term.uses[0], 1 / Quad{block[term.uses[1]].value().asReal()}}}};
  Step<Quad> step{std::in_place};
  for (auto [operand, factor] : *form)
    step->emplace_back(operand, factor);
  return step;
}

Step<uint64_t> integerStep(const Dataflow &block, const Term &term, int bits) {
  constexpr uint64_t minusOne = ~uint64_t{0};
  const int width = 8 * sizeOf(term.type);
  const auto [a, b, unused] = term.uses;
  if (term.kind != Term::Kind::Apply || width < bits || isFloat(block[a].type))
    return std::nullopt;
  auto only = [&](Use operand, uint64_t factor) { return Step<uint64_t>({{operand, factor}}); };
  if (bitsKept(block, term).value_or(0) >= bits)
    return only(a, 1);
  const bool isByConstant = block[b].kind == Term::Kind::Constant;
  switch (term.op) {
  case Op::Convert: return only(a, 1);
  case Op::Negate:
  case Op::Complement: return only(a, minusOne);
  case Op::Add: return Step<uint64_t>({{a, 1}, {b, 1}});
  case Op::Subtract: return Step<uint64_t>({{a, 1}, {b, minusOne}});
  case Op::Multiply: return isByConstant ? only(a, block[b].payload) : std::nullopt;
  case Op::ShiftLeft:
    return isByConstant ? only(a, uint64_t{1} << block[b].payload % width) : std::nullopt;
  default: return std::nullopt;
  }
}

} // namespace

std::optional<LinearState<Quad>> splitFloat(BlockCopy &copy, int64_t scalar) {
  auto stepOf = [&](TermId id, Quad weight, LinearState<Quad> &result) -> Step<Quad> {
    const Term &term = copy.block.terms[id];
    const auto [a, b, addend] = term.uses;
    const bool scales = term.is(Op::Multiply) || term.is(Op::Negate) || term.is(Op::Convert);
    if (copy.has({id}))
      return scales ? floatStep(copy.block, term) : std::nullopt;
    Step<Quad> step = floatStep(copy.block, term);
    if (step || !term.is(Op::Fma) || term.isExact || !copy.has(a) || !copy.has(b))
      return step;
    result.addends.emplace_back(copy.builder.apply(Op::Multiply, copy.of(a), copy.of(b)), weight);
    return {{{addend, 1}}};
  };
  std::optional<LinearState<Quad>> result = split<Quad>(copy, scalar, stepOf);
  if (!result)
    return std::nullopt;
  LinearForm all;
  for (auto [state, weight] : result->weights)
    all.push_back({{}, static_cast<double>(weight)});
  for (auto [value, weight] : result->addends)
    all.push_back({{}, static_cast<double>(weight)});
  return fitsType(all, copy.state[scalar].initial.type) ? result : std::nullopt;
}

std::optional<std::map<int64_t, uint64_t>> splitInteger(BlockCopy &copy, int64_t scalar, int bits) {
  auto stepOf = [&](TermId id, uint64_t, LinearState<uint64_t> &) {
    return copy.has({id}) ? std::nullopt : integerStep(copy.block, copy.block.terms[id], bits);
  };
  std::optional<LinearState<uint64_t>> result = split<uint64_t>(copy, scalar, stepOf);
  return result ? std::optional(std::move(result->weights)) : std::nullopt;
}

} // namespace costream
