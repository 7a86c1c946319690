#include "ir/Verifier.h"

#include "ir/Printer.h"
#include "ir/Walk.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

using Storage = Variable::Storage;

struct Violation {
  std::string rule;
};

void require(bool holds, std::string_view rule) {
  if (!holds)
    throw Violation{std::string(rule)};
}

/// Runs `check`, and says in what `describe` names any violation was found.
template <typename Describe, typename Check>
void within(Describe describe, Check check) {
  try {
    check();
  } catch (Violation &violation) {
    violation.rule += fmt::format("\n  in {}", describe());
    throw;
  }
}

bool isPointer(const Type &type) { return type.kind() == Type::Kind::Pointer; }

void verifyApply(const Expr &expr) {
  require(std::ssize(expr.operands) == arityOf(expr.op), "wrong number of operands");
  if (expr.op == Op::Select) {
    require(expr.operands[0]->type == Scalar::I32, "a condition is not an int");
    require(expr.type.isScalar() || isPointer(expr.type), "a selection of aggregates");
    require(expr.operands[1]->type == expr.type && expr.operands[2]->type == expr.type,
            "the choices differ in type from the result");
    return;
  }
  const Type &operandType = expr.operands[0]->type;
  require(expr.type.isScalar() && operandType.isScalar(), "an operation on something not a scalar");
  require(llvm::all_of(expr.operands, [&](const ExprRef &e) { return e->type == operandType; }),
          "the operands differ in type");
  require(expr.op == Op::Convert ||
              expr.type == (isComparison(expr.op) ? Scalar::I32 : operandType),
          "wrong result type");
  require(computationOf(expr.op, expr.type.scalar(), operandType.scalar()) != nullptr,
          "the operation is not defined for this type");
}

void verifyTypes(const Expr &expr) {
  auto operands = [&](size_t count) {
    require(expr.operands.size() == count, "wrong number of operands");
    return count == 0 ? Type() : expr.operands[0]->type;
  };
  switch (expr.kind) {
  case Expr::Kind::Literal: require(expr.type == expr.value.type, "wrong type"); break;
  case Expr::Kind::Apply: verifyApply(expr); break;
  case Expr::Kind::Variable: require(expr.type == expr.variable->type, "wrong type"); break;
  case Expr::Kind::Element: {
    Type array = operands(2);
    require(array.kind() == Type::Kind::Array && expr.operands[0]->isPlace(), "not an array place");
    const Type &index = expr.operands[1]->type;
    require(index.isScalar() && !isFloat(index.scalar()), "the index is not an integer");
    require(expr.type == array.element(), "wrong type");
    break;
  }
  case Expr::Kind::Member: {
    Type object = operands(1);
    require(object.kind() == Type::Kind::Struct && expr.operands[0]->isPlace(),
            "not a struct place");
    require(size_t(expr.field) < object.fields().size(), "no such field");
    require(expr.type == object.fields()[expr.field].type, "wrong type");
    break;
  }
  case Expr::Kind::Dereference: require(isPointer(operands(1)), "not a pointer"); break;
  case Expr::Kind::AddressOf:
    operands(1);
    require(expr.operands[0]->isPlace() && isPointer(expr.type), "not a pointer to a place");
    break;
  case Expr::Kind::Advance:
    require(isPointer(operands(2)) && expr.operands[1]->type == Scalar::I64 && isPointer(expr.type),
            "not a pointer and a long long");
    break;
  case Expr::Kind::PointerCast:
    require(isPointer(operands(1)) ? expr.type == Scalar::U64
                                   : isPointer(expr.type) && expr.operands[0]->type == Scalar::U64,
            "not a cast between a pointer and an unsigned long long");
    break;
  }
}

/// What all code may refer to.
struct Program {
  llvm::DenseSet<const Variable *> globals;
  llvm::DenseSet<const Function *> functions;
};

class CodeVerifier {
public:
  CodeVerifier(const Program &program, Type result)
      : program_(program), result_(std::move(result)) {}

  void admit(const std::vector<VariableRef> &variables, Storage storage) {
    for (const VariableRef &variable : variables)
      admit(*variable, storage);
  }

  void verify(const Block &block) {
    for (const Stmt &stmt : block) {
      forEachOperand(stmt, [&](const ExprRef &expr) { verify(expr); });
      if (ExprRef target = targetOf(stmt))
        verifyTarget(*target);
      std::visit([this](const auto &node) { this->verify(node); }, stmt.node);
    }
    for (const Stmt &stmt : block)
      if (const auto *declare = std::get_if<Declare>(&stmt.node))
        visible_.erase(declare->variable.get());
  }

private:
  void admit(const Variable &variable, Storage storage) {
    within([&] { return variable.name; },
           [&] {
             require(variable.storage == storage, "wrong storage");
             require(visible_.insert(&variable).second, "declared while it is in scope");
           });
  }

  void verify(const ExprRef &expr) {
    require(expr != nullptr, "a missing expression");
    for (const ExprRef &operand : expr->operands)
      verify(operand);
    require((expr->kind == Expr::Kind::Variable) == (expr->variable != nullptr),
            "a stray variable");
    within([&] { return fmt::format("an expression on {}", operandsOf(*expr)); },
           [&] { verifyTypes(*expr); });
    if (expr->variable)
      within([&] { return expr->variable->name; }, [&] { verifyUse(*expr->variable); });
  }

  /// The operands have been verified, so they are safe to print.
  static std::string operandsOf(const Expr &expr) {
    std::string text;
    for (const ExprRef &operand : expr.operands)
      text += fmt::format("{}{} `{}`", text.empty() ? "" : ", ", toString(operand->type),
                          toString(*operand));
    return text.empty() ? "nothing" : text;
  }

  void verifyUse(const Variable &variable) const {
    if (variable.storage == Storage::Constant)
      require(std::ssize(variable.contents) == variable.type.size(), "contents of the wrong size");
    else
      require(visible_.contains(&variable) || program_.globals.contains(&variable), "not in scope");
  }

  static void verifyTarget(const Expr &target) {
    within([&] { return toString(target); },
           [&] {
             require(target.isPlace(), "a store to something that is not a place");
             VariableRef root = rootOf(target);
             require(!root ||
                         (root->storage != Storage::Input && root->storage != Storage::Constant),
                     "a store to a read-only variable");
           });
  }

  void verify(const Declare &node) { admit(*node.variable, Storage::Local); }

  static void verify(const Assign &node) {
    within([&] { return toString(*node.target) + " = " + toString(*node.value); },
           [&] { require(node.target->type == node.value->type, "the sides differ in type"); });
  }

  void verify(const If &node) {
    require(node.condition->type == Scalar::I32, "a condition is not an int");
    verify(node.then);
    verify(node.otherwise);
  }

  void verify(const Loop &node) {
    require(node.condition->type == Scalar::I32, "a condition is not an int");
    ++loopDepth_;
    verify(node.body);
    verify(node.step);
    --loopDepth_;
  }

  void verify(const Break &) const { require(loopDepth_ > 0, "a break outside a loop"); }
  void verify(const Continue &) const { require(loopDepth_ > 0, "a continue outside a loop"); }

  void verify(const Return &node) const {
    require((node.value ? node.value->type : Type()) == result_, "a return of the wrong type");
  }

  void verify(const Call &node) const {
    require(program_.functions.contains(node.callee), "a call to a function that the graph lacks");
    const Function &callee = *node.callee;
    within([&] { return "a call to " + callee.name; },
           [&] {
             require(node.arguments.size() == callee.parameters.size(),
                     "wrong number of arguments");
             for (size_t i = 0; i < node.arguments.size(); ++i)
               require(node.arguments[i]->type == callee.parameters[i]->type,
                       "wrong type of argument");
             require(!node.result || node.result->type == callee.result, "wrong type of result");
           });
  }

  static void verify(const Random &node) {
    require(node.result->type == Scalar::F64, "random() is stored to something not a double");
  }

  static void verify(const Print &node) {
    for (const auto &item : node.items)
      if (const auto *expr = std::get_if<ExprRef>(&item))
        require((*expr)->type.isScalar() || isPointer((*expr)->type), "a print of an aggregate");
  }

  const Program &program_;
  Type result_;
  llvm::DenseSet<const Variable *> visible_;
  int loopDepth_ = 0;
};

void verifyOperator(const Program &program, const Operator &op) {
  CodeVerifier code(program, Type());
  code.admit(op.state, Storage::State);
  within([] { return "init"; }, [&] { code.verify(op.init); });
  code.admit(op.inputs, Storage::Input);
  code.admit(op.outputs, Storage::Output);
  within([] { return "work"; }, [&] { code.verify(op.work); });
}

void verifyWindows(const StreamGraph &graph, const std::vector<VariableRef> &windows,
                   const std::vector<EdgeId> &edges, int64_t Edge::*length) {
  require(windows.size() == edges.size(), "not one window for each edge");
  for (size_t i = 0; i < edges.size(); ++i) {
    const Edge &edge = graph.edges[edges[i]];
    require(windows[i]->type == Type::arrayOf(edge.token, edge.*length),
            "a window does not match its edge");
  }
}

/// Ports and routers.
void verifyFixedRates(const StreamGraph &graph, const Node &node) {
  using Kind = Node::Kind;
  size_t inputs = node.inputs.size();
  size_t outputs = node.outputs.size();
  require(node.kind == Kind::Join ? inputs > 0 : inputs == (node.kind != Kind::Input),
          "wrong number of inputs");
  require(node.kind == Kind::Split || node.kind == Kind::Duplicate
              ? outputs > 0
              : outputs == (node.kind != Kind::Output),
          "wrong number of outputs");

  const Type &token = graph.edges[inputs > 0 ? node.inputs[0] : node.outputs[0]].token;
  int64_t taken = 0;
  int64_t given = 0;
  for (EdgeId id : node.inputs) {
    const Edge &edge = graph.edges[id];
    require(edge.peek == edge.pop, "it peeks");
    require(edge.token.size() == token.size(), "its tokens differ in size");
    taken += edge.pop;
  }
  for (EdgeId id : node.outputs) {
    require(graph.edges[id].token.size() == token.size(), "its tokens differ in size");
    given += graph.edges[id].push;
  }
  if (node.kind == Kind::Split || node.kind == Kind::Join)
    require(taken == given, "it does not give as many tokens as it takes");
  else
    require(size_t(taken) == inputs && size_t(given) == outputs, "a rate is not 1");
}

void verifyEdges(const StreamGraph &graph) {
  std::vector<int> writers(graph.edges.size());
  std::vector<int> readers(graph.edges.size());
  auto count = [&](NodeId node, EdgeId id, NodeId Edge::*end, std::vector<int> &uses) {
    require(size_t(id) < graph.edges.size() && graph.edges[id].*end == node,
            "a node lists an edge that does not end there");
    ++uses[id];
  };
  for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
    for (EdgeId id : graph.nodes[node].inputs)
      count(node, id, &Edge::to, readers);
    for (EdgeId id : graph.nodes[node].outputs)
      count(node, id, &Edge::from, writers);
  }
  for (size_t id = 0; id < graph.edges.size(); ++id) {
    const Edge &edge = graph.edges[id];
    within([&] { return fmt::format("edge {} '{}'", id, edge.name); },
           [&] {
             require(writers[id] == 1 && readers[id] == 1, "not listed once by each of its nodes");
             require(edge.from < edge.to, "the nodes are not in topological order");
             require(edge.push > 0 && edge.pop > 0 && edge.peek >= edge.pop,
                     "a rate is out of range");
           });
  }
}

void verifyGraph(const StreamGraph &graph) {
  Program program;
  for (const VariableRef &global : graph.globals) {
    require(global->storage == Storage::Global || global->storage == Storage::Extern,
            "a global has the wrong storage");
    program.globals.insert(global.get());
  }
  for (const auto &function : graph.functions)
    program.functions.insert(function.get());
  for (const auto &function : graph.functions) {
    within([&] { return "function " + function->name; },
           [&] {
             CodeVerifier code(program, function->result);
             code.admit(function->parameters, Storage::Local);
             if (function->body)
               code.verify(*function->body);
           });
  }

  verifyEdges(graph);
  llvm::DenseSet<const Operator *> seen;
  for (const Node &node : graph.nodes) {
    within([&] { return fmt::format("{} '{}' of {}", nameOf(node.kind), node.name, node.path); },
           [&] {
             require((node.kind == Node::Kind::Operator) == (node.op != nullptr),
                     "only an operator has code");
             if (!node.op)
               return verifyFixedRates(graph, node);
             verifyWindows(graph, node.op->inputs, node.inputs, &Edge::peek);
             verifyWindows(graph, node.op->outputs, node.outputs, &Edge::push);
             if (seen.insert(node.op.get()).second)
               verifyOperator(program, *node.op);
           });
  }
}

} // namespace

std::optional<std::string> verify(const StreamGraph &graph) {
  try {
    verifyGraph(graph);
    return std::nullopt;
  } catch (Violation &violation) {
    return std::move(violation.rule);
  }
}

} // namespace costream
