#include "tests/runtime/TestGraph.h"

#include "runtime/Error.h"
#include "runtime/HostOperator.h"
#include "tests/runtime/Scratch.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>

namespace costream::runtime {
namespace {

using Vertex = TestGraph::Vertex;
constexpr int64_t TokenSize = sizeof(uint32_t);
constexpr Field TokenFields[] = {{Scalar::U32}};

/// What the generic host operator finds in `Context::constants`.
struct Binding {
  const Vertex &vertex;
  const std::vector<Edge> &edges;
};

uint32_t weightedSum(const uint32_t *window, int64_t size) {
  uint32_t sum = 0;
  for (int64_t index = 0; index < size; ++index)
    sum += window[index] * uint32_t(index + 1);
  return sum;
}

void fireOnHost(void *state, Context &context, const void *const *inputs, void *const *outputs,
                int64_t count) {
  const auto &[vertex, edges] = *static_cast<const Binding *>(context.constants);
  uint32_t &fired = *static_cast<uint32_t *>(state);
  for (context.firing = 0; context.firing < count; ++context.firing, ++fired) {
    uint32_t value = vertex.inputs.empty() ? fired : 0;
    for (size_t port = 0; port < vertex.inputs.size(); ++port) {
      const Edge &edge = edges[vertex.inputs[port]];
      value += weightedSum(static_cast<const uint32_t *>(inputs[port]) + context.firing * edge.pop,
                           edge.peek);
    }
    if (value == vertex.op.faultsOn)
      Context::fault(vertex.number);
    if (vertex.op.prints)
      context.printString(concat(vertex.number, ":", value, "\n").c_str());
    for (size_t port = 0; port < vertex.outputs.size(); ++port) {
      const int64_t push = edges[vertex.outputs[port]].push;
      for (int64_t index = 0; index < push; ++index)
        static_cast<uint32_t *>(outputs[port])[context.firing * push + index] = value + index;
    }
  }
}

std::string printKernel(const Vertex &vertex, const std::vector<Edge> &edges) {
  std::string parameters;
  std::string reads;
  std::string writes;
  auto window = [&](int32_t edge, int64_t rate) {
    parameters += concat(", global uint *e", edge, ", uint at", edge);
    return concat("(e", edge, " + at", edge, " / 4 + f * ", rate, ")");
  };
  for (const int32_t edge : vertex.inputs) {
    const std::string start = window(edge, edges[edge].pop);
    reads += concat("for (uint k = 0; k < ", edges[edge].peek, "; ++k) value += (k + 1) * ", start,
                    "[", vertex.op.looksBack, " + k];\n");
    if (vertex.op.looksBack > 0)
      reads += concat("value += ", start, "[0];\n");
  }
  for (const int32_t edge : vertex.outputs)
    writes += concat("for (uint k = 0; k < ", edges[edge].push, "; ++k) ",
                     window(edge, edges[edge].push), "[k] = value + k;\n");
  if (vertex.op.faultsOn)
    reads += concat("if (value == ", *vertex.op.faultsOn, "u) { atomic_min(fault, f); return; }\n");
  return concat("kernel void n", vertex.number,
                "(global const uchar *tables, global uint *fault, uint tiles, long first_tile",
                parameters, ") {\n", "uint f = get_global_id(0), value = 0;\n", "if (f >= tiles * ",
                vertex.op.firingsPerTile, ") return;\n", reads, writes, "}\n");
}

template <typename T>
List<T> listOf(const std::vector<T> &items) {
  return {items.data(), items.size()};
}

/// Owns the tables of a plan.
class Lowering {
public:
  Lowering(const std::vector<Vertex> &vertices, std::vector<Edge> edges)
      : edges_(std::move(edges)) {
    for (const Vertex &vertex : vertices) {
      addNode(vertex);
      addToTask(vertex);
    }
    for (Edge &edge : edges_)
      edge.slots = tasks_[taskOf_[edge.to]].stage - tasks_[taskOf_[edge.from]].stage + 1;
    for (const int32_t threads : {2, 3}) {
      std::vector<int32_t> threadOfTask(tasks_.size());
      for (size_t task = 0; task < tasks_.size(); ++task)
        threadOfTask[task] = int32_t(task % threads);
      placements_.push_back({threads, store(threadOfTask)});
    }
  }

  Plan plan() const {
    return {.nodes = listOf(nodes_),
            .edges = listOf(edges_),
            .indices = listOf(indices_),
            .ports = listOf(ports_),
            .operators = listOf(operators_),
            .tasks = listOf(tasks_),
            .onThreads = listOf(placements_),
            .onDevices = listOf(placements_),
            .kernels = listOf(kernels_),
            .kernelPorts = listOf(kernelPorts_),
            .kernelSource = source_.c_str(),
            .faultSites = listOf(sites_)};
  }

private:
  Range store(const std::vector<int32_t> &numbers) {
    indices_.insert(indices_.end(), numbers.begin(), numbers.end());
    return {int32_t(indices_.size() - numbers.size()), int32_t(numbers.size())};
  }

  const char *name(const char *prefix, const Vertex &vertex) {
    return names_.emplace_back(concat(prefix, vertex.number)).c_str();
  }

  void addNode(const Vertex &vertex) {
    Node node{vertex.kind, vertex.op.repetitions, vertex.startup, store(vertex.inputs),
              store(vertex.outputs)};
    if (vertex.kind == Node::Kind::Input || vertex.kind == Node::Kind::Output) {
      node.index = int32_t(ports_.size());
      ports_.push_back(
          {name("p", vertex), vertex.kind == Node::Kind::Input, {TokenSize, TokenFields}});
    } else if (vertex.kind == Node::Kind::Operator && vertex.op.firingsPerTile == 0) {
      node.index = int32_t(operators_.size());
      bindings_.push_back({vertex, edges_});
      operators_.push_back({.name = name("n", vertex),
                            .stateSize = sizeof(uint32_t),
                            .fire = fireOnHost,
                            .prints = vertex.op.prints,
                            .constants = &bindings_.back()});
    }
    nodes_.push_back(node);
    sites_.push_back({name("test.cos:", vertex), "bad value"});
  }

  void addToTask(const Vertex &vertex) {
    if (vertex.op.inLockstep) {
      members_.push_back(vertex.number);
      tasks_.back().kind = Task::Kind::Lockstep;
    } else {
      const bool isPort = vertex.kind == Node::Kind::Input || vertex.kind == Node::Kind::Output;
      members_ = {vertex.number};
      tasks_.push_back({.kind = isPort ? Task::Kind::Port : Task::Kind::Host,
                        .name = name("n", vertex),
                        .cost = 100 * double(vertex.op.repetitions)});
    }
    Task &task = tasks_.back();
    task.nodes = store(members_);
    taskOf_.push_back(int32_t(tasks_.size() - 1));
    if (vertex.op.firingsPerTile > 0)
      addKernel(vertex, task);
    for (const int32_t edge : vertex.inputs)
      if (const Task &from = tasks_[taskOf_[edges_[edge].from]]; &from != &task)
        task.stage =
            std::max(task.stage, from.stage + 1 + ((from.kernel < 0) != (task.kernel < 0)));
  }

  void addKernel(const Vertex &vertex, Task &task) {
    const int64_t firings = vertex.op.firingsPerTile;
    task.kind = Task::Kind::Kernel;
    task.kernel = int32_t(kernels_.size());
    kernels_.push_back({.name = task.name,
                        .groupSize = 4,
                        .itemsPerTile = firings,
                        .ports = {int32_t(kernelPorts_.size()),
                                  int32_t(vertex.inputs.size() + vertex.outputs.size())},
                        .faults = {vertex.number, vertex.op.faultsOn.has_value()}});
    for (const int32_t id : vertex.inputs) {
      const Edge &edge = edges_[id];
      const int64_t lead = vertex.op.looksBack * TokenSize;
      kernelPorts_.push_back({id, firings * edge.pop * TokenSize,
                              lead + ((firings - 1) * edge.pop + edge.peek) * TokenSize, lead});
    }
    for (const int32_t id : vertex.outputs) {
      const int64_t bytes = firings * edges_[id].push * TokenSize;
      kernelPorts_.push_back({id, bytes, bytes});
    }
    source_ += printKernel(vertex, edges_);
  }

  std::vector<Edge> edges_;
  std::vector<Node> nodes_;
  std::vector<int32_t> indices_;
  std::vector<Port> ports_;
  std::vector<HostOperator> operators_;
  std::vector<Task> tasks_;
  std::vector<Placement> placements_;
  std::vector<Kernel> kernels_;
  std::vector<KernelPort> kernelPorts_;
  std::vector<FaultSite> sites_;
  std::string source_;
  std::deque<std::string> names_;
  std::deque<Binding> bindings_;
  std::vector<int32_t> taskOf_;
  std::vector<int32_t> members_; ///< Of the last task.
};

/// Appends one firing's tokens to the streams, and gives its value if it is an operator's.
uint32_t fireOnStreams(const Vertex &vertex, int64_t firing, const std::vector<Edge> &edges,
                       std::vector<Tokens> &streams) {
  uint32_t value = vertex.inputs.empty() ? firing : 0;
  Tokens popped;
  for (const int32_t edge : vertex.inputs) {
    const uint32_t *window = &streams[edge][firing * edges[edge].pop];
    value += weightedSum(window, edges[edge].peek);
    if (vertex.op.looksBack > 0 && firing * edges[edge].pop >= vertex.op.looksBack)
      value += window[-vertex.op.looksBack];
    popped.insert(popped.end(), window, window + edges[edge].pop);
  }
  size_t next = 0;
  for (const int32_t edge : vertex.outputs)
    for (int64_t index = 0; index < edges[edge].push; ++index)
      streams[edge].push_back(vertex.kind == Node::Kind::Operator ? value + index
                                                                  : popped[next++ % popped.size()]);
  return value;
}

} // namespace

int TestGraph::add(const TestOperator &op) {
  vertices_.push_back({Node::Kind::Operator, op, int32_t(vertices_.size())});
  return vertices_.back().number;
}

int TestGraph::add(Node::Kind kind, int64_t repetitions) {
  const int number = add({.repetitions = repetitions});
  vertices_.back().kind = kind;
  return number;
}

void TestGraph::connect(int from, int to, int64_t push, int64_t extraPeek) {
  const int64_t pop = push * vertices_[from].op.repetitions / vertices_[to].op.repetitions;
  vertices_[from].outputs.push_back(int32_t(edges_.size()));
  vertices_[to].inputs.push_back(int32_t(edges_.size()));
  edges_.push_back({from, to, TokenSize, push, pop, pop + extraPeek});
  for (auto vertex = vertices_.rbegin(); vertex != vertices_.rend(); ++vertex) {
    for (const int32_t id : vertex->outputs) {
      const Edge &edge = edges_[id];
      const int64_t tokens = vertices_[edge.to].startup * edge.pop + edge.peek - edge.pop;
      vertex->startup = std::max(vertex->startup, (tokens + edge.push - 1) / edge.push);
    }
  }
}

Outcome TestGraph::withPlan(const std::function<Outcome(const Plan &)> &use) const {
  const Lowering lowering(vertices_, edges_);
  Plan plan = lowering.plan();
  plan.openCL = &openCLBackend;
  plan.overlap = overlap;
  return use(plan);
}

Outcome TestGraph::run(const std::vector<Tokens> &inputs, std::vector<std::string> flags) const {
  const Scratch scratch;
  std::vector<std::string> outputs;
  auto input = inputs.begin();
  const bool bindsOutputs =
      flags.empty() || !(flags[0].starts_with("--bench") || flags[0].starts_with("--out"));
  for (const Vertex &vertex : vertices_) {
    const std::string port = concat("p", vertex.number);
    if (vertex.kind == Node::Kind::Input && input != inputs.end())
      flags.push_back(concat("--in=", port, "=", scratch.write(port + ".bin", bytesOf(*input++))));
    if (vertex.kind == Node::Kind::Output && bindsOutputs)
      flags.push_back(
          concat("--out=", port, "=", scratch.path(outputs.emplace_back(port + ".bin"))));
  }
  std::vector<const char *> arguments{"test", "--quiet"};
  for (const std::string &flag : flags)
    arguments.push_back(flag.c_str());

  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Outcome outcome = withPlan([&](const Plan &plan) {
    return Outcome{.status = runProgram(plan, int(arguments.size()), arguments.data())};
  });
  outcome.messages = testing::internal::GetCapturedStderr();
  outcome.prints = testing::internal::GetCapturedStdout();
  for (const std::string &name : outputs)
    outcome.outputs.push_back(
        valuesOf<uint32_t>(scratch.read(outcome.status == 0 ? name : name + ".partial")));
  return outcome;
}

Outcome TestGraph::expected(const std::vector<Tokens> &inputs, int64_t iterations) const {
  using Turn = std::pair<int64_t, int32_t>;
  Outcome outcome;
  std::vector<Tokens> streams(edges_.size());
  std::map<Turn, std::string> prints;
  std::optional<Turn> fault;
  auto input = inputs.begin();
  for (const Vertex &vertex : vertices_) {
    int64_t firings = vertex.startup + iterations * vertex.op.repetitions;
    if (vertex.kind == Node::Kind::Input) {
      streams[vertex.outputs[0]].assign(input->begin(),
                                        input->begin() + std::min(firings, std::ssize(*input)));
      ++input;
      continue;
    }
    for (const int32_t id : vertex.inputs) {
      const Edge &edge = edges_[id];
      firings = std::min(
          firings, std::max<int64_t>(std::ssize(streams[id]) - edge.peek + edge.pop, 0) / edge.pop);
    }
    if (vertex.kind == Node::Kind::Output)
      outcome.outputs.emplace_back(streams[vertex.inputs[0]]).resize(firings);
    for (int64_t firing = 0; firing < firings; ++firing) {
      const uint32_t value = fireOnStreams(vertex, firing, edges_, streams);
      const Turn turn{firing < vertex.startup ? -1
                                              : (firing - vertex.startup) / vertex.op.repetitions,
                      vertex.number};
      if (value == vertex.op.faultsOn) {
        fault = std::min(fault.value_or(turn), turn);
        break;
      }
      if (vertex.op.prints)
        prints[turn] += concat(vertex.number, ":", value, "\n");
    }
  }
  for (const auto &[turn, text] : prints)
    if (!fault || turn <= *fault)
      outcome.prints += text;
  if (fault) {
    outcome.status = 1;
    outcome.messages = concat("test.cos:", fault->second, ": error: bad value\n");
  }
  return outcome;
}

} // namespace costream::runtime
