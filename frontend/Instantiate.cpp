// Calls of composites, and the nodes that they come down to: operators, files and `Main`'s ports.
#include "frontend/Elaborator.h"
#include "frontend/Limits.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace costream {
namespace {

using Kind = ast::Expr::Kind;

void flattenCommas(const ast::Expr &expr, ast::Exprs &items) {
  if (expr.kind == Kind::Comma)
    flattenCommas(expr[0], items);
  items.push_back(expr.kind == Kind::Comma ? &expr[1] : &expr);
}

ast::Exprs argumentsOf(const ast::Expr &call) {
  return {call.operands.begin() + 1, call.operands.end()};
}

std::optional<std::string> textOf(const Operand &argument) {
  if (!argument.type.isText())
    return std::nullopt;
  const Bytes &bytes = argument.expr->variable->contents;
  std::string_view text(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  return std::string(text.substr(0, text.find('\0')));
}

/// `given` with the elements of `wanted`, if the two have as many dimensions.
std::optional<CType> withElementsOf(const CType &wanted, const CType &given) {
  if (wanted.isArray() && given.isArray()) {
    std::optional<CType> element = withElementsOf(wanted.inner(), given.inner());
    return element ? std::optional(CType::arrayOf(*element, given.layout().length())) : element;
  }
  if ((wanted.isNumber() && given.isNumber()) || wanted.layout() == given.layout())
    return wanted;
  return std::nullopt;
}

} // namespace

bool isFileReader(std::string_view name) { return llvm::StringRef(name).lower() == "filereader"; }
bool isFileWriter(std::string_view name) { return llvm::StringRef(name).lower() == "filewriter"; }

std::optional<Elaborator::Heading> Elaborator::headingOf(const ast::Expr &expr) {
  Heading heading;
  const ast::Expr *call = &expr;
  if (expr.kind == Kind::Assign && expr.text == "=") {
    flattenCommas(expr[0], heading.outputs);
    call = &expr[1];
  }
  if (call->kind == Kind::Call && (*call)[0].kind == Kind::Call) {
    heading.arguments = argumentsOf(*call);
    call = call->operands[0];
  }
  if (call->kind != Kind::Call || (*call)[0].kind != Kind::Name)
    return std::nullopt;
  heading.callee = call->operands[0];
  heading.inputs = argumentsOf(*call);
  return heading;
}

/// With one list in parentheses, it takes the names to tell a composite from a function.
std::optional<Elaborator::Heading> Elaborator::compositeCallOf(const ast::Expr &expr) {
  std::optional<Heading> heading = headingOf(expr);
  if (!heading || heading->arguments)
    return heading;
  auto isStream = [&](const ast::Expr *name) {
    return name->kind == Kind::Name && !scope_->find(name->text) &&
           scope_->find(Scope::streamKey(name->text));
  };
  std::string_view name = heading->callee->text;
  if (llvm::any_of(heading->outputs, isStream) || llvm::any_of(heading->inputs, isStream) ||
      (heading->outputs.empty() && composites_.contains(name) && !scope_->find(name)))
    return heading;
  return std::nullopt;
}

Elaborator::Streams Elaborator::streamsOf(const ast::Exprs &names, bool areOutputs) {
  Streams streams;
  for (const ast::Expr *name : names) {
    if (name->kind != Kind::Name)
      fail(diags_, name->location,
           "expected a stream's name; a composite is called as 'out = Name(in)(arguments);'");
    Symbol *symbol = scope_->find(Scope::streamKey(name->text));
    if (!symbol)
      fail(diags_, name->location, "the stream '{}' is not declared{}", name->text,
           suggest(name->text, scope_->namesOf(Symbol::Kind::Stream)));
    if (symbol->kind == Symbol::Kind::Invalid)
      throw Failure{};
    if (areOutputs && symbol->origin == Symbol::Origin::InputPort) {
      diags_
          .error(name->location, "'{}' is an input of this composite, so it cannot be written",
                 name->text)
          .note(symbol->location, "it is declared here");
      throw Failure{};
    }
    if (!symbol->stream) {
      symbol->stream = &wiring_.addStream(name->text, symbol->location);
      *symbol->stream->token = symbol->type.inner();
    }
    streams.push_back(symbol->stream);
  }
  return streams;
}

std::vector<Operand> Elaborator::evaluateAll(std::span<const ast::Expr *const> arguments) {
  std::vector<Operand> values;
  for (const ast::Expr *argument : arguments)
    values.push_back(lowering().evaluate(*argument));
  return values;
}

/// Null for `FileReader` and `FileWriter`, unless the program has composites of those names.
const ast::Composite *Elaborator::compositeOf(const ast::Expr &name) {
  if (auto found = composites_.find(name.text); found != composites_.end())
    return found->second;
  if (isFileReader(name.text) || isFileWriter(name.text))
    return nullptr;
  std::vector<std::string_view> known = {"FileReader", "FileWriter"};
  llvm::append_range(known, llvm::make_first_range(composites_));
  fail(diags_, name.location, "the composite '{}' is not defined{}", name.text,
       suggest(name.text, known));
}

void Elaborator::callComposite(Heading heading) {
  const ast::Expr &callee = *heading.callee;
  const ast::Composite *composite = compositeOf(callee);
  ast::Exprs arguments = heading.arguments.value_or(ast::Exprs());
  auto isStream = [&](const ast::Expr *name) { return scope_->find(Scope::streamKey(name->text)); };
  bool hasOnlyArguments =
      arguments.empty() && !heading.inputs.empty() && llvm::none_of(heading.inputs, isStream) &&
      (composite ? composite->params.size() == heading.inputs.size() : isFileReader(callee.text)) &&
      llvm::none_of(heading.inputs, [&](const ast::Expr *name) {
        return name->kind == Kind::Name && !scope_->find(name->text);
      });
  if (hasOnlyArguments)
    std::swap(arguments, heading.inputs);
  if (planned_ && heading.outputs.empty()) {
    diags_.warning(callee.location, "this acts as 'add {}(...);', so write that", callee.text);
    return planCall(callee, arguments);
  }
  if (planned_)
    fail(diags_, callee.location, "in a pipeline or a splitjoin, write 'add {}(...);'",
         callee.text);

  Streams outputs = streamsOf(heading.outputs, /*areOutputs=*/true);
  Streams inputs = streamsOf(heading.inputs);
  std::vector<Operand> values = evaluateAll(arguments);
  if (!composite) {
    bool reads = isFileReader(callee.text);
    if (inputs.size() != !reads || outputs.size() != reads)
      fail(diags_, callee.location, "write '{}'",
           reads ? "out = FileReader()(\"file\");" : "FileWriter(in)(\"file\");");
    return addFile(callee, values, *(reads ? outputs : inputs)[0]);
  }
  if (hasOnlyArguments) {
    diags_.warning(callee.location, "arguments go in the second parentheses: '{}()(...)'",
                   callee.text);
    for (const ast::Port &port : composite->ports)
      if (port.isInput)
        inputs.push_back(&wiring_.addStream("", callee.location));
  }
  instantiate(*composite, values, inputs, outputs, callee.location);
}

void Elaborator::instantiate(const ast::Composite &composite, const std::vector<Operand> &arguments,
                             const Streams &inputs, const Streams &outputs, Location location) {
  program_.charge(stepsPerAction, location);
  if (frames_.size() > limits::nesting) {
    diags_.error(location, "composites nest more than {} deep; does '{}' ever stop adding itself?",
                 limits::nesting, composite.name);
    throw GiveUp{};
  }
  size_t inputCount = llvm::count_if(composite.ports, [](auto &port) { return port.isInput; });
  size_t outputCount = composite.ports.size() - inputCount;
  if (inputs.size() != inputCount || outputs.size() != outputCount) {
    diags_
        .error(location, "'{}' has {} and {}, but is given {} and {}", composite.name,
               countOf(inputCount, "input"), countOf(outputCount, "output"), inputs.size(),
               outputs.size())
        .note(composite.location, "it is defined here");
    throw Failure{};
  }

  LiveScope scope(*this, program_.fileScope);
  llvm::SaveAndRestore<Stage *> outside(planned_, nullptr);
  frames_.push_back(bindParams(composite, arguments, location));
  auto leave = llvm::make_scope_exit([&] { frames_.pop_back(); });
  auto input = inputs.begin();
  auto output = outputs.begin();
  for (const ast::Port &port : composite.ports)
    bindPort(port, **(port.isInput ? input : output)++);
  runBody(*composite.body);
}

Elaborator::Frame Elaborator::bindParams(const ast::Composite &composite,
                                         const std::vector<Operand> &arguments, Location location) {
  const ast::Declarations &params = composite.params;
  if (arguments.size() < params.size()) {
    const ast::Declarator &missing = *params[arguments.size()]->declarators[0];
    diags_
        .error(location, "'{}' takes {}, but is given {}", composite.name,
               countOf(params.size(), "argument"), arguments.size())
        .note(missing.location, "'{}' has no value", missing.name);
    throw Failure{};
  }
  if (arguments.size() > params.size())
    diags_.warning(arguments[params.size()].location, "'{}' takes {}, so this one is ignored",
                   composite.name, countOf(params.size(), "argument"));

  std::vector<std::string> values;
  std::vector<std::string> settings;
  for (size_t i = 0; i < params.size(); ++i) {
    const ast::Declarator &param = *params[i]->declarators[0];
    CType type = lowering().typeOf(*params[i]);
    Bytes bytes = convertArgument(arguments[i], type);
    auto variable = std::make_shared<Variable>(
        Variable{std::string(param.name), type.layout(), Variable::Storage::Local, param.location});
    lowering().add(param.name, {Symbol::Kind::Variable, param.location, type, variable});
    llvm::copy(bytes, program_.evaluator.bytesOf(variable).begin());
    values.push_back(type.isNumber() ? toString(Value::load(type.scalar(), bytes.data()))
                                     : "{...}");
    settings.push_back(fmt::format("{} = {}", param.name, values.back()));
  }
  std::string path = frames_.empty() ? "" : frames_.back().path + "/";
  path += composite.name;
  if (!values.empty())
    path += "(" + llvm::join(values, ", ") + ")";
  return {location, path, fmt::format("{}({})", composite.name, llvm::join(settings, ", "))};
}

/// An array keeps the argument's sizes, as it would through C's pointer; they go into `type`.
Bytes Elaborator::convertArgument(const Operand &argument, CType &type) {
  if (type.isPointer())
    type = CType::arrayOf(type.inner(), -1);
  std::optional<CType> converted = withElementsOf(type, argument.type);
  if (!converted)
    fail(diags_, argument.location, "cannot convert '{}' to '{}'", toString(argument.type),
         toString(type));
  type = *converted;
  if (!type.isNumber() && type.layout() == argument.type.layout())
    return argument.expr->variable->contents;

  lowering().requireObject(type, "this argument", argument.location);
  CType element = type;
  while (element.isArray())
    element = CType(element.inner());
  Bytes bytes(type.layout().size());
  for (std::byte *to = bytes.data(); const Leaf &leaf : leavesOf(argument.type.layout())) {
    Value given = type.isNumber()
                      ? argument.expr->value
                      : Value::load(leaf.type, constantBytesOf(*argument.expr) + leaf.offset);
    lowering().convert({makeLiteral(given), given.type}, element).expr->value.store(to);
    to += element.layout().size();
  }
  return bytes;
}

void Elaborator::bindPort(const ast::Port &port, Stream &stream) {
  const ast::Declarator &name = *port.declaration->declarators[0];
  std::optional<CType> &token = *stream.token;
  if (!port.declaration->specifiers.empty()) {
    CType type = lowering().typeOf(*port.declaration);
    if (!type.isStream())
      fail(diags_, name.location, "a port is a stream, as in 'stream<int x> {}'", name.name);
    if (!token)
      token = type.inner();
    else if (!(token->layout() == type.inner().layout()))
      diags_
          .warning(name.location,
                   "'{}' is declared as '{}', but takes the type of its stream, '{}'", name.name,
                   toString(type), toString(CType::streamOf(*token)))
          .note(frames_.back().location, "it is connected here");
  }
  if (stream.name.empty())
    stream.name = name.name;
  lowering().add(name.name,
                 {.kind = Symbol::Kind::Stream,
                  .location = name.location,
                  .origin = port.isInput ? Symbol::Origin::InputPort : Symbol::Origin::Own,
                  .stream = &stream},
                 Scope::streamKey(name.name));
}

void Elaborator::addOperator(const ast::Stmt &stmt) {
  std::optional<Heading> heading = headingOf(*stmt.expr);
  if (!heading || heading->arguments)
    fail(diags_, stmt.location, "an operator starts as 'out = Name(in) {{'; is a ';' missing?");
  const ast::Expr &label = *heading->callee;
  if (planned_)
    fail(diags_, label.location, "put this operator in a composite, and 'add' that");

  std::vector<Connection> connections;
  for (const ast::Exprs *names : {&heading->inputs, &heading->outputs}) {
    for (size_t i = 0; Stream * stream : streamsOf(*names, names == &heading->outputs)) {
      const ast::Expr &name = *(*names)[i++];
      if (llvm::any_of(connections, [&](auto &other) { return other.name->text == name.text; }))
        fail(diags_, name.location, "this operator names the stream '{}' twice", name.text);
      // Only ports with no type lead here, so the tokens go on as they came.
      if (!*stream->token && !connections.empty())
        *stream->token = *connections[0].stream->token;
      if (!*stream->token)
        fail(diags_, name.location, "nothing gives the stream '{}' a type; give its port one",
             name.text);
      connections.push_back({&name, stream, names == &heading->inputs});
    }
  }

  const LoweredOperator &lowered = operators_.lower(*stmt.op, label, connections, *scope_);
  NodeId node = addNode(Node::Kind::Operator, label.text, label.location);
  wiring_.node(node).op = lowered.op;
  for (size_t i = 0; const auto &[name, stream, isInput] : connections) {
    Rate rate = lowered.rates[i++];
    if (isInput)
      wiring_.read(*stream, node, rate, name->location);
    else
      wiring_.write(*stream, node, rate.pop, name->location);
  }
}

void Elaborator::addFile(const ast::Expr &callee, const std::vector<Operand> &arguments,
                         Stream &stream) {
  std::string file = arguments.empty() ? "" : textOf(arguments[0]).value_or("");
  if (file.empty() || arguments.size() > 2)
    fail(diags_, callee.location, "'{}' takes a file's name, and perhaps \"txt\" or \"bin\"",
         callee.text);
  if (file == "canvas" || file == "chart")
    fail(diags_, arguments[0].location,
         "\"{}\" belongs to a browser and is not supported; name a file", file);
  // A number in second place is a batch size, which changes nothing about the tokens.
  std::string format = arguments.size() == 2 ? textOf(arguments[1]).value_or("txt") : "txt";
  if (format != "txt" && format != "bin" && format != "xml")
    fail(diags_, arguments[1].location, R"(a file's format is "txt", "bin" or "xml")");
  if (format == "txt" && (file.ends_with(".bin") || file.ends_with(".xml")))
    format = file.substr(file.size() - 3);
  Node &node = wiring_.node(addPort(isFileReader(callee.text), stream, callee.location));
  node.file = file;
  node.format = format;
}

NodeId Elaborator::addPort(bool isInput, Stream &stream, Location location) {
  if (!*stream.token)
    fail(diags_, location, "this needs a stream that is declared with a type");
  if ((*stream.token)->layout().containsPointer())
    fail(diags_, location, "tokens that hold pointers cannot enter or leave the program");
  NodeId node = addNode(isInput ? Node::Kind::Input : Node::Kind::Output, stream.name, location);
  if (isInput)
    wiring_.write(stream, node, 1, location);
  else
    wiring_.read(stream, node, {}, location);
  return node;
}

void Elaborator::instantiateMain(const ast::Composite &main) {
  if (!main.params.empty())
    fail(diags_, main.params[0]->declarators[0]->location,
         "'Main' takes no params; use a macro, and set it with -D");
  LiveScope scope(*this, program_.fileScope);
  frames_.push_back({main.location, "Main"});
  Streams outputs;
  for (const ast::Port &port : main.ports) {
    Stream &stream = wiring_.addStream("", port.declaration->declarators[0]->location);
    bindPort(port, stream);
    if (port.isInput)
      addPort(true, stream, stream.location);
    else
      outputs.push_back(&stream);
  }
  runBody(*main.body);
  for (Stream *stream : outputs)
    addPort(false, *stream, stream->location);
}

} // namespace costream
