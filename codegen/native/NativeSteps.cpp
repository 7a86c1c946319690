#include "codegen/native/NativeSteps.h"

#include "codegen/StmtPrinter.h"
#include "codegen/Text.h"
#include "partition/native/CoreModel.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace costream {
namespace {

/// Each variable that lives outside the steps, and an expression for its address.
using Addresses = std::vector<std::pair<VariableRef, std::string>>;

/// What a device would keep in local memory follows the rest of the scratch.
Addresses placeVariables(const Operator &op, const Spread &spread, int64_t &scratchBytes) {
  Addresses addresses;
  for (size_t port = 0; port < spread.inputs.size(); ++port)
    addresses.emplace_back(spread.inputs[port], fmt::format("inputs[{}]", port));
  for (size_t port = 0; port < spread.outputs.size(); ++port)
    addresses.emplace_back(spread.outputs[port], fmt::format("outputs[{}]", port));
  const Type state = layOutState(op);
  for (auto [variable, field] : llvm::zip(op.state, state.fields()))
    addresses.emplace_back(variable, fmt::format("(Pointer)state + {}", field.offset));
  scratchBytes = spread.scratchBytes;
  for (const auto &[variable, offset] : spread.shared) {
    const auto end = static_cast<int64_t>(llvm::alignTo(scratchBytes, core::lineBytes));
    addresses.emplace_back(variable, fmt::format("context.scratch + {}", offset.value_or(end)));
    if (!offset)
      scratchBytes = end + variable->type.size();
  }
  return addresses;
}

std::string printStep(const Spread &spread, const Block &code, const Addresses &addresses,
                      Module &module) {
  ExprPrinter exprs(module, code, {}, [&](const Expr &e) { return spread.checks.isChecked(e); });
  const loops::Variables mentioned = loops::mentionedIn(code);
  std::string head;
  for (const auto &[variable, address] : addresses)
    if (mentioned.contains(variable))
      head += exprs.bind(*variable, address);
  const std::string id = exprs.name(*spread.id);
  const std::string item = printStatements(module, exprs, code);
  return fmt::format("{0}{1}for (unsigned {2} = context.firstItem, end = context.endItem; "
                     "{2} < end; ++{2}) {3}\n",
                     head, exprs.constants(), id, braced(item));
}

} // namespace

NativeSteps printNativeSteps(const Operator &op, const Spread &spread,
                             std::span<const LaneStep> steps, std::string_view stem,
                             Module &module) {
  NativeSteps result;
  const Addresses addresses = placeVariables(op, spread, result.scratchBytes);
  for (const LaneStep &step : steps) {
    const std::string name = fmt::format("{}_step{}", stem, result.steps.size() + 1);
    result.definitions += fmt::format(
        "\n// {} ({}): step {} of {}.\nvoid {}{} {}\n", commentFrom(op.name),
        module.describeLine(op.location), result.steps.size() + 1, spread.steps.size(), name,
        nativeParameters, braced(printStep(spread, step.code, addresses, module)));
    result.steps.push_back({name, step.items});
  }
  return result;
}

} // namespace costream
