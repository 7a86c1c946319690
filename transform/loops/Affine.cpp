#include "transform/loops/Affine.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

/// Whether the form is what `type` computes, and can be added up as `int`s in any order.
bool fits(const Affine &form, Scalar type) {
  Interval::Bound magnitude = std::abs(form.constant);
  for (const Affine::Term &term : form.terms)
    magnitude +=
        std::abs(term.factor) * std::max({-term.values.low, term.values.high, Interval::Bound{1}});
  return magnitude <= INT32_MAX && form.bounds().within(Interval::of(type));
}

std::optional<Affine> combine(Op op, const Affine &a, const Affine &b) {
  switch (op) {
  case Op::Convert: return a;
  case Op::Negate: return Affine{}.plus(a, -1);
  case Op::Add: return a.plus(b);
  case Op::Subtract: return a.plus(b, -1);
  case Op::Multiply:
    if (a.terms.empty())
      return Affine{}.plus(b, a.constant);
    return b.terms.empty() ? std::optional(Affine{}.plus(a, b.constant)) : std::nullopt;
  default:
    if (!b.terms.empty() || b.constant < 0 || b.constant > 30)
      return std::nullopt;
    return Affine{}.plus(a, int64_t{1} << b.constant);
  }
}

std::optional<Affine> decompose(const ExprRef &expr, const Ranges *ranges) {
  if (expr->kind == Expr::Kind::Literal)
    return Interval::of(expr->value).within(Interval::of(Scalar::I32))
               ? std::optional(Affine{expr->value.asInteger()})
               : std::nullopt;
  if (expr->variable && countOf(*expr->variable) > 0)
    return Affine{0, {{expr, 1, {0, countOf(*expr->variable) - 1}}}};
  constexpr Op linear[] = {Op::Convert,  Op::Negate,   Op::Add,
                           Op::Subtract, Op::Multiply, Op::ShiftLeft};
  if (expr->kind != Expr::Kind::Apply || !llvm::is_contained(linear, expr->op))
    return std::nullopt;
  const std::optional<Affine> a = affineOf(expr->operands.front(), ranges);
  const std::optional<Affine> b =
      a && expr->operands.size() > 1 ? affineOf(expr->operands.back(), ranges) : a;
  return a && b ? combine(expr->op, *a, *b) : std::nullopt;
}

void visitValues(int64_t sum, llvm::ArrayRef<Affine::Term> terms,
                 llvm::function_ref<void(int64_t)> visit) {
  if (terms.empty())
    return visit(sum);
  for (int64_t value = 0; value <= terms.back().values.high; ++value)
    visitValues(sum + value * terms.back().factor, terms.drop_back(), visit);
}

} // namespace

Interval Affine::bounds() const {
  Interval sum{constant, constant};
  for (const Term &term : terms) {
    sum.low += term.factor * (term.factor > 0 ? term.values.low : term.values.high);
    sum.high += term.factor * (term.factor > 0 ? term.values.high : term.values.low);
  }
  return sum;
}

int64_t Affine::factorOf(const Expr &atom) const {
  const auto term = llvm::find_if(terms, [&](const Term &t) { return isSame(*t.atom, atom); });
  return term == terms.end() ? 0 : term->factor;
}

Affine Affine::plus(const Affine &other, int64_t scale) const {
  Affine sum{constant + scale * other.constant, terms};
  for (const Term &term : other.terms) {
    const auto twin =
        llvm::find_if(sum.terms, [&](const Term &t) { return isSame(*t.atom, *term.atom); });
    if (twin == sum.terms.end())
      sum.terms.push_back({term.atom, scale * term.factor, term.values});
    else
      *twin = {twin->atom, twin->factor + scale * term.factor, hull(twin->values, term.values)};
  }
  std::erase_if(sum.terms, [](const Term &term) { return term.factor == 0; });
  return sum;
}

std::optional<Affine> affineOf(const ExprRef &expr, const Ranges *ranges) {
  if (!isInteger(expr->type))
    return std::nullopt;
  if (std::optional<Affine> form = decompose(expr, ranges);
      form && fits(*form, expr->type.scalar()))
    return form;
  if (!ranges)
    return std::nullopt;
  Affine atom{0, {{expr, 1, ranges->of(*expr)}}};
  return fits(atom, expr->type.scalar()) ? std::optional(std::move(atom)) : std::nullopt;
}

std::optional<Affine> addressOf(const Expr &place, const Ranges *ranges) {
  if (place.variable)
    return Affine{};
  const Expr &outer = *place.operands[0];
  const std::optional<Affine> base = addressOf(outer, ranges);
  if (!base)
    return std::nullopt;
  if (place.kind == Expr::Kind::Member)
    return base->plus({outer.type.fields()[place.field].offset});
  std::optional<Affine> index = affineOf(place.operands[1], ranges);
  if (!index && ranges) // Any other value is a fault.
    index = Affine{0, {{place.operands[1], 1, {0, outer.type.length() - 1}}}};
  return index ? std::optional(base->plus(*index, place.type.size())) : std::nullopt;
}

ExprRef toExpr(const Affine &form, Scalar type) {
  std::vector<Affine::Term> terms = form.terms;
  llvm::stable_sort(terms, [](const Affine::Term &a, const Affine::Term &b) {
    return std::abs(a.factor) > std::abs(b.factor);
  });
  ExprRef sum;
  for (const Affine::Term &term : terms) {
    const int64_t factor = sum ? std::abs(term.factor) : term.factor;
    const ExprRef product = factor == 1 ? term.atom : binary(Op::Multiply, term.atom, factor);
    sum = sum ? binary(term.factor > 0 ? Op::Add : Op::Subtract, sum, product) : product;
  }
  if (sum && form.constant != 0)
    sum = binary(form.constant > 0 ? Op::Add : Op::Subtract, sum, std::abs(form.constant));
  return convert(sum ? sum : integer(form.constant), type);
}

ExprRef respell(const ExprRef &expr) {
  const std::optional<Affine> form = expr->operands.empty() ? std::nullopt : affineOf(expr);
  return form ? toExpr(*form, expr->type.scalar()) : expr;
}

void forEachValue(const Affine &form, llvm::function_ref<void(int64_t)> visit) {
  visitValues(form.constant, form.terms, visit);
}

double countValues(const Affine &form) {
  double count = 1;
  for (const Affine::Term &term : form.terms)
    count *= static_cast<double>(term.values.high + 1);
  return count;
}

bool areApart(const Expr &a, const Expr &b) {
  const std::optional<Affine> first = addressOf(a);
  const std::optional<Affine> second = addressOf(b);
  if (!first || !second)
    return false;
  const Affine distance = second->plus(*first, -1);
  return distance.terms.empty() &&
         (distance.constant >= a.type.size() || -distance.constant >= b.type.size());
}

} // namespace costream::loops
