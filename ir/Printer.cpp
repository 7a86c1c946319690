#include "ir/Printer.h"

#include <fmt/format.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/raw_ostream.h>

#include <utility>

namespace costream {
namespace {

std::string quoted(std::string_view text) {
  std::string result;
  llvm::raw_string_ostream(result).write_escaped({text.data(), text.size()});
  return '"' + result + '"';
}

std::string literal(Value value) {
  std::string text = toString(value);
  if (isFloat(value.type) && text.find_first_of(".en") == std::string::npos)
    text += ".0";
  switch (value.type) {
  case Scalar::I32:
  case Scalar::F64: return text;
  case Scalar::F32: return text + "f";
  case Scalar::U32: return text + "u";
  case Scalar::I64: return text + "ll";
  case Scalar::U64: return text + "ull";
  default: return fmt::format("({}){}", nameOf(value.type), text);
  }
}

class Printer {
public:
  std::string take() { return std::move(text_); }

  /// `isOperand` asks for parentheses around anything that could need them.
  std::string expression(const Expr &expr, bool isOperand = false) {
    auto operand = [&](size_t i) { return expression(*expr.operands[i], true); };
    auto enclosed = [&](const std::string &text) { return isOperand ? "(" + text + ")" : text; };
    switch (expr.kind) {
    case Expr::Kind::Literal: return literal(expr.value);
    case Expr::Kind::Variable: return name(expr.variable);
    case Expr::Kind::Element: {
      std::string array = operand(0);
      return fmt::format("{}[{}]", array, expression(*expr.operands[1]));
    }
    case Expr::Kind::Member:
      return operand(0) + "." + expr.operands[0]->type.fields()[expr.field].name;
    case Expr::Kind::Dereference:
      return enclosed(fmt::format("*({} *){}", toString(expr.type), operand(0)));
    case Expr::Kind::AddressOf: return enclosed("&" + operand(0));
    case Expr::Kind::Advance: return fmt::format("advance({})", list(expr.operands));
    case Expr::Kind::PointerCast: return fmt::format("({}){}", toString(expr.type), operand(0));
    case Expr::Kind::Apply: break;
    }
    std::string_view spelling = spellingOf(expr.op);
    if (expr.op == Op::Convert)
      return fmt::format("({}){}", toString(expr.type), operand(0));
    if (llvm::isAlpha(spelling.front()))
      return fmt::format("{}({})", spelling, list(expr.operands));
    std::string first = operand(0);
    if (expr.operands.size() == 1)
      return enclosed(fmt::format("{}{}", spelling, first));
    std::string second = operand(1);
    return enclosed(expr.op == Op::Select ? fmt::format("{} ? {} : {}", first, second, operand(2))
                                          : fmt::format("{} {} {}", first, spelling, second));
  }

  void statements(const Block &block) {
    for (const Stmt &stmt : block)
      std::visit([this](const auto &node) { statement(node); }, stmt.node);
  }

  void graph(const StreamGraph &graph) {
    for (const VariableRef &global : graph.globals)
      line("{} {}", global->storage == Variable::Storage::Extern ? "extern" : "global",
           definition(global));
    for (const auto &callee : graph.functions)
      function(*callee);
    llvm::DenseMap<const Operator *, size_t> numbers;
    for (const Node &node : graph.nodes)
      if (node.op && numbers.try_emplace(node.op.get(), numbers.size()).second)
        operatorCode(*node.op, numbers.size() - 1);

    for (size_t id = 0; id < graph.nodes.size(); ++id) {
      const Node &node = graph.nodes[id];
      line("node {}: {}{} {}{} in {}", id, nameOf(node.kind),
           node.op ? fmt::format(" #{}", numbers[node.op.get()]) : "", quoted(node.name),
           node.file.empty() ? "" : fmt::format(" ({} file {})", node.format, quoted(node.file)),
           quoted(node.path));
      for (EdgeId input : node.inputs) {
        const Edge &edge = graph.edges[input];
        line("  edge {} {} {} from node {}: push {}, pop {}, peek {}", input, quoted(edge.name),
             toString(edge.token), edge.from, edge.push, edge.pop, edge.peek);
      }
    }
  }

private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args &&...args) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  void nested(const Block &block) {
    ++depth_;
    statements(block);
    --depth_;
  }

  std::string name(const VariableRef &variable) {
    auto [entry, isNew] = names_.try_emplace(variable.get(), variable->name);
    if (isNew) {
      if (int uses = ++nameUses_[variable->name]; uses > 1)
        entry->second += fmt::format("'{}", uses);
      if (variable->storage == Variable::Storage::Constant)
        constants_.push_back(variable);
    }
    return entry->second;
  }

  std::string declaration(const VariableRef &variable) {
    return toString(variable->type) + " " + name(variable);
  }

  /// Shows the first numbers that the variable holds.
  std::string definition(const VariableRef &variable) {
    constexpr size_t shown = 16;
    std::vector<std::string> values;
    const Type *row = &variable->type;
    while (row->kind() == Type::Kind::Array)
      row = &row->element();
    std::vector<Leaf> leaves = leavesOf(*row);
    const Bytes &bytes = variable->contents;
    for (size_t at = 0; at < bytes.size() && values.size() <= shown; at += row->size())
      for (Leaf leaf : leaves)
        values.push_back(toString(Value::load(leaf.type, bytes.data() + at + leaf.offset)));
    if (values.size() > shown) {
      values.resize(shown);
      values.emplace_back("...");
    }
    return fmt::format("{} = {{{}}}", declaration(variable), fmt::join(values, ", "));
  }

  std::string list(const std::vector<ExprRef> &exprs) {
    std::vector<std::string> items;
    for (const ExprRef &expr : exprs)
      items.push_back(expression(*expr));
    return llvm::join(items, ", ");
  }

  void statement(const Declare &node) { line("{}", declaration(node.variable)); }

  void statement(const Assign &node) {
    std::string target = expression(*node.target);
    line("{} = {}", target, expression(*node.value));
  }

  void statement(const If &node) {
    line("if {}", expression(*node.condition));
    nested(node.then);
    if (!node.otherwise.empty()) {
      line("else");
      nested(node.otherwise);
    }
  }

  void statement(const Loop &node) {
    line("while {}", expression(*node.condition));
    nested(node.body);
    if (!node.step.empty()) {
      line("step");
      nested(node.step);
    }
  }

  void statement(const Break &) { line("break"); }
  void statement(const Continue &) { line("continue"); }
  void statement(const Return &node) {
    line("return{}", node.value ? " " + expression(*node.value) : "");
  }
  void statement(const Random &node) { line("{} = random()", expression(*node.result)); }

  void statement(const Call &node) {
    std::string arguments = list(node.arguments);
    line("{}{}({})", node.result ? expression(*node.result) + " = " : "", node.callee->name,
         arguments);
  }

  void statement(const Print &node) {
    std::vector<std::string> items;
    for (const auto &item : node.items) {
      const auto *expr = std::get_if<ExprRef>(&item);
      items.push_back(expr ? expression(**expr) : quoted(std::get<std::string>(item)));
    }
    line("print({})", fmt::join(items, ", "));
  }

  /// Ends a function or an operator: lists its constants, and frees the names for the next.
  void endScope() {
    for (const VariableRef &constant : std::exchange(constants_, {}))
      line("  constant {}", definition(constant));
    names_.clear();
    nameUses_.clear();
    text_ += '\n';
  }

  void function(const Function &function) {
    std::vector<std::string> parameters;
    for (const VariableRef &parameter : function.parameters)
      parameters.push_back(declaration(parameter));
    line("{}function {} {}({})", function.body ? "" : "host ", toString(function.result),
         function.name, fmt::join(parameters, ", "));
    if (function.body)
      nested(*function.body);
    endScope();
  }

  void operatorCode(const Operator &op, size_t number) {
    line("operator #{} {}", number, quoted(op.name));
    ++depth_;
    for (const VariableRef &window : op.inputs)
      line("input {}", declaration(window));
    for (const VariableRef &window : op.outputs)
      line("output {}", declaration(window));
    for (const VariableRef &variable : op.state)
      line("state {}", declaration(variable));
    if (!op.init.empty()) {
      line("init");
      nested(op.init);
    }
    line("work");
    nested(op.work);
    --depth_;
    endScope();
  }

  std::string text_;
  size_t depth_ = 0;
  llvm::DenseMap<const Variable *, std::string> names_;
  llvm::StringMap<int> nameUses_;
  std::vector<VariableRef> constants_;
};

} // namespace

std::string toString(const Expr &expr) { return Printer().expression(expr); }

std::string toString(const Block &block) {
  Printer printer;
  printer.statements(block);
  return printer.take();
}

std::string toString(const StreamGraph &graph) {
  Printer printer;
  printer.graph(graph);
  return printer.take();
}

std::string_view nameOf(Node::Kind kind) {
  constexpr std::string_view names[] = {"operator",  "input", "output",
                                        "duplicate", "split", "join"};
  return names[static_cast<size_t>(kind)];
}

} // namespace costream
