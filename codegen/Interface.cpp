#include "codegen/Interface.h"

#include "codegen/Dialect.h"
#include "codegen/PlanPrinter.h"
#include "codegen/Text.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace costream {
namespace {

struct Item {
  std::string name;
  Type type;
};

/// Each list is in the order of the plan.
struct Interface {
  std::vector<Item> inputs;
  std::vector<Item> outputs;
  std::vector<Item> externs;
};

/// `name`, with as many underscores after it as make it new among `taken`.
std::string claim(std::set<std::string> &taken, std::string name) {
  while (!taken.insert(name).second)
    name += '_';
  return name;
}

Interface interfaceOf(const StreamGraph &graph) {
  Interface interface;
  std::set<std::string> taken; // The files of two composites may have streams of one name.
  for (const Node &node : graph.nodes) {
    if (node.kind == Node::Kind::Input)
      interface.inputs.push_back({claim(taken, node.name), graph.edges[node.outputs[0]].token});
    else if (node.kind == Node::Kind::Output)
      interface.outputs.push_back({claim(taken, node.name), graph.edges[node.inputs[0]].token});
  }
  for (const VariableRef &global : graph.globals)
    if (isSettable(*global))
      interface.externs.push_back({global->name, global->type});
  return interface;
}

/// The form of `costream_variable::type`. A field's name needs no escapes.
std::string describe(const Type &type) {
  if (type.kind() == Type::Kind::Array)
    return fmt::format("[{},{}]", describe(type.element()), type.length());
  if (type.kind() != Type::Kind::Struct) {
    const Scalar scalar = type.isScalar() ? type.scalar() : Scalar::U64;
    return fmt::format(R"("{}{}")",
                       isFloat(scalar)           ? 'f'
                       : isSignedInteger(scalar) ? 'i'
                                                 : 'u',
                       type.size());
  }
  std::vector<std::string> names;
  std::vector<std::string> formats;
  std::vector<int64_t> offsets;
  for (const Type::Field &field : type.fields()) {
    names.push_back('"' + field.name + '"');
    formats.push_back(describe(field.type));
    offsets.push_back(field.offset);
  }
  return fmt::format(R"({{"names":[{}],"formats":[{}],"offsets":[{}],"itemsize":{}}})",
                     fmt::join(names, ","), fmt::join(formats, ","), fmt::join(offsets, ","),
                     type.size());
}

/// The names that COStream allows but that C++, or a usual header, has a use for.
std::set<std::string> reservedNames() {
  const auto names = llvm::split(
      "I NULL alignas alignof and and_eq asm assert auto bitand bitor bool catch char16_t char32_t "
      "char8_t class co_await co_return co_yield compl complex concept const_cast consteval "
      "constexpr "
      "constinit decltype delete dynamic_cast errno explicit export false friend linux mutable "
      "namespace "
      "new noexcept not not_eq nullptr operator or or_eq private protected public reinterpret_cast "
      "requires restrict static_assert static_cast stderr stdin stdout template this thread_local "
      "throw true "
      "try typeid typename typeof unix using virtual wchar_t xor xor_eq",
      ' ');
  std::set<std::string> reserved;
  for (const llvm::StringRef name : names)
    reserved.insert(name.str());
  return reserved;
}

std::string declare(const Type &type, const std::string &name) {
  if (type.kind() == Type::Kind::Array)
    return declare(type.element(), fmt::format("{}[{}]", name, type.length()));
  if (type.kind() == Type::Kind::Pointer)
    return "void *" + name;
  if (type.isScalar() && isFloat(type.scalar()))
    return toString(type) + " " + name;
  if (type.isScalar())
    return fmt::format("{}int{}_t {}", isSignedInteger(type.scalar()) ? "" : "u", 8 * type.size(),
                       name);
  std::set<std::string> taken = reservedNames();
  std::string fields;
  for (const Type::Field &field : type.fields())
    fields += declare(field.type, claim(taken, identifierFrom(field.name))) + ";\n";
  return fmt::format("struct {} {}", braced(fields), name);
}

} // namespace

std::string entryOf(std::string_view name) { return fmt::format("{}_program", name); }

std::string printEntry(const StreamGraph &graph, std::string_view name) {
  std::string body;
  auto list = [&](std::string_view array, const std::vector<Item> &items) -> std::string {
    if (items.empty())
      return "{}";
    std::string rows;
    for (const Item &item : items)
      rows += fmt::format("{{{}, {}, {}}},\n", printString(item.name), item.type.size(),
                          printString(describe(item.type)));
    body += fmt::format("static const costream_variable {}[] = {};\n", array, braced(rows));
    return fmt::format("{{{}, {}}}", array, items.size());
  };
  const Interface interface = interfaceOf(graph);
  const std::string lists[] = {list("inputs", interface.inputs), list("outputs", interface.outputs),
                               list("externs", interface.externs)};
  body += fmt::format("static const Plan plan = describePlan();\n"
                      "static const costream_program program = {{\n"
                      "    COSTREAM_ABI, {}, &libraryFunctions, &plan}};\n"
                      "return &program;\n",
                      fmt::join(lists, ", "));
  return fmt::format("extern \"C\" const costream_program *{}() {}\n", entryOf(name), braced(body));
}

std::string printDeclarations(const StreamGraph &graph, std::string_view name) {
  std::string text = fmt::format(R"(#ifdef __cplusplus
extern "C"
#endif
const costream_program *{}(void);
)",
                                 entryOf(name));
  std::set<std::string> taken{entryOf(name)};
  auto nameFor = [&](const Item &item, std::string_view suffix) {
    return claim(taken, fmt::format("{}_{}{}", name, identifierFrom(item.name), suffix));
  };
  auto addPorts = [&](std::string_view direction, const std::vector<Item> &ports) {
    for (size_t number = 0; number < ports.size(); ++number) {
      const Item &port = ports[number];
      text += fmt::format("\n/* An {} port. */\nenum {{ {} = {} }};\n", direction,
                          nameFor(port, ""), number);
      text += fmt::format("typedef {};\n", declare(port.type, nameFor(port, "_token")));
    }
  };
  const Interface interface = interfaceOf(graph);
  addPorts("input", interface.inputs);
  addPorts("output", interface.outputs);
  for (const Item &variable : interface.externs)
    text +=
        fmt::format("\n/* The extern variable {}. */\ntypedef {};\n", printString(variable.name),
                    declare(variable.type, nameFor(variable, "_value")));
  return fmt::format("#ifndef COSTREAM_LIBRARY_{0}\n#define COSTREAM_LIBRARY_{0}\n\n{1}\n#endif\n",
                     name, text);
}

} // namespace costream
