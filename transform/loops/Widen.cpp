#include "transform/loops/Widen.h"

#include "ir/Walk.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

namespace costream::loops {
namespace {

constexpr int64_t mostWindowBytes = 16 << 20;

bool widen(Block &code, const VariableRef &firing, VariableRef &window, int64_t advance) {
  Variable wide = *window;
  wide.type =
      Type::arrayOf(wide.type.element(), wide.type.length() + (countOf(*firing) - 1) * advance);
  const VariableRef narrow = std::exchange(window, std::make_shared<const Variable>(wide));
  const ExprRef start = binary(Op::Multiply, makeVariable(firing), advance);
  code = rewrite(code, [&](const ExprRef &expr) {
    return expr->kind == Expr::Kind::Element && expr->operands[0]->variable == narrow
               ? makeElement(makeVariable(window), binary(Op::Add, start, expr->operands[1]))
               : expr;
  });
  return wide.type.size() <= mostWindowBytes && !mentionedIn(code).contains(narrow);
}

} // namespace

bool widenWindows(Block &code, const VariableRef &firing, std::vector<VariableRef> &inputs,
                  llvm::ArrayRef<int64_t> pops, std::vector<VariableRef> &outputs) {
  for (auto [window, pop] : llvm::zip(inputs, pops))
    if (!widen(code, firing, window, pop))
      return false;
  return llvm::all_of(outputs, [&](VariableRef &window) {
    return widen(code, firing, window, window->type.length());
  });
}

} // namespace costream::loops
