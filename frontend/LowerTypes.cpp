// From specifiers and declarators to types.
#include "frontend/Limits.h"
#include "frontend/Lowering.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

namespace costream {
namespace {

using Derived = ast::Derivation::Kind;

/// The type that keywords such as `unsigned`, `long` and `int` name together.
std::optional<CType> basicType(std::vector<llvm::StringRef> words) {
  auto take = [&](llvm::StringRef word) {
    auto at = llvm::find(words, word);
    return at != words.end() && (words.erase(at), true);
  };
  bool isUnsigned = take("unsigned");
  bool isInteger = isUnsigned || take("signed");
  bool hasInt = take("int");
  std::string rest = llvm::join(words, " ");
  if (rest == "char" && !hasInt)
    return isUnsigned ? Scalar::U8 : Scalar::I8;
  if (rest == "short")
    return isUnsigned ? Scalar::U16 : Scalar::I16;
  if (rest == "long" || rest == "long long")
    return isUnsigned ? Scalar::U64 : Scalar::I64;
  if (isInteger || hasInt)
    return rest.empty() ? std::optional<CType>(isUnsigned ? Scalar::U32 : Scalar::I32)
                        : std::nullopt;
  return llvm::StringSwitch<std::optional<CType>>(rest)
      .Case("void", CType())
      .Case("_Bool", CType::boolean())
      .Case("float", CType(Scalar::F32))
      .Case("double", CType(Scalar::F64))
      .Default(std::nullopt);
}

int64_t fieldsIn(const CType &type) {
  return type.isArray() ? fieldsIn(type.inner()) : type.record() ? type.record()->allFields : 0;
}

} // namespace

Lowering::Specified Lowering::specified(const ast::Declaration &declaration) {
  Specified result;
  bool isConst = false;
  bool isIgnored = false;
  std::vector<llvm::StringRef> words;
  std::vector<CType> types;
  for (const ast::Specifier *specifier : declaration.specifiers) {
    switch (specifier->kind) {
    case ast::Specifier::Kind::TypeName: types.push_back(namedType(*specifier)); break;
    case ast::Specifier::Kind::Enum: types.push_back(enumType(*specifier)); break;
    case ast::Specifier::Kind::Struct:
      types.push_back(structType(*specifier, result.isTypedef && !declaration.declarators.empty()
                                                 ? declaration.declarators[0]->name
                                                 : "unnamed"));
      break;
    case ast::Specifier::Kind::Stream: {
      Record &token = program_.addRecord("");
      defineRecord(token, *specifier);
      types.push_back(CType::streamOf(CType::of(token)));
      break;
    }
    case ast::Specifier::Kind::Keyword:
      if (bool *flag = llvm::StringSwitch<bool *>(specifier->text)
                           .Case("const", &isConst)
                           .Case("static", &result.isStatic)
                           .Case("extern", &result.isExtern)
                           .Case("typedef", &result.isTypedef)
                           .Cases("volatile", "inline", "register", &isIgnored)
                           .Default(nullptr))
        *flag = true;
      else
        words.emplace_back(specifier->text);
    }
  }
  Location location = declaration.specifiers[0]->location;
  if (!words.empty()) {
    std::optional<CType> basic = basicType(words);
    if (!basic)
      fail(location, "there is no type '{}'", llvm::join(words, " "));
    types.push_back(*basic);
  }
  if (types.size() != 1)
    fail(location, "a declaration needs exactly one type{}",
         types.empty() ? "" : "; is a ';' missing?");
  result.type = types[0].withConst(isConst || types[0].isConst());
  return result;
}

CType Lowering::namedType(const ast::Specifier &specifier) {
  std::string_view name = specifier.text;
  const Symbol *symbol = scope_->find(name);
  if (symbol && symbol->kind == Symbol::Kind::Invalid)
    throw Failure{};
  // As in C++, a tag is a type's name too.
  if (!symbol || symbol->kind != Symbol::Kind::Type)
    symbol = scope_->find(Scope::tagKey(name));
  if (symbol)
    return symbol->type;
  if (name == "Matrix")
    fail(specifier.location, "the Matrix dialect is not supported; use arrays and loops");
  std::vector<std::string_view> known = {"int",  "float",    "double", "char",  "short",
                                         "long", "unsigned", "return", "param", "composite"};
  llvm::append_range(known, scope_->namesOf(Symbol::Kind::Type));
  fail(specifier.location, "the type '{}' is not declared{}", name,
       program_.suggestFor(name, known));
}

CType Lowering::structType(const ast::Specifier &specifier, std::string_view alias) {
  std::string key = Scope::tagKey(specifier.text);
  Symbol *tag = specifier.hasBody ? scope_->findHere(key) : scope_->find(key);
  if (tag && (!tag->record || (specifier.hasBody && tag->type.isComplete()))) {
    reportRedefinition(diags_, specifier.text, specifier.location, tag->location);
    throw Failure{};
  }
  Record &record =
      tag ? *tag->record
          : program_.addRecord(std::string(specifier.text.empty() ? alias : specifier.text));
  if (!tag && !specifier.text.empty())
    scope_->put(key, {.kind = Symbol::Kind::Type,
                      .location = specifier.location,
                      .type = CType::of(record),
                      .record = &record});
  if (specifier.hasBody)
    defineRecord(record, specifier);
  return CType::of(record);
}

void Lowering::defineRecord(Record &record, const ast::Specifier &specifier) {
  std::vector<Type::Field> layout;
  llvm::StringMap<Location> seen;
  record.fields.clear();
  record.allFields = 0;
  auto addField = [&](std::string_view name, const CType &type, Location location) {
    if (name.empty())
      fail(location, "a field needs a name, as in 'stream<int x>'");
    requireObject(type, name, location);
    if (auto [first, isNew] = seen.try_emplace(name, location); !isNew) {
      reportRedefinition(diags_, name, location, first->second);
      throw Failure{};
    }
    layout.push_back({std::string(name), type.layout()});
    record.fields.push_back(type);
    record.depth = std::max(record.depth, type.depth() + 1);
    if ((record.allFields += 1 + fieldsIn(type)) > limits::fields)
      fail(location, "with the structs in it, this type has more than {} fields", limits::fields);
  };
  for (const ast::Declaration *field : specifier.fields) {
    CType base = specified(*field).type;
    for (const ast::Declarator *declarator : field->declarators) {
      CType type = derived(base, declarator->derivations);
      if (!type.isStream() || specifier.kind != ast::Specifier::Kind::Stream) {
        addField(declarator->name, type, declarator->location);
        continue;
      }
      const Record &nested = *type.inner().record();
      for (size_t i = 0; i < nested.fields.size(); ++i)
        addField(nested.layout.fields()[i].name, nested.fields[i], declarator->location);
    }
  }
  if (layout.empty()) // As in C++, an empty struct fills one byte.
    addField("empty", Scalar::I8, specifier.location);
  record.layout = Type::structOf(record.name, std::move(layout));
}

CType Lowering::enumType(const ast::Specifier &specifier) {
  if (!specifier.text.empty() && specifier.hasBody)
    add(specifier.text, {Symbol::Kind::Type, specifier.location, Scalar::I32},
        Scope::tagKey(specifier.text));
  else if (!specifier.hasBody && !scope_->find(Scope::tagKey(specifier.text)))
    fail(specifier.location, "'enum {}' is not declared", specifier.text);
  uint64_t next = 0;
  for (const ast::Declarator *enumerator : specifier.enumerators) {
    if (enumerator->initializer)
      next = constant(*enumerator->initializer, "an enumerator");
    add(enumerator->name, {.kind = Symbol::Kind::Enumerator,
                           .location = enumerator->location,
                           .known = Value::ofInteger(Scalar::I32, static_cast<int64_t>(next++))});
  }
  return Scalar::I32;
}

CType Lowering::derived(CType type, std::span<const ast::Derivation> derivations) {
  for (const ast::Derivation &step : llvm::reverse(derivations)) {
    if (type.isStream())
      fail(step.location, "there are no arrays of streams, or pointers to them; use a splitjoin");
    if (step.kind == Derived::Function)
      fail(step.location, "pointers to functions are not supported");
    if (type.depth() > limits::nesting)
      fail(step.location, "this type nests more than {} deep", limits::nesting);
    if (step.kind != Derived::Array) {
      type = CType::pointerTo(type).withConst(step.kind == Derived::ConstPointer);
      continue;
    }
    if (!type.isComplete())
      fail(step.location, "an array cannot hold '{}', which has no size", toString(type));
    int64_t length = step.length ? constant(*step.length, "an array's size") : -1;
    if (step.length && length < 0)
      fail(step.length->location, "an array's size cannot be negative, and this is {}", length);
    type = CType::arrayOf(type, length);
  }
  return type;
}

CType Lowering::typeOf(const ast::Declaration &declaration) {
  return derived(specified(declaration).type, declaration.declarators[0]->derivations);
}

void Lowering::requireObject(const CType &type, std::string_view name, Location location) {
  if (type.isStream())
    fail(location, "'{}' cannot be a stream here; declare streams in a composite's body", name);
  if (!type.isComplete())
    fail(location, "'{}' has the type '{}', which has no size", name, toString(type));
  if (type.layout().size() > limits::objectBytes)
    fail(location, "'{}' is larger than the limit of {} MiB", name, limits::objectBytes >> 20);
  if (type.depth() > limits::nesting)
    fail(location, "this type nests more than {} deep", limits::nesting);
}

CType Lowering::parameterType(const ast::Declaration &parameter) {
  // An array is passed as a pointer, so its first size can be anything, even another parameter.
  std::span<const ast::Derivation> derivations = parameter.declarators[0]->derivations;
  if (!derivations.empty() && derivations[0].kind == Derived::Array)
    return CType::pointerTo(derived(specified(parameter).type, derivations.subspan(1)));
  CType type = typeOf(parameter);
  return type.isArray() ? CType::pointerTo(type.inner()) : type;
}

Callee Lowering::signatureOf(const ast::Declaration &declaration,
                             const ast::Declarator &declarator) {
  Callee callee;
  callee.result =
      derived(specified(declaration).type, std::span(declarator.derivations).subspan(1));
  if (callee.result.isArray())
    fail(declarator.location, "a function cannot return an array; put it in a struct");
  if (!callee.result.isVoid())
    requireObject(callee.result, declarator.name, declarator.location);
  Function function{std::string(declarator.name), declarator.location, callee.result.layout()};
  const ast::Declarations &parameters = declarator.derivations[0].parameters;
  for (const ast::Declaration *parameter : parameters) {
    const ast::Declarator &named = *parameter->declarators[0];
    CType type = parameterType(*parameter);
    if (type.isVoid() && named.name.empty() && parameters.size() == 1)
      break;
    requireObject(type, named.name, named.location);
    callee.parameters.push_back(type);
    function.parameters.push_back(std::make_shared<Variable>(Variable{
        std::string(named.name), type.layout(), Variable::Storage::Local, named.location}));
  }
  callee.function = std::make_shared<Function>(std::move(function));
  return callee;
}

} // namespace costream
