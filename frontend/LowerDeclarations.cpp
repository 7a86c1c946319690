// Declarations and initialisers. This is where a variable that nothing changes becomes a constant.
#include "frontend/Limits.h"
#include "frontend/Literals.h"
#include "frontend/Lowering.h"

namespace costream {

using Storage = Variable::Storage;

/// The parts of a variable that the compiler knows, and code for the others.
struct Lowering::Initializer {
  struct Computed {
    int64_t offset;
    Block effects;
    ExprRef value;
  };

  Bytes known; ///< Stops after the last part that is given.
  std::vector<Computed> computed;

  std::byte *at(int64_t offset, int64_t size) {
    known.resize(std::max<size_t>(known.size(), offset + size));
    return known.data() + offset;
  }
};

namespace {

/// The part of `whole` that starts at `offset` and has the type `type`.
ExprRef partAt(ExprRef whole, int64_t offset, const Type &type) {
  while (offset != 0 || !(whole->type == type)) {
    if (whole->type.kind() == Type::Kind::Array) {
      int64_t stride = whole->type.element().size();
      whole = makeElement(whole, makeInt(offset / stride), whole->location);
      offset %= stride;
      continue;
    }
    std::span<const Type::Field> fields = whole->type.fields();
    int field = static_cast<int>(fields.size()) - 1;
    while (fields[field].offset > offset)
      --field;
    offset -= fields[field].offset;
    whole = makeMember(whole, field, whole->location);
  }
  return whole;
}

bool isNullPointer(const Expr &expr) {
  return expr.kind == Expr::Kind::PointerCast && expr.operands[0]->kind == Expr::Kind::Literal &&
         expr.operands[0]->value.isZero();
}

/// Whether `expr` is a place or an address that is the same all through a run.
bool isFixed(const ExprRef &expr) {
  if (expr->variable)
    return expr->variable->storage >= Storage::Constant;
  if (expr->kind == Expr::Kind::Element || expr->kind == Expr::Kind::Advance)
    return isFixed(expr->operands[0]) && expr->operands[1]->kind == Expr::Kind::Literal &&
           (expr->kind == Expr::Kind::Element || !expr->operands[0]->isPlace());
  return (expr->kind == Expr::Kind::AddressOf || expr->kind == Expr::Kind::Member) &&
         isFixed(expr->operands[0]);
}

} // namespace

Symbol &Lowering::add(std::string_view name, Symbol symbol, std::string_view key) {
  key = key.empty() ? name : key;
  if (const Symbol *old = scope_->findHere(key);
      old && (old->kind != Symbol::Kind::Invalid || old->declarator)) {
    bool repeatsType = old->kind == Symbol::Kind::Type && symbol.kind == Symbol::Kind::Type &&
                       key == name && old->type.layout() == symbol.type.layout();
    bool definesExtern = old->variable && old->variable->storage == Storage::Extern;
    if (!repeatsType && !definesExtern) {
      reportRedefinition(diags_, name, symbol.location, old->location);
      throw Failure{};
    }
  }
  return scope_->put(key, std::move(symbol));
}

void Lowering::declare(const ast::Declaration &declaration) {
  std::optional<Specified> base;
  attempt([&] { base = specified(declaration); });
  bool isStream = llvm::any_of(declaration.specifiers, [](const ast::Specifier *specifier) {
    return specifier->kind == ast::Specifier::Kind::Stream;
  });
  for (const ast::Declarator *declarator : declaration.declarators) {
    auto step = [&] { declareOne(declaration, *base, *declarator); };
    if (base && attempt([&] { runsAtOnce() && loops_ == 0 ? perform(step) : step(); }))
      continue;
    std::string key = isStream ? Scope::streamKey(declarator->name) : std::string(declarator->name);
    Symbol *symbol = scope_->findHere(key);
    if (!symbol || (symbol->location == declarator->location && runsAtOnce()))
      scope_->put(key, {.location = declarator->location, .declarator = declarator});
  }
}

void Lowering::declareOne(const ast::Declaration &declaration, const Specified &base,
                          const ast::Declarator &declarator) {
  if (declarator.isFunction() && !base.isTypedef)
    return program_.declareFunction(site_ == Site::File ? *scope_ : program_.fileScope, declaration,
                                    declarator);
  CType type = derived(base.type, declarator.derivations);
  if (declarator.initializer && (base.isTypedef || type.isStream()))
    fail(declarator.location, "only a variable can have an initialiser");
  if (base.isTypedef) {
    add(declarator.name, {Symbol::Kind::Type, declarator.location, type});
  } else if (type.isStream()) {
    declareStream(declarator, type);
  } else if (base.isExtern && site_ != Site::File) {
    const Symbol *global = program_.fileScope.find(declarator.name);
    if (!global || global != scope_->find(declarator.name))
      fail(declarator.location, "declare the extern variable '{}' at file scope", declarator.name);
  } else if (!base.isExtern || !scope_->findHere(declarator.name)) {
    declareVariable(declarator, type, base);
  }
}

void Lowering::declareStream(const ast::Declarator &declarator, const CType &type) {
  if (site_ == Site::File)
    diags_.warning(declarator.location,
                   "a stream belongs in a composite's body, not at file scope");
  else if (site_ != Site::Composite)
    requireObject(type, declarator.name, declarator.location);
  add(declarator.name, {Symbol::Kind::Stream, declarator.location, type},
      Scope::streamKey(declarator.name));
}

void Lowering::declareVariable(const ast::Declarator &declarator, const CType &declared,
                               const Specified &base) {
  CType type = declared;
  Initializer initializer;
  bool isSizedByList = type.isUnsized() && declarator.initializer;
  if (isSizedByList)
    readInitializer(initializer, type, 0, *declarator.initializer);
  if (type.isUnsized())
    fail(declarator.location, "the array '{}' needs a size", declarator.name);
  requireObject(type, declarator.name, declarator.location);
  if (runsAtOnce()) // For the pages that it is about to touch.
    program_.charge(type.layout().size() / 8, declarator.location);
  Variable variable{std::string(declarator.name), type.layout(),
                    declaresState_ ? Storage::State : Storage::Local, declarator.location};
  // The name is visible in its own initialiser, as in `T *p = malloc(sizeof *p)`.
  Symbol &symbol = add(declarator.name, {Symbol::Kind::Variable, declarator.location, type,
                                         std::make_shared<Variable>(variable)});
  if (declarator.initializer && !isSizedByList)
    readInitializer(initializer, type, 0, *declarator.initializer);

  if (site_ == Site::File || (base.isStatic && !runsAtOnce() && !declaresState_))
    defineStatic(symbol, std::move(initializer), base.isExtern);
  else
    defineLocal(symbol, std::move(initializer), declarator.initializer != nullptr);
}

void Lowering::defineStatic(Symbol &symbol, Initializer initializer, bool isExtern) {
  Variable variable = *symbol.variable;
  // An address is not among the bytes that a compiler can know, so code stores it.
  Initializer addresses;
  for (Initializer::Computed &part : std::exchange(initializer.computed, {})) {
    bool isAddress = part.value->type.containsPointer();
    if (isAddress && (!part.effects.empty() || part.value->isPlace() || !isFixed(part.value)))
      fail(part.value->location,
           "a pointer in '{}' must start as null, a string or the address of a global; set it in "
           "an 'init'",
           variable.name);
    if (!isAddress && site_ != Site::File)
      fail(part.value->location, "the initialiser of the static '{}' must be a constant",
           variable.name);
    (isAddress ? addresses : initializer).computed.push_back(std::move(part));
  }
  if (initializer.computed.empty()) {
    variable.contents = std::move(initializer.known);
  } else {
    program_.run(collect([&] { initialize(symbol.variable, std::move(initializer)); }));
    std::span<std::byte> bytes = program_.evaluator.bytesOf(symbol.variable);
    variable.contents.assign(bytes.begin(), bytes.end());
    program_.evaluator.forget(*symbol.variable);
  }
  variable.contents.resize(variable.type.size());

  if (!isExtern && addresses.computed.empty() && !program_.changes.contains(symbol.location.id)) {
    symbol.variable = program_.constant(std::move(variable));
  } else if (site_ == Site::Operator) {
    variable.storage = Storage::State;
    Bytes contents = std::exchange(variable.contents, {});
    symbol.variable = op_->state.emplace_back(std::make_shared<Variable>(std::move(variable)));
    Block code = collect([&] {
      initialize(symbol.variable, {std::move(contents), std::move(addresses.computed)});
    });
    op_->init.insert(op_->init.begin(), code.begin(), code.end());
  } else {
    variable.storage = isExtern ? Storage::Extern : Storage::Global;
    symbol.variable = program_.addGlobal(std::move(variable));
    program_.setAddresses(symbol.variable,
                          collect([&] { initialize(symbol.variable, std::move(addresses)); }));
  }
}

void Lowering::defineLocal(Symbol &symbol, Initializer initializer, bool isGiven) {
  if (isGiven && initializer.computed.empty() && !runsAtOnce()) {
    if (!program_.changes.contains(symbol.location.id)) {
      Variable variable = *symbol.variable;
      variable.contents = std::move(initializer.known);
      variable.contents.resize(variable.type.size());
      symbol.variable = program_.constant(std::move(variable));
      return;
    }
    if (symbol.type.isNumber() && !initializer.known.empty()) {
      symbol.known = Value::load(symbol.type.scalar(), initializer.known.data());
      symbol.knownIn = epoch_;
    }
  }
  if (declaresState_)
    op_->state.push_back(symbol.variable);
  else
    emit(Declare{symbol.variable}, symbol.location);
  initialize(symbol.variable, std::move(initializer));
}

/// Needs `variable` to hold zero.
void Lowering::initialize(const VariableRef &variable, Initializer initializer) {
  Location location = variable->location;
  ExprRef whole = makeVariable(variable, location);
  Bytes &known = initializer.known;
  if (variable->type.isScalar() && !known.empty()) {
    emit(Assign{whole, makeLiteral(Value::load(variable->type.scalar(), known.data()), location)},
         location);
  } else if (llvm::any_of(known, [](std::byte byte) { return byte != std::byte{0}; })) {
    known.resize(variable->type.size());
    VariableRef table = program_.constant(
        {variable->name + "_first", variable->type, Storage::Constant, location, std::move(known)});
    emit(Assign{whole, makeVariable(table, location)}, location);
  }
  for (Initializer::Computed &part : initializer.computed) {
    emit(std::move(part.effects));
    emit(Assign{partAt(whole, part.offset, part.value->type), part.value}, location);
  }
}

/// Gives `type` its length, if it has none.
void Lowering::readInitializer(Initializer &result, CType &type, int64_t offset,
                               const ast::Expr &expr) {
  if (offset > limits::objectBytes)
    fail(expr.location, "this array is larger than the limit of {} MiB", limits::objectBytes >> 20);
  if (expr.kind == ast::Expr::Kind::List) {
    std::span<const ast::Expr *const> items = expr.operands;
    bool isAggregate = type.isArray() || type.record();
    if (!items.empty() && (!isAggregate || (type.isText() && initializesWhole(type, *items[0])))) {
      readInitializer(result, type, offset, *items[0]);
      items = items.subspan(1);
    } else if (isAggregate) {
      readList(result, type, offset, items);
    }
    if (!items.empty())
      fail(items[0]->location, "too many values for '{}'", toString(type));
    return;
  }

  if (type.isArray()) {
    if (!initializesWhole(type, expr))
      fail(expr.location, "an array's initialiser is a list in braces");
    std::string text = readString(expr, diags_);
    auto length = static_cast<int64_t>(text.size());
    if (type.isUnsized())
      type = CType::arrayOf(type.inner(), length + 1);
    if (length > type.layout().length())
      fail(expr.location, "this string is too long for '{}'", toString(type));
    std::copy_n(reinterpret_cast<const std::byte *>(text.data()), length,
                result.at(offset, length));
    return;
  }

  ExprRef value;
  Block effects = collect([&] { value = convert(lower(expr), type).expr; });
  std::optional<Value> known;
  if (effects.empty() && value->kind == Expr::Kind::Literal)
    known = value->value;
  else if (!effects.empty() && type.isNumber() && !runsAtOnce())
    known = program_.fold(effects, value);
  if (known)
    known->store(result.at(offset, type.layout().size()));
  else if (!effects.empty() || !isNullPointer(*value))
    result.computed.push_back({offset, std::move(effects), value});
}

/// Takes from `items` as many as fill `type`. A part with no braces of its own takes several.
void Lowering::readList(Initializer &result, CType &type, int64_t offset,
                        std::span<const ast::Expr *const> &items) {
  const Record *record = type.record();
  int64_t count = record ? static_cast<int64_t>(record->fields.size()) : type.layout().length();
  int64_t done = 0;
  for (; !items.empty() && (done < count || type.isUnsized()); ++done) {
    CType part = record ? record->fields[done] : type.inner();
    int64_t at =
        offset + (record ? record->layout.fields()[done].offset : done * part.layout().size());
    if (part.layout().size() == 0)
      fail(items[0]->location, "too many values for '{}'", toString(part));
    if (items[0]->kind == ast::Expr::Kind::List || initializesWhole(part, *items[0])) {
      readInitializer(result, part, at, *items[0]);
      items = items.subspan(1);
    } else {
      readList(result, part, at, items);
    }
  }
  if (type.isUnsized())
    type = CType::arrayOf(type.inner(), done);
}

/// Whether `item` is a value for all of `type`, and not just for its first scalar.
bool Lowering::initializesWhole(const CType &type, const ast::Expr &item) {
  if (type.isArray())
    return type.isText() && item.kind == ast::Expr::Kind::String;
  if (!type.record())
    return true;
  CType given;
  collect([&] { given = lower(item).type; });
  return given.layout() == type.layout();
}

} // namespace costream
