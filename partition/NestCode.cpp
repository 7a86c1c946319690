#include "partition/NestCode.h"

#include "transform/loops/Affine.h"
#include "transform/loops/Jam.h"
#include "transform/loops/Pack.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

using namespace loops;

/// `place` in a table of its own in which `lanes` changes fastest, or null if that is no better.
ExprRef transposed(const ExprRef &place, const Expr &lanes) {
  const VariableRef table = rootOf(*place);
  std::optional<Affine> address = addressOf(*place);
  const int64_t size = place->type.size();
  if (!address || std::abs(address->factorOf(lanes)) <= size ||
      !address->bounds().within({0, table->type.size() - size}) ||
      countValues(*address) * static_cast<double>(size) > static_cast<double>(table->type.size()))
    return nullptr;
  auto rank = [&](const Affine::Term &term) {
    return isSame(*term.atom, lanes) ? 0 : std::abs(term.factor);
  };
  llvm::stable_sort(address->terms, [&](auto &a, auto &b) { return rank(a) < rank(b); });

  Variable copy{.name = table->name, .storage = Variable::Storage::Constant};
  forEachValue(*address, [&](int64_t at) {
    copy.contents.insert(copy.contents.end(), &table->contents[at], &table->contents[at] + size);
  });
  Affine index;
  int64_t length = 1;
  for (const Affine::Term &term : address->terms) {
    index.terms.push_back({term.atom, length, term.values});
    length *= static_cast<int64_t>(term.values.high + 1);
  }
  copy.type = Type::arrayOf(place->type, length);
  return makeElement(makeVariable(std::make_shared<const Variable>(std::move(copy))),
                     toExpr(index, Scalar::I32));
}

ExprRef sum(const ExprRef &a, const ExprRef &b, int64_t scale) {
  return respell(binary(Op::Add, a, binary(Op::Multiply, b, scale)));
}

/// The first iteration that `item` does along each axis. The digits are defined in `code` as
/// indices, so that addresses stay affine, and show how they are aligned.
std::vector<ExprRef> defineOrigins(Block &code, const Nest &nest, const NestShape &shape,
                                   const ExprRef &item) {
  std::vector<ExprRef> origins(nest.axes.size(), integer(0));
  int64_t place = 1;
  for (const NestShape::Digit &digit : shape.digits) {
    if (digit.radix == 1)
      continue;
    ExprRef value = place == 1 ? item : binary(Op::Divide, item, place);
    place *= digit.radix;
    if (place < shape.items)
      value = binary(Op::Remainder, value, digit.radix);
    value =
        define(code, makeIndex(*nest.axes[digit.axis], digit.radix), convert(value, Scalar::I32));
    origins[digit.axis] = sum(origins[digit.axis], value, digit.weight);
  }
  return origins;
}

/// Whether `values` lie inside the axes that the shape overshoots; null if there is none.
ExprRef testInside(const Nest &nest, const NestShape &shape, const std::vector<ExprRef> &values) {
  ExprRef inside;
  for (size_t axis = 0; axis < nest.axes.size(); ++axis) {
    int64_t covered = shape.runs[axis].size;
    for (const NestShape::Digit &digit : shape.digits)
      covered *= digit.axis == axis ? digit.radix : 1;
    if (const int64_t count = countOf(*nest.axes[axis]); covered > count) {
      const ExprRef test = binary(Op::Less, values[axis], count);
      inside = inside ? both(inside, test) : test;
    }
  }
  return inside;
}

} // namespace

Block transposeTables(const Block &body, const VariableRef &lanes, const Checks &checks) {
  return rewrite(body, [&](const ExprRef &expr) {
    const bool isEntry = expr->isPlace() && expr->type.isScalar() && !checks.mayFault(expr) &&
                         rootOf(*expr)->storage == Variable::Storage::Constant;
    const ExprRef better = isEntry ? transposed(expr, *makeVariable(lanes)) : nullptr;
    return better ? better : expr;
  });
}

Block codeOfItem(const Nest &nest, const NestShape &shape, const ExprRef &item,
                 const NestTarget &target, const Checks &checks) {
  if (nest.axes.empty())
    return nest.body;
  const Block body = transposeTables(nest.body, nest.axes[shape.digits[0].axis], checks);
  Block code;
  const std::vector<ExprRef> origins = defineOrigins(code, nest, shape, item);
  std::vector<std::vector<ExprRef>> copies{origins};
  std::vector<ExprRef> rolled = origins;
  std::vector<VariableRef> steps;
  for (size_t axis = nest.axes.size(); axis-- > 0;) {
    const auto [size, stride] = shape.runs[axis];
    if (size == 1)
      continue;
    for (size_t at = 0, before = copies.size(); at < before * (size - 1); ++at) {
      std::vector<ExprRef> copy = copies[at % before];
      copy[axis] = sum(origins[axis], integer(static_cast<int64_t>(1 + at / before)), stride);
      copies.push_back(std::move(copy));
    }
    steps.push_back(makeIndex(*nest.axes[axis], size));
    rolled[axis] = sum(origins[axis], makeVariable(steps.back()), stride);
  }

  const Block jammed =
      pack(rewrite(jam(body, nest.axes, copies), respell), checks,
           [&](const VariableRef &variable) { return target.alignmentOf(variable); });
  const ExprRef isWhole = testInside(nest, shape, copies.back());
  if (!isWhole) {
    llvm::append_range(code, jammed);
    return code;
  }
  const Block ragged =
      makeLoops(steps, {{If{testInside(nest, shape, rolled), jam(body, nest.axes, {rolled})}}});
  code.push_back({If{isWhole, jammed, steps.empty() ? Block{} : ragged}});
  return code;
}

} // namespace costream
