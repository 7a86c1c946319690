#include "runtime/HostNodes.h"

#include "runtime/Routers.h"
#include "runtime/Threads.h"

#include <cstring>
#include <future>
#include <utility>

namespace costream::runtime {
namespace {

/// After each state, so that no two share a cache line.
constexpr int64_t StatePadding = 128;

} // namespace

HostNodes::HostNodes(const Plan &plan, const HostBuffers &buffers, Printer &printer, Faults &faults)
    : plan_(plan), buffers_(buffers), printer_(printer), faults_(faults),
      instances_(plan.nodes.size()) {
  for (size_t id = 0; id < plan.nodes.size(); ++id) {
    instances_[id].inputs.resize(plan.nodes[id].inputs.count);
    instances_[id].outputs.resize(plan.nodes[id].outputs.count);
  }
}

void HostNodes::initialise(uint64_t seed) {
  PrintBuffer printed = printer_.makeBuffer();
  auto runAll = [&] {
    for (size_t id = 0; id < plan_.nodes.size(); ++id) {
      const Node &node = plan_.nodes[id];
      if (node.kind != Node::Kind::Operator || node.index < 0)
        continue;
      const HostOperator &code = plan_.operators[node.index];
      Instance &instance = instances_[id];
      instance.state = allocateZeroed(static_cast<int64_t>(code.stateSize) + StatePadding);
      instance.context = {.random = RandomStream(seed, node.instance),
                          .prints = &printed,
                          .constants = code.constants};
      const CrashGuard guard(code.name);
      if (code.init)
        code.init(instance.state.get(), instance.context);
      instance.context.prints = nullptr;
      printer_.write(std::exchange(printed.text, {}));
    }
  };
  try {
    const DefaultStackSize stack(OperatorStackSize);
    std::async(std::launch::async, runAll).get();
  } catch (const Fault &fault) {
    printer_.write(printed.text);
    throw ProgramFault(plan_.faultSites[fault.site]);
  }
}

std::vector<std::byte> HostNodes::tables() const {
  const auto *early = reinterpret_cast<const std::byte *>(plan_.tables.begin());
  std::vector<std::byte> tables(early, early + plan_.tables.size());
  for (const LateTable &table : plan_.lateTables) {
    const std::byte *source = table.node < 0 ? static_cast<const std::byte *>(table.address)
                                             : instances_[table.node].state.get();
    tables.resize(std::max<size_t>(tables.size(), table.tableOffset + table.size));
    std::copy_n(source + table.offset, table.size, tables.begin() + table.tableOffset);
  }
  return tables;
}

void HostNodes::run(const Task &task, const Batch &batch) {
  const List<int32_t> nodes = plan_.indices[task.nodes];
  for (const int32_t id : nodes) {
    const Node &node = plan_.nodes[id];
    for (const int32_t edge : plan_.indices[node.outputs])
      buffers_[edge]->open(batch.number, batch.keep[edge], batch.newBytes(plan_.edges[edge]));
    if (prints(plan_, node))
      instances_[id].context.prints = &printer_.bufferOf(id, batch.number);
  }
  if (task.kind == Task::Kind::Lockstep)
    return runInLockstep(nodes, batch);
  for (const int32_t id : nodes)
    fire(id, batch, batch.firings(id));
}

void HostNodes::runInLockstep(List<int32_t> nodes, const Batch &batch) {
  Interval iterations;
  for (const int32_t id : nodes)
    if (!batch.firings(id).empty())
      iterations = hull(iterations, {iterationOf(plan_.nodes[id], batch.before[id]),
                                     iterationOf(plan_.nodes[id], batch.after[id] - 1) + 1});
  for (int64_t iteration = iterations.begin; iteration < iterations.end; ++iteration) {
    for (const int32_t id : nodes) {
      const Node &node = plan_.nodes[id];
      fire(id, batch,
           {std::max(batch.before[id], firingsBefore(node, iteration)),
            std::min(batch.after[id], firingsBefore(node, iteration + 1))});
    }
  }
}

void HostNodes::fire(int32_t id, const Batch &batch, Interval firings) {
  firings.end = faults_.allowed(id, firings.end);
  if (firings.empty())
    return;
  if (instances_[id].context.prints)
    fireTurnByTurn(id, batch, firings);
  else
    fireAtOnce(id, batch, firings);
}

/// Prints are sorted by iteration later, so each iteration's must be told apart.
void HostNodes::fireTurnByTurn(int32_t id, const Batch &batch, Interval firings) {
  const Node &node = plan_.nodes[id];
  int64_t iteration = iterationOf(node, firings.begin);
  int64_t turnEnd = firingsBefore(node, iteration + 1);
  for (; !firings.empty(); ++iteration, turnEnd += node.repetitions) {
    const bool succeeded = fireAtOnce(id, batch, {firings.begin, std::min(turnEnd, firings.end)});
    instances_[id].context.prints->endSegment(iteration);
    if (!succeeded)
      return;
    firings.begin = turnEnd;
  }
}

bool HostNodes::fireAtOnce(int32_t id, const Batch &batch, Interval firings) {
  const Node &node = plan_.nodes[id];
  Instance &instance = instances_[id];
  auto windowOn = [&](int32_t edge, int64_t Edge::*rate) {
    const Edge &rates = plan_.edges[edge];
    return buffers_[edge]->at(batch.number, firings.begin * rates.*rate * rates.tokenSize);
  };
  for (int32_t index = 0; index < node.inputs.count; ++index)
    instance.inputs[index] = windowOn(plan_.indices[node.inputs][index], &Edge::pop);
  for (int32_t index = 0; index < node.outputs.count; ++index)
    instance.outputs[index] = windowOn(plan_.indices[node.outputs][index], &Edge::push);

  if (node.kind != Node::Kind::Operator) {
    fireRouter(plan_, node, instance.inputs.data(), instance.outputs.data(), firings.size());
    return true;
  }
  const HostOperator &code = plan_.operators[node.index];
  try {
    const CrashGuard guard(code.name);
    instance.context.firing = 0;
    code.fire(instance.state.get(), instance.context, instance.inputs.data(),
              instance.outputs.data(), firings.size());
    return true;
  } catch (const Fault &fault) {
    faults_.report(id, firings.begin + instance.context.firing, fault.site);
    return false;
  }
}

} // namespace costream::runtime
