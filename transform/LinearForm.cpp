#include "transform/LinearForm.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <map>

namespace costream {
namespace {

std::optional<double> factorOf(const Term &term) {
  if (term.kind != Term::Kind::Constant || !std::isfinite(term.value().asReal()))
    return std::nullopt;
  return term.value().asReal();
}

std::optional<LinearForm> productOf(const Dataflow &flow, Use a, Use b) {
  if (std::optional<double> factor = factorOf(flow[b]))
    return LinearForm{{a, *factor}};
  if (std::optional<double> factor = factorOf(flow[a]))
    return LinearForm{{b, *factor}};
  return std::nullopt;
}

} // namespace

bool fitsType(const LinearForm &form, Scalar type) {
  double largest = form.empty() ? 1 : 0;
  for (Weighted part : form)
    largest = std::max(largest, std::isfinite(part.weight) ? std::abs(part.weight) : HUGE_VAL);
  return type == Scalar::F32 ? std::isnormal(static_cast<float>(largest)) : std::isnormal(largest);
}

std::optional<LinearForm> linearStep(const Dataflow &flow, const Term &term) {
  if (term.kind != Term::Kind::Apply || !isFloat(term.type) || term.isExact)
    return std::nullopt;
  auto [a, b, c] = term.uses;
  switch (term.op) {
  case Op::Negate: return LinearForm{{a, -1}};
  case Op::Add: return LinearForm{{a, 1}, {b, 1}};
  case Op::Subtract: return LinearForm{{a, 1}, {b, -1}};
  case Op::Multiply: return productOf(flow, a, b);
  case Op::Divide:
    if (std::optional<double> divisor = factorOf(flow[b]); divisor && *divisor != 0)
      return LinearForm{{a, 1 / *divisor}};
    return std::nullopt;
  case Op::Fma: {
    std::optional<LinearForm> form = productOf(flow, a, b);
    if (form)
      form->push_back({c, 1});
    return form;
  }
  case Op::Convert:
    if (isFloat(flow[a].type))
      return LinearForm{{a, 1}};
    return std::nullopt;
  default: return std::nullopt;
  }
}

std::optional<LinearForm> expandLinear(const Dataflow &flow, Use root,
                                       llvm::function_ref<Opening(TermId)> opening,
                                       int64_t maxSteps) {
  // Latest term first, so that each has its whole weight before it is opened.
  std::map<std::pair<TermId, int32_t>, double, std::greater<>> pending{
      {{root.term, root.shift}, 1}};
  LinearForm form;
  for (; !pending.empty(); pending.erase(pending.begin())) {
    if (--maxSteps < 0)
      return std::nullopt;
    auto [key, weight] = *pending.begin();
    Use use{key.first, key.second};
    Opening how = opening(use.term);
    std::optional<LinearForm> step =
        how == Opening::Closed ? std::nullopt : linearStep(flow, flow[use]);
    if (!step && factorOf(flow[use]) != 0.0)
      form.push_back({use, weight});
    for (auto [operand, factor] : step.value_or(LinearForm{}))
      if (factor != 0 || how == Opening::OpenKeepingZeros)
        pending[{operand.term, operand.shift + use.shift}] += weight * factor;
  }
  if (!fitsType(form, flow[root].type))
    return std::nullopt;
  sortByTime(form);
  return form;
}

void sortByTime(LinearForm &form) {
  llvm::sort(form, [](Weighted a, Weighted b) {
    return std::pair(a.value.shift, a.value.term) < std::pair(b.value.shift, b.value.term);
  });
}

Use buildSum(DataflowBuilder &builder, Scalar result, const LinearForm &form) {
  bool hasDouble = llvm::any_of(form, [&](Weighted part) {
    return builder[part.value].type == Scalar::F64 && !builder.constantOf(part.value);
  });
  Scalar type = hasDouble ? Scalar::F64 : result;
  double constant = 0;
  for (auto [value, weight] : form)
    if (std::optional<Value> known = builder.constantOf(value))
      constant += weight * known->asReal();
  Use sum = builder.constant(Value::ofReal(type, constant));
  for (auto [value, weight] : form)
    if (!builder.constantOf(value)) {
      Use factor = builder.constant(Value::ofReal(type, weight));
      sum = builder.apply(Op::Fma, type, {builder.convert(type, value), factor, sum});
    }
  return builder.convert(result, sum);
}

} // namespace costream
