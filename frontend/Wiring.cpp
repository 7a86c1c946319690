#include "frontend/Wiring.h"

#include "ir/Diagnostics.h"

#include <algorithm>
#include <queue>

namespace costream {
namespace {

size_t addSlot(std::vector<EdgeId> &slots) {
  slots.push_back(0);
  return slots.size() - 1;
}

} // namespace

Stream &Wiring::addStream(std::string_view name, Location location) {
  return streams_.emplace_back(Stream{std::string(name), location});
}

NodeId Wiring::addNode(Node node) {
  graph_.nodes.push_back(std::move(node));
  return static_cast<NodeId>(graph_.nodes.size() - 1);
}

void Wiring::write(Stream &stream, NodeId node, int64_t push, Location location) {
  if (stream.writer) {
    diags_.error(location, "the stream '{}' already has a writer", stream.name)
        .note(stream.writer->location, "it is written here");
    return;
  }
  size_t slot = push > 0 ? addSlot(graph_.nodes[node].outputs) : 0;
  stream.writer = {node, slot, {push, push}, location};
}

void Wiring::read(Stream &stream, NodeId node, Rate rate, Location location) {
  if (rate.pop > 0)
    stream.readers.push_back({node, addSlot(graph_.nodes[node].inputs), rate, location});
}

std::optional<StreamGraph> Wiring::finish() {
  for (Stream &stream : streams_)
    connect(stream);
  if (!diags_.hasErrors())
    sortNodes();
  if (diags_.hasErrors())
    return std::nullopt;
  return std::move(graph_);
}

void Wiring::connect(Stream &stream) {
  if (!stream.carriesTokens()) {
    if (stream.readers.empty())
      return;
    const Stream::End &reader = stream.readers[0];
    Diagnostics::Report report =
        diags_.error(reader.location, "nothing writes the stream '{}'", stream.name);
    if (stream.writer)
      report.note(stream.writer->location, "its rate is zero here");
    else if (stream.location != reader.location)
      report.note(stream.location, "the stream starts here");
    report.note(graph_.nodes[reader.node].location, "it is read in {}",
                graph_.nodes[reader.node].path);
    return;
  }

  const Stream::End &writer = *stream.writer;
  if (stream.readers.empty()) {
    diags_.warning(writer.location, "nothing reads the stream '{}', so its tokens are dropped",
                   stream.name);
    read(stream, addDiscard(stream), writer.rate, writer.location);
  }
  if (stream.readers.size() == 1)
    return addEdge(stream, writer, stream.readers[0]);
  NodeId copier = addNode(
      {Node::Kind::Duplicate, stream.name, graph_.nodes[writer.node].path, stream.location});
  addEdge(stream, writer, {copier, addSlot(graph_.nodes[copier].inputs)});
  for (const Stream::End &reader : stream.readers)
    addEdge(stream, {copier, addSlot(graph_.nodes[copier].outputs)}, reader);
}

NodeId Wiring::addDiscard(const Stream &stream) {
  const Stream::End &writer = *stream.writer;
  Operator op{"Discard", writer.location};
  op.inputs.push_back(std::make_shared<Variable>(
      Variable{stream.name, Type::arrayOf((*stream.token)->layout(), writer.rate.pop),
               Variable::Storage::Input, stream.location}));
  return addNode({.name = op.name,
                  .path = graph_.nodes[writer.node].path,
                  .location = op.location,
                  .op = std::make_shared<Operator>(op)});
}

void Wiring::addEdge(const Stream &stream, const Stream::End &from, const Stream::End &to) {
  auto edge = static_cast<EdgeId>(graph_.edges.size());
  graph_.edges.push_back({stream.name, stream.location, stream.token->value_or(CType()).layout(),
                          from.node, to.node, from.rate.pop, to.rate.pop, to.rate.peek});
  graph_.nodes[from.node].outputs[from.slot] = edge;
  graph_.nodes[to.node].inputs[to.slot] = edge;
}

void Wiring::sortNodes() {
  // A router goes as soon as it can, so that when it was made never holds an operator back.
  using Turn = std::pair<bool, NodeId>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
  std::vector<size_t> waiting;
  auto release = [&](NodeId node) {
    if (waiting[node] == 0)
      ready.emplace(!graph_.nodes[node].isRouter(), node);
  };
  for (const Node &node : graph_.nodes) {
    waiting.push_back(node.inputs.size());
    release(static_cast<NodeId>(waiting.size() - 1));
  }
  std::vector<NodeId> order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (EdgeId edge : graph_.nodes[order.back()].outputs) {
      --waiting[graph_.edges[edge].to];
      release(graph_.edges[edge].to);
    }
  }
  if (order.size() < graph_.nodes.size())
    return reportCycle(waiting);

  std::vector<NodeId> positions(order.size());
  std::vector<Node> sorted;
  for (NodeId node : order) {
    positions[node] = static_cast<NodeId>(sorted.size());
    sorted.push_back(std::move(graph_.nodes[node]));
  }
  graph_.nodes = std::move(sorted);
  for (Edge &edge : graph_.edges) {
    edge.from = positions[edge.from];
    edge.to = positions[edge.to];
  }
}

/// Each node that still waits has a writer that does, so going upstream must come round.
void Wiring::reportCycle(const std::vector<size_t> &waiting) {
  auto upstream = [&](NodeId node) -> const Edge & {
    const std::vector<EdgeId> &inputs = graph_.nodes[node].inputs;
    return graph_.edges[*std::find_if(inputs.begin(), inputs.end(), [&](EdgeId edge) {
      return waiting[graph_.edges[edge].from] > 0;
    })];
  };
  NodeId node = 0;
  while (waiting[node] == 0)
    ++node;
  for (std::vector<bool> seen(waiting.size()); !seen[node]; node = upstream(node).from)
    seen[node] = true;
  const Edge &edge = upstream(node);
  diags_
      .error(graph_.nodes[node].location,
             "the stream '{}' feeds back into what it comes from; keep that state in one operator",
             edge.name)
      .note(graph_.nodes[edge.from].location, "it is written here");
}

} // namespace costream
