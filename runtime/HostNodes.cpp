#include "runtime/HostNodes.h"

#include "runtime/Routers.h"
#include "runtime/Topology.h"

#include <cstring>
#include <utility>

namespace costream::runtime {
namespace {

/// After each state, so that no two share a cache line.
constexpr int64_t StatePadding = 128;

} // namespace

HostNodes::HostNodes(const Plan &plan, const Globals &globals, const HostBuffers &buffers,
                     Printer &printer, Faults &faults)
    : plan_(plan), globals_(globals), buffers_(buffers), printer_(printer), faults_(faults),
      instances_(plan.nodes.size()) {
  for (size_t id = 0; id < plan.nodes.size(); ++id) {
    const Node &node = plan.nodes[id];
    Instance &instance = instances_[id];
    for (const int32_t edge : plan.indices[node.inputs])
      instance.strides.push_back(plan.edges[edge].pop * plan.edges[edge].tokenSize);
    for (const int32_t edge : plan.indices[node.outputs])
      instance.strides.push_back(plan.edges[edge].push * plan.edges[edge].tokenSize);
  }
}

void HostNodes::guardAgainstCrashes() {
  CrashGuard::installHandlers();
  guarded_ = true;
}

bool HostNodes::makeStates(uint64_t seed) {
  bool hasInit = false;
  for (size_t id = 0; id < plan_.nodes.size(); ++id) {
    const Node &node = plan_.nodes[id];
    if (node.kind != Node::Kind::Operator || node.index < 0)
      continue;
    const HostOperator &code = plan_.operators[node.index];
    instances_[id].state = allocateZeroed(static_cast<int64_t>(code.stateSize) + StatePadding);
    instances_[id].context = {.random = RandomStream(seed, node.instance),
                              .constants = code.constants,
                              .globals = globals_.data()};
    hasInit |= code.init != nullptr;
  }
  return hasInit;
}

void HostNodes::initialise(uint64_t seed) {
  if (makeStates(seed))
    initStack_.run([this] { runInits(); });
}

std::vector<std::span<std::byte>> HostNodes::kernelMemory() const {
  std::vector<std::span<std::byte>> blocks{{globals_.data(), size_t(plan_.globalBytes)}};
  for (const Task &task : plan_.tasks)
    for (const int32_t id : plan_.indices[task.nodes])
      if (isKernel(task) && instances_[id].state)
        blocks.emplace_back(instances_[id].state.get(),
                            plan_.operators[plan_.nodes[id].index].stateSize);
  return blocks;
}

std::vector<std::byte> HostNodes::kernelState() const {
  std::vector<std::byte> bytes;
  for (const std::span<std::byte> block : kernelMemory())
    bytes.insert(bytes.end(), block.begin(), block.end());
  return bytes;
}

void HostNodes::adoptKernelState(const std::vector<std::byte> &bytes) {
  makeStates(0);
  auto next = bytes.begin();
  for (const std::span<std::byte> block : kernelMemory())
    next = std::ranges::copy_n(next, std::ssize(block), block.begin()).in;
}

void HostNodes::runInits() {
  PrintBuffer printed = printer_.makeBuffer();
  for (size_t id = 0; id < plan_.nodes.size(); ++id) {
    Instance &instance = instances_[id];
    if (!instance.state)
      continue;
    const HostOperator &code = plan_.operators[plan_.nodes[id].index];
    instance.context.prints = &printed;
    try {
      const CrashGuard guard(guarded_ ? code.name : nullptr);
      if (code.init)
        code.init(instance.state.get(), instance.context);
    } catch (const Fault &fault) {
      printer_.write(printed.text);
      throw ProgramFault(plan_.faultSites[fault.site]);
    }
    instance.context.prints = nullptr;
    printer_.write(std::exchange(printed.text, {}));
  }
}

std::vector<std::byte> HostNodes::lateTables() const {
  std::vector<std::byte> tables;
  for (const LateTable &table : plan_.lateTables) {
    const std::byte *source = table.node < 0 ? globals_.data() : instances_[table.node].state.get();
    const int64_t start = table.tableOffset - std::ssize(plan_.tables);
    tables.resize(std::max<size_t>(tables.size(), start + table.size));
    std::copy_n(source + table.offset, table.size, tables.begin() + start);
  }
  return tables;
}

void HostNodes::run(const Task &task, const Batch &batch) {
  const List<int32_t> nodes = plan_.indices[task.nodes];
  for (const int32_t id : nodes)
    prepare(id, batch);
  if (task.kind == Task::Kind::Lockstep)
    return runInLockstep(nodes, batch);
  for (const int32_t id : nodes)
    fire(id, batch.firings(id));
}

/// Opens the node's outputs, and points its windows at the batch's first firing.
void HostNodes::prepare(int32_t id, const Batch &batch) {
  const Node &node = plan_.nodes[id];
  Instance &instance = instances_[id];
  instance.inputs.clear();
  instance.outputs.clear();
  for (const int32_t edge : plan_.indices[node.outputs]) {
    const Interval fresh = batch.newBytes(plan_.edges[edge]);
    buffers_[edge]->open(batch.number, batch.keep[edge], fresh);
    instance.outputs.push_back(buffers_[edge]->at(batch.number, fresh.begin));
  }
  if (batch.firings(id).empty())
    return;
  for (const int32_t edge : plan_.indices[node.inputs])
    instance.inputs.push_back(
        buffers_[edge]->at(batch.number, bytesPopped(plan_.edges[edge], batch.before)));
  if (prints(plan_, node))
    instance.context.prints = &printer_.bufferOf(id, batch.number);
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
      fire(id, {std::max(batch.before[id], firingsBefore(node, iteration)),
                std::min(batch.after[id], firingsBefore(node, iteration + 1))});
    }
  }
}

void HostNodes::fire(int32_t id, Interval firings) {
  firings.end = faults_.allowed(id, firings.end);
  if (firings.empty())
    return;
  const Node &node = plan_.nodes[id];
  Instance &instance = instances_[id];
  if (node.kind != Node::Kind::Operator) {
    fireRouter(plan_, node, instance.inputs.data(), instance.outputs.data(), firings.size());
    instance.moveWindows(firings.size());
    return;
  }

  // Prints are sorted by iteration later, so an operator that prints stops after each.
  const HostOperator &code = plan_.operators[node.index];
  int64_t iteration = code.prints ? iterationOf(node, firings.begin) : 0;
  int64_t turnEnd = code.prints ? firingsBefore(node, iteration + 1) : firings.end;
  const CrashGuard guard(guarded_ ? code.name : nullptr);
  for (; !firings.empty(); ++iteration, turnEnd += node.repetitions) {
    const int64_t count = std::min(turnEnd, firings.end) - firings.begin;
    try {
      instance.context.firing = 0;
      code.fire(instance.state.get(), instance.context, instance.inputs.data(),
                instance.outputs.data(), count);
    } catch (const Fault &fault) {
      faults_.report(id, firings.begin + instance.context.firing, fault.site);
      firings.end = firings.begin;
    }
    if (code.prints)
      instance.context.prints->endSegment(iteration);
    instance.moveWindows(count);
    firings.begin += count;
  }
}

void HostNodes::Instance::moveWindows(int64_t firings) {
  const int64_t *stride = strides.data();
  for (const void *&window : inputs)
    window = static_cast<const std::byte *>(window) + firings * *stride++;
  for (void *&window : outputs)
    window = static_cast<std::byte *>(window) + firings * *stride++;
}

} // namespace costream::runtime
