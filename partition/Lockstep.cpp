#include "partition/Lockstep.h"

#include "transform/Effects.h"

#include <llvm/ADT/GraphTraits.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SCCIterator.h>

#include <unordered_map>

namespace costream {
namespace {

struct Vertex {
  std::vector<const Vertex *> successors;
};

} // namespace
} // namespace costream

template <>
struct llvm::GraphTraits<const costream::Vertex *> {
  using NodeRef = const costream::Vertex *;
  using ChildIteratorType = std::vector<NodeRef>::const_iterator;
  // NOLINTBEGIN(readability-identifier-naming): LLVM fixes these names.
  static NodeRef getEntryNode(NodeRef root) { return root; }
  static ChildIteratorType child_begin(NodeRef vertex) { return vertex->successors.begin(); }
  static ChildIteratorType child_end(NodeRef vertex) { return vertex->successors.end(); }
  // NOLINTEND(readability-identifier-naming)
};

namespace costream {
namespace {

/// What an operator may share with others: globals, and as null, the state of host functions.
struct Sharing {
  std::vector<const Variable *> used;
  std::vector<const Variable *> changed;
};

Sharing sharingOf(const Operator &op) {
  const Effects all = effectsOf(op);
  const Effects work = effectsOf(op.work);
  Sharing sharing;
  // Every `init` ends before any firing starts, so only a pointer carries its sharing further.
  for (const Variable *global : all.globals) {
    const bool isIndirect = all.escaped.contains(global) || global->type.containsPointer();
    if (isIndirect || work.globals.contains(global))
      sharing.used.push_back(global);
    if (isIndirect || work.written.contains(global))
      sharing.changed.push_back(global);
  }
  if (work.callsHost || (all.callsHost && all.usesPointers)) {
    sharing.used.push_back(nullptr);
    sharing.changed.push_back(nullptr);
  }
  return sharing;
}

/// Pairs of nodes that must be in one set.
std::vector<std::pair<NodeId, NodeId>> findTies(const StreamGraph &graph) {
  std::unordered_map<const Operator *, Sharing> sharings;
  llvm::MapVector<const Variable *, std::vector<NodeId>> users;
  llvm::DenseSet<const Variable *> changed;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Operator *op = graph.nodes[id].op.get();
    if (!op)
      continue;
    const auto [entry, isNew] = sharings.try_emplace(op);
    if (isNew)
      entry->second = sharingOf(*op);
    for (const Variable *resource : entry->second.used)
      users[resource].push_back(id);
    changed.insert(entry->second.changed.begin(), entry->second.changed.end());
  }

  std::vector<std::pair<NodeId, NodeId>> ties;
  for (const auto &[resource, nodes] : users)
    if (changed.contains(resource))
      for (const NodeId node : nodes)
        ties.emplace_back(nodes.front(), node);
  auto isPort = [&](NodeId id) { return graph.nodes[id].isPort(); };
  for (const Edge &edge : graph.edges)
    if (edge.token.containsPointer() && !isPort(edge.from) && !isPort(edge.to))
      ties.emplace_back(edge.from, edge.to);
  return ties;
}

} // namespace

std::vector<std::vector<NodeId>> findLockstepSets(const StreamGraph &graph) {
  // With each tie as an edge both ways, the sets are the strongly connected components.
  std::vector<Vertex> vertices(graph.nodes.size());
  for (const Edge &edge : graph.edges)
    vertices[edge.from].successors.push_back(&vertices[edge.to]);
  for (const auto &[a, b] : findTies(graph)) {
    vertices[a].successors.push_back(&vertices[b]);
    vertices[b].successors.push_back(&vertices[a]);
  }
  Vertex root;
  for (const Vertex &vertex : vertices)
    root.successors.push_back(&vertex);

  std::vector<std::vector<NodeId>> sets;
  for (auto component = llvm::scc_begin<const Vertex *>(&root); !component.isAtEnd(); ++component) {
    if (component->size() < 2)
      continue;
    std::vector<NodeId> &set = sets.emplace_back();
    for (const Vertex *vertex : *component)
      set.push_back(static_cast<NodeId>(vertex - vertices.data()));
    std::sort(set.begin(), set.end());
  }
  return sets;
}

} // namespace costream
