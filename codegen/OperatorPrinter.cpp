#include "codegen/OperatorPrinter.h"

#include "codegen/StmtPrinter.h"
#include "codegen/Text.h"
#include "transform/Effects.h"
#include "transform/FilledOutputs.h"
#include "transform/ShortenChains.h"

#include <fmt/core.h>

namespace costream {
namespace {

/// State up to this size is copied into locals for a batch, so that it can live in registers.
constexpr int64_t largestCopiedState = 256;

} // namespace

OperatorPrinter::OperatorPrinter(Module &module, const OperatorSource &source, Style style)
    : module_(module), source_(source), op_(*source.op), style_(std::move(style)),
      escaped_(effectsOf(op_).escaped) {}

std::string OperatorPrinter::printInit() {
  ExprPrinter exprs(module_, op_.init, style_);
  const StateAccess state = accessState(exprs, /*copies=*/false);
  const std::string body = printStatements(module_, exprs, op_.init);
  defineCallees(module_, op_.init);
  return exprs.loads() + state.before + exprs.constants() + body;
}

std::string OperatorPrinter::printFire() {
  const Block work = source_.shortensChains ? shortenChains(op_) : op_.work;
  const std::vector<bool> filled =
      effectsOf(op_).usesPointers ? std::vector<bool>(op_.outputs.size()) : fillsOutputs(op_);
  ExprPrinter exprs(module_, work, style_);
  const StateAccess state = accessState(exprs, /*copies=*/true);
  std::string windows;
  std::string advance;
  std::string firing;
  auto addWindow = [&](const Variable &window, const std::string &address, int64_t tokens) {
    windows += exprs.bind(window, address);
    advance += fmt::format(", {} += {}", exprs.name(window), exprs.printCount(tokens));
  };
  for (size_t port = 0; port < op_.inputs.size(); ++port)
    addWindow(*op_.inputs[port], fmt::format("inputs[{}]", port), source_.pops[port]);
  for (size_t port = 0; port < op_.outputs.size(); ++port) {
    const Variable &window = *op_.outputs[port];
    addWindow(window, fmt::format("outputs[{}]", port), window.type.length());
    if (!filled[port])
      firing += fmt::format("__builtin_memset({}, 0, {});\n", exprs.name(window),
                            exprs.printCount(window.type.size()));
  }
  firing += printStatements(module_, exprs, work);
  const bool calleesCanFault = !defineCallees(module_, op_.work).isEmpty();
  if (calleesCanFault || !exprs.sites().isEmpty())
    firing = "context.firing = firing;\n" + firing;
  return fmt::format("{}{}{}{}for (long firing = 0; firing < count; ++firing{}) {}\n{}",
                     exprs.loads(), state.before, exprs.constants(), windows, advance,
                     braced(firing), state.after);
}

OperatorPrinter::StateAccess OperatorPrinter::accessState(ExprPrinter &exprs, bool copies) {
  StateAccess access;
  const Effects work = effectsOf(op_.work);
  const Type layout = layOutState(op_);
  for (size_t index = 0; index < op_.state.size(); ++index) {
    const Variable &variable = *op_.state[index];
    const std::string address =
        "(Pointer)state + " + exprs.printCount(layout.fields()[index].offset);
    if (!copies || escaped_.contains(&variable) || variable.type.size() > largestCopiedState) {
      access.before += exprs.bind(variable, address);
      continue;
    }
    const std::string &name = exprs.name(variable);
    access.before += fmt::format("{0};\n__builtin_memcpy(&{1}, {2}, sizeof {1});\n",
                                 module_.declare(variable.type, name), name, address);
    // Several threads may share state that is only read.
    if (work.usesPointers || work.written.contains(&variable))
      access.after += fmt::format("__builtin_memcpy({1}, &{0}, sizeof {0});\n", name, address);
  }
  return access;
}

} // namespace costream
