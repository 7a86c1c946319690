#include "transform/Checkpoints.h"

#include "ir/Walk.h"
#include "transform/ParallelForm.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <map>

namespace costream {
namespace {

using Variables = llvm::SetVector<const Variable *>;

/// A checkpoint crosses to the device for every firing.
constexpr int64_t maxCheckpointBytes = 64;
/// The source is straight-line code for the host's compiler.
constexpr TermId maxSourceTerms = 8192;

VariableRef makeVariableOf(std::string name, Type type, Variable::Storage storage, Location where,
                           Bytes contents = {}) {
  return std::make_shared<const Variable>(
      Variable{std::move(name), std::move(type), storage, where, std::move(contents)});
}

ExprRef elementOf(ExprRef array, int64_t index) {
  return makeElement(std::move(array), makeLiteral(Value::ofInteger(Scalar::I32, index)));
}

/// Each scalar of `place`, in declaration order.
void appendLeaves(const ExprRef &place, std::vector<ExprRef> &leaves) {
  if (place->type.isScalar())
    leaves.push_back(place);
  else if (place->type.kind() == Type::Kind::Array)
    for (int64_t index = 0; index < place->type.length(); ++index)
      appendLeaves(elementOf(place, index), leaves);
  else
    for (int field = 0; field < std::ssize(place->type.fields()); ++field)
      appendLeaves(makeMember(place, field), leaves);
}

double costOf(const Dataflow &flow) {
  constexpr double libraryCall = 30;
  double cost = 0;
  for (const Term &term : flow.terms)
    cost += term.isLeaf() ? 0 : isLibraryFunction(term.op) ? libraryCall : 1;
  return cost;
}

struct Split {
  std::shared_ptr<const Operator> source;
  std::shared_ptr<const Operator> rest;
};

class Splitter {
public:
  Splitter(const Operator &op, SerialState serial, Trace firing)
      : op_(op), serial_(std::move(serial)), firing_(std::move(firing)) {}

  std::optional<Split> run(const Settings &settings, TraceBudget &budget) {
    for (std::optional<SerialState> left = serial_; left;) {
      if (!move(*left))
        return std::nullopt;
      rest_ = makeRest();
      std::vector<int64_t> popBytes = serial_.request.popBytes;
      popBytes.push_back(token().size());
      left = findSerialState(rest_, popBytes, settings, budget);
    }
    // A source that does little but step its state has nothing to gain.
    if (op_.inputs.empty() && costOf(firing_.flow) < 2 * costOf(update_))
      return std::nullopt;
    return Split{std::make_shared<const Operator>(makeSource()),
                 std::make_shared<const Operator>(std::move(rest_))};
  }

private:
  const std::vector<StateScalar> &scalars() const { return serial_.request.state; }

  /// Moves the culprits, and all that they depend on. Fails if that is the input.
  bool move(const SerialState &serial) {
    moved_.insert(serial.obstacle.state.begin(), serial.obstacle.state.end());
    for (size_t known = 0; known < moved_.size();) {
      known = moved_.size();
      Dataflow flow = firing_.flow;
      llvm::erase_if(flow.stores, [&](const Store &store) {
        return store.target != Trace::stateBuffer ||
               !moved_.contains(scalars()[store.offset].variable);
      });
      update_ = removeDeadTerms(flow);
      for (const Term &term : update_.terms)
        if (Trace::isState(term))
          moved_.insert(scalars()[term.offset()].variable);
        else if (term.kind == Term::Kind::Load)
          return false;
    }
    return !serial.obstacle.state.empty() && token().size() <= maxCheckpointBytes &&
           update_.size() <= maxSourceTerms;
  }

  Type token() const {
    std::vector<Type::Field> fields;
    for (const Variable *variable : moved_)
      fields.push_back({variable->name, variable->type});
    return Type::structOf("", std::move(fields));
  }

  VariableRef makeWindow(Variable::Storage storage) const {
    return makeVariableOf("checkpoint", Type::arrayOf(token(), 1), storage, op_.location);
  }

  ExprRef checkpointOf(const VariableRef &window, const VariableRef &variable) const {
    const auto field = static_cast<int>(llvm::find(moved_, variable.get()) - moved_.begin());
    return makeMember(elementOf(makeVariable(window), 0), field);
  }

  /// The operator with only the moved state or only the other, and an `init` that sets it.
  Operator partOf(bool isMoved) const {
    Operator part{.name = op_.name, .location = op_.location};
    size_t scalar = 0;
    for (const VariableRef &variable : op_.state) {
      Bytes contents(variable->type.size());
      for (Leaf leaf : leavesOf(variable->type))
        scalars()[scalar++].initial.store(&contents[leaf.offset]);
      if (moved_.contains(variable.get()) != isMoved)
        continue;
      part.state.push_back(variable);
      VariableRef first = makeVariableOf(variable->name, variable->type,
                                         Variable::Storage::Constant, variable->location, contents);
      part.init.push_back(
          {Assign{makeVariable(variable), makeVariable(first)}, variable->location});
    }
    return part;
  }

  Operator makeRest() const {
    Operator rest = partOf(/*isMoved=*/false);
    rest.inputs = op_.inputs;
    rest.outputs = op_.outputs;
    const VariableRef window = rest.inputs.emplace_back(makeWindow(Variable::Storage::Input));
    Substitution locals;
    for (const VariableRef &variable : op_.state) {
      if (!moved_.contains(variable.get()))
        continue;
      const Location where = variable->location;
      const VariableRef local = locals[variable.get()] =
          makeVariableOf(variable->name, variable->type, Variable::Storage::Local, where);
      rest.work.push_back({Declare{local}, where});
      rest.work.push_back({Assign{makeVariable(local), checkpointOf(window, variable)}, where});
    }
    llvm::append_range(rest.work, substitute(op_.work, locals));
    return rest;
  }

  Operator makeSource() const {
    Operator source = partOf(/*isMoved=*/true);
    const VariableRef window = source.outputs.emplace_back(makeWindow(Variable::Storage::Output));
    auto assign = [&](ExprRef target, ExprRef value) {
      source.work.push_back(
          {Assign{std::move(target), std::move(value)}, serial_.obstacle.location});
    };
    for (const VariableRef &variable : source.state)
      assign(checkpointOf(window, variable), makeVariable(variable));

    std::vector<ExprRef> state;
    for (const VariableRef &variable : op_.state)
      appendLeaves(makeVariable(variable), state);
    std::vector<ExprRef> values;
    for (const Term &term : update_.terms) {
      const VariableRef local =
          makeVariableOf("step", term.type, Variable::Storage::Local, op_.location);
      source.work.push_back({Declare{local}, op_.location});
      assign(makeVariable(local),
             Trace::isState(term) ? state[term.offset()] : exprOf(term, values));
      values.push_back(term.kind == Term::Kind::Constant ? makeLiteral(term.value())
                                                         : makeVariable(local));
    }
    for (const Store &store : update_.stores)
      assign(state[store.offset], values[store.value.term]);
    return source;
  }

  ExprRef exprOf(const Term &term, const std::vector<ExprRef> &values) const {
    if (term.kind == Term::Kind::Constant)
      return makeLiteral(term.value());
    std::vector<ExprRef> operands;
    for (Use operand : term.operands())
      operands.push_back(values[operand.term]);
    if (term.kind != Term::Kind::Lookup)
      return makeApply(term.op, term.type, std::move(operands));
    const Scalar offsetType = operands[0]->type.scalar();
    operands.push_back(makeLiteral(Value::ofInteger(offsetType, sizeOf(term.type))));
    return makeElement(makeVariable(tableOf(term.type)),
                       makeApply(Op::Divide, offsetType, std::move(operands)));
  }

  /// The tables of the trace, seen as one array of `type`.
  VariableRef tableOf(Scalar type) const {
    VariableRef &table = tables_[type];
    if (!table) {
      const int64_t length = std::ssize(firing_.tables) / sizeOf(type);
      table = makeVariableOf(
          "tables", Type::arrayOf(type, length), Variable::Storage::Constant, op_.location,
          {firing_.tables.begin(), firing_.tables.begin() + length * sizeOf(type)});
    }
    return table;
  }

  const Operator &op_;
  SerialState serial_;
  Trace firing_;
  Variables moved_;
  Dataflow update_; ///< What a firing does to the moved state.
  Operator rest_;
  mutable std::map<Scalar, VariableRef> tables_;
};

std::optional<Split> split(const Operator &op, const std::vector<int64_t> &popBytes,
                           const Settings &settings, TraceBudget &budget) {
  std::optional<SerialState> serial = findSerialState(op, popBytes, settings, budget);
  if (!serial || serial->obstacle.state.empty())
    return std::nullopt;
  BlockRequest request = serial->request;
  request.leastFirings = 1;
  for (StateScalar &scalar : request.state)
    scalar.isKnown = false;
  Obstacle unused;
  std::optional<Trace> firing = traceBlock(op, request, unused, budget);
  return firing ? Splitter(op, std::move(*serial), std::move(*firing)).run(settings, budget)
                : std::nullopt;
}

} // namespace

StreamGraph splitOffCheckpoints(StreamGraph graph, const Settings &settings) {
  std::map<std::pair<const Operator *, std::vector<int64_t>>, std::optional<Split>> splits;
  TraceBudget budget;
  std::vector<Node> nodes;
  for (Node node : graph.nodes) {
    std::vector<int64_t> popBytes = popBytesOf(graph, node);
    auto [entry, isNew] = splits.try_emplace({node.op.get(), popBytes});
    if (isNew && node.op && !node.op->state.empty() && !node.outputs.empty())
      entry->second = split(*node.op, popBytes, settings, budget);
    if (const std::optional<Split> &parts = entry->second) {
      const auto edge = static_cast<EdgeId>(graph.edges.size());
      graph.edges.push_back(
          {"checkpoint", node.location, parts->source->outputs[0]->type.element()});
      nodes.push_back({.name = node.name + "." + parts->source->state[0]->name,
                       .path = node.path,
                       .location = node.location,
                       .outputs = {edge},
                       .op = parts->source,
                       .isAdded = true});
      node.inputs.push_back(edge);
      node.op = parts->rest;
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    for (EdgeId edge : graph.nodes[id].inputs)
      graph.edges[edge].to = id;
    for (EdgeId edge : graph.nodes[id].outputs)
      graph.edges[edge].from = id;
  }
  return graph;
}

} // namespace costream
