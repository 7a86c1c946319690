// Pipelines and splitjoins: their bodies make a plan of stages, and the plan is then built.
#include "frontend/Elaborator.h"
#include "frontend/Limits.h"

#include <llvm/Support/SaveAndRestore.h>

#include <numeric>

namespace costream {

void Elaborator::addStructure(const ast::Stmt &stmt) {
  Heading heading = *headingOf(*stmt.expr);
  if (planned_)
    fail(diags_, stmt.location, "inside another, write 'add {} {{ ... }}'", heading.callee->text);
  Streams inputs = streamsOf(heading.inputs);
  Streams outputs = streamsOf(heading.outputs, /*areOutputs=*/true);
  if (inputs.size() > 1 || outputs.size() > 1)
    fail(diags_, stmt.location, "a {} has at most one input and one output", heading.callee->text);
  Stage stage = plan(stmt);
  auto only = [&](const Streams &streams) -> Stream & {
    return streams.empty() ? wiring_.addStream("", stmt.location) : *streams[0];
  };
  Stream &input = only(inputs);
  build(stage, input, only(outputs));
}

Elaborator::Stage Elaborator::plan(const ast::Stmt &structure) {
  Stage stage{.location = structure.location,
              .isSplitjoin = structure.kind == ast::Stmt::Kind::Splitjoin};
  llvm::SaveAndRestore<Stage *> inside(planned_, &stage);
  int64_t errors = diags_.errorCount();
  runBody(*structure.body);
  stage.isBroken = diags_.errorCount() != errors;
  if (stage.isSplitjoin && !stage.isBroken &&
      (!stage.split.call || !stage.join.call || stage.stages.empty()))
    fail(diags_, stage.location, "this splitjoin has no '{}'",
         !stage.split.call  ? "split"
         : !stage.join.call ? "join"
                            : "add");
  return stage;
}

void Elaborator::planAdd(const ast::Stmt &stmt) {
  if (!planned_)
    fail(diags_, stmt.location, "'add' belongs in a pipeline or a splitjoin");
  if (stmt.expr)
    return planCall((*stmt.expr)[0], std::span(stmt.expr->operands).subspan(1));
  checkSize(++stageCount_, stmt.location);
  planned_->stages.push_back(plan(*stmt.body));
}

void Elaborator::planCall(const ast::Expr &callee, std::span<const ast::Expr *const> arguments) {
  checkSize(++stageCount_, callee.location);
  compositeOf(callee);
  planned_->stages.push_back({callee.location, &callee, evaluateAll(arguments)});
}

void Elaborator::planRouter(const ast::Stmt &stmt) {
  bool isSplit = stmt.kind == ast::Stmt::Kind::Split;
  const char *keyword = isSplit ? "split" : "join";
  if (!planned_ || !planned_->isSplitjoin)
    fail(diags_, stmt.location, "'{}' belongs in a splitjoin", keyword);
  Router &router = isSplit ? planned_->split : planned_->join;
  const ast::Expr &call = *stmt.expr;
  if (router.call)
    fail(diags_, stmt.location, "this splitjoin already has a '{}'", keyword);
  if (call.text != "roundrobin" && (!isSplit || call.text != "duplicate"))
    fail(diags_, call.location, "a {} is {}'roundrobin', not '{}'{}", keyword,
         isSplit ? "'duplicate' or " : "", call.text,
         suggest(call.text, {"duplicate", "roundrobin"}));
  router.call = &call;
  for (const ast::Expr *argument : llvm::drop_begin(call.operands)) {
    int64_t weight = lowering().constant(*argument, "a weight");
    if (weight < 0 || weight > limits::objectBytes)
      fail(diags_, argument->location, "a weight is from 0 to {}, and this is {}",
           limits::objectBytes, weight);
    router.weights.push_back(weight);
  }
  if (call.text == "duplicate" && (router.weights.size() > 1 || llvm::count(router.weights, 0)))
    fail(diags_, call.location, "'duplicate' has no weights; write 'duplicate()'");
}

void Elaborator::build(const Stage &stage, Stream &input, Stream &output) {
  llvm::SaveAndRestore<int> deeper(depth_, depth_ + 1);
  // The stages that remain are still worth checking, but their streams would not be the right ones.
  if (stage.isBroken) {
    for (const Stage &part : stage.stages)
      if (part.callee && compositeOf(*part.callee))
        build(part, wiring_.addStream("", part.location), wiring_.addStream("", part.location));
    return;
  }
  attempt([&] {
    if (stage.callee)
      buildCall(stage, input, output);
    else if (stage.isSplitjoin)
      buildSplitjoin(stage, input, output);
    else
      buildPipeline(stage, input, output);
  });
}

void Elaborator::buildCall(const Stage &stage, Stream &input, Stream &output) {
  const ast::Composite *composite = compositeOf(*stage.callee);
  if (!composite)
    return addFile(*stage.callee, stage.arguments,
                   isFileReader(stage.callee->text) ? output : input);
  Streams inputs;
  Streams outputs;
  for (const ast::Port &port : composite->ports)
    port.isInput ? inputs.push_back(&input) : outputs.push_back(&output);
  if (inputs.size() > 1 || outputs.size() > 1)
    fail(diags_, stage.location,
         "'add' needs at most one input and one output, but '{}' has {} and {}", composite->name,
         inputs.size(), outputs.size());
  instantiate(*composite, stage.arguments, inputs, outputs, stage.location);
}

void Elaborator::buildPipeline(const Stage &stage, Stream &input, Stream &output) {
  Stream *from = &input;
  for (const Stage &part : stage.stages) {
    Stream &to = &part == &stage.stages.back() ? output : wiring_.addStream("", part.location);
    build(part, *from, to);
    from = &to;
  }
  if (!stage.stages.empty())
    return;
  if (!*output.token)
    *output.token = *input.token;
  if (!*input.token || !((*input.token)->layout() == (*output.token)->layout()))
    fail(diags_, stage.location,
         "this pipeline adds nothing, so it needs an input and an output of one type");
  NodeId node = addNode(Node::Kind::Duplicate, "pipeline", stage.location);
  wiring_.read(input, node, {}, stage.location);
  wiring_.write(output, node, 1, stage.location);
}

std::vector<int64_t> Elaborator::weightsOf(const Router &router, size_t branches) {
  if (router.weights.size() <= 1) {
    bool isGiven = !router.weights.empty() && router.call->text == "roundrobin";
    return std::vector<int64_t>(branches, isGiven ? router.weights[0] : 1);
  }
  if (router.weights.size() != branches)
    fail(diags_, router.call->location,
         "there are {} weights for {} {}; give one for each, or one for all", router.weights.size(),
         branches, branches == 1 ? "branch" : "branches");
  return router.weights;
}

void Elaborator::buildSplitjoin(const Stage &stage, Stream &input, Stream &output) {
  std::vector<int64_t> dealt = weightsOf(stage.split, stage.stages.size());
  std::vector<int64_t> taken = weightsOf(stage.join, stage.stages.size());
  Location splitAt = stage.split.call->location;
  Location joinAt = stage.join.call->location;
  Streams starts;
  Streams ends;
  for (size_t i = 0; i < stage.stages.size(); ++i) {
    starts.push_back(&wiring_.addStream(input.name, stage.stages[i].location));
    ends.push_back(&wiring_.addStream("", stage.stages[i].location));
    if (dealt[i] > 0)
      starts[i]->token = input.token;
    if (taken[i] > 0)
      ends[i]->token = output.token;
    build(stage.stages[i], *starts[i], *ends[i]);
  }

  // With only sources for branches there is nothing to split, and with only sinks nothing to join.
  auto isRead = [](const Stream *stream) { return !stream->readers.empty(); };
  if (llvm::any_of(starts, isRead)) {
    bool copies = stage.split.call->text == "duplicate";
    NodeId split = addNode(copies ? Node::Kind::Duplicate : Node::Kind::Split, "split", splitAt);
    int64_t total = copies ? 1 : std::accumulate(dealt.begin(), dealt.end(), int64_t{0});
    wiring_.read(input, split, {total, total}, splitAt);
    for (size_t i = 0; i < starts.size(); ++i)
      wiring_.write(*starts[i], split, copies && !isRead(starts[i]) ? 0 : dealt[i], splitAt);
  }
  int64_t total = std::accumulate(taken.begin(), taken.end(), int64_t{0});
  if (total > 0 && llvm::any_of(ends, [](const Stream *end) { return end->carriesTokens(); })) {
    NodeId join = addNode(Node::Kind::Join, "join", joinAt);
    for (size_t i = 0; i < ends.size(); ++i)
      wiring_.read(*ends[i], join, {taken[i], taken[i]}, joinAt);
    wiring_.write(output, join, total, joinAt);
  }
  if (output.name.empty())
    output.name = ends[0]->name;
}

} // namespace costream
