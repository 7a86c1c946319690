#include "partition/Frames.h"

#include "ir/Walk.h"
#include "partition/Sides.h"
#include "transform/Effects.h"
#include "transform/loops/Widen.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

bool standsAlone(const Trace &form) {
  return form.stages == 1 && !form.scan && llvm::none_of(form.flow.terms, [](const Term &term) {
           return term.kind == Term::Kind::Clock || term.kind == Term::Kind::History;
         });
}

} // namespace

std::shared_ptr<const Frames> findFrames(const StreamGraph &graph, NodeId node, const Trace &form) {
  Frames frames{*graph.nodes[node].op, form.firings};
  Operator &op = frames.op;
  if (!standsAlone(form) || findReturn(op.work))
    return nullptr;
  std::vector<int64_t> pops;
  for (EdgeId edge : graph.nodes[node].inputs)
    pops.push_back(graph.edges[edge].pop);
  const VariableRef firing = loops::makeIndex({.name = "firing"}, form.firings);
  if (!loops::widenWindows(op.work, firing, op.inputs, pops, op.outputs))
    return nullptr;

  Block code;
  Substitution copies;
  const Effects effects = effectsOf(op.work);
  for (const VariableRef &state : op.state)
    if (effects.written.contains(state.get())) {
      copies[state.get()] = loops::makeLocal(state->name, state->type, state->location);
      loops::define(code, copies[state.get()], makeVariable(state));
    }
  code.push_back(loops::makeLoop(firing, substitute(op.work, copies)));
  op.work = loops::declareIndices(std::move(code));
  return suitsDevice(op) ? std::make_shared<const Frames>(std::move(frames)) : nullptr;
}

} // namespace costream
