#include "frontend/Operators.h"

#include "frontend/Limits.h"
#include "frontend/Lowering.h"
#include "frontend/RemovePointers.h"
#include "ir/Walk.h"

namespace costream {

using Storage = Variable::Storage;

/// One attempt at one operator.
class Operators::Builder {
public:
  Builder(Program &program, Family &family, const std::vector<Connection> &connections,
          Scope &composite)
      : program_(program), diags_(program.diags), family_(family), connections_(connections),
        captures_(&composite,
                  [this](std::string_view key, Symbol &outer) { return capture(key, outer); }),
        lowering_(program, state_, Lowering::Site::Operator) {}

  LoweredOperator build(const ast::Operator &source, const ast::Expr &label) {
    op_->name = label.text;
    op_->location = label.location;
    lowering_.beginOperator(*op_);
    lowering_.declareState(source.state);
    std::vector<Rate> rates = readWindows(source.windows);
    if (source.init)
      llvm::append_range(op_->init, lowering_.body(*source.init));
    for (size_t i = 0; i < connections_.size(); ++i)
      declareWindow(connections_[i], rates[i]);
    if (source.work)
      llvm::append_range(op_->work, lowering_.body(*source.work));
    else
      diags_.error(label.location, "the operator '{}' has no 'work'", label.text);
    op_->init.insert(op_->init.begin(), copies_.begin(), copies_.end());
    dropUnusedEmptyWindows();
    return {op_, rates};
  }

  /// Whether this attempt has shown one of its own guesses to be wrong.
  bool isStale() {
    size_t copied = family_.copied.size();
    for (const Scope *scope : {&captures_, &windows_})
      for (const auto &entry : scope->symbols())
        if (entry.second.mayChange && entry.second.origin != Symbol::Origin::Own)
          family_.copied.insert(scope == &windows_ ? Scope::streamKey(entry.first())
                                                   : entry.first().str());
    return lowering_.isStale() || family_.copied.size() != copied;
  }

  /// Needs the functions that the operator calls to be lowered.
  void finish() {
    op_->init = removePointers(std::move(op_->init));
    op_->work = removePointers(std::move(op_->work));
  }

private:
  Symbol *capture(std::string_view key, Symbol &outer) {
    if (outer.kind == Symbol::Kind::Stream || program_.isAtFileScope(key, outer))
      return &outer;
    family_.captured.emplace(key);
    if (outer.kind != Symbol::Kind::Variable)
      return &outer;
    if (outer.type.layout().containsPointer())
      fail(diags_, outer.location, "an operator cannot use '{}', a pointer of its composite", key);
    Variable variable = *outer.variable;
    std::span<std::byte> bytes = program_.evaluator.bytesOf(outer.variable);
    variable.contents.assign(bytes.begin(), bytes.end());
    Symbol symbol{Symbol::Kind::Variable, outer.location, outer.type,
                  program_.constant(std::move(variable)), Symbol::Origin::Captured};
    if (family_.copied.contains(std::string(key)))
      symbol.variable = op_->state.emplace_back(copyOf(symbol.variable, Storage::State, copies_));
    return &captures_.put(key, std::move(symbol));
  }

  /// A new variable, which `code` fills from `original`.
  static VariableRef copyOf(const VariableRef &original, Storage storage, Block &code) {
    Location location = original->location;
    auto copy =
        std::make_shared<Variable>(Variable{original->name, original->type, storage, location});
    if (storage == Storage::Local)
      code.push_back({Declare{copy}, location});
    code.push_back(
        {Assign{makeVariable(copy, location), makeVariable(original, location)}, location});
    return copy;
  }

  std::vector<Rate> readWindows(const std::vector<ast::Window> &windows) {
    std::vector<Rate> rates(connections_.size());
    std::vector<std::string_view> names;
    for (const Connection &connection : connections_)
      names.push_back(connection.name->text);
    for (const ast::Window &window : windows) {
      const ast::Expr &name = *window.stream;
      size_t at = llvm::find(names, name.text) - names.begin();
      auto [first, isNew] = windowLocations_.emplace(name.text, name.location);
      if (at == names.size())
        diags_.error(name.location, "'{}' is not a stream of this operator{}", name.text,
                     suggest(name.text, names));
      else if (!isNew)
        diags_.error(name.location, "'{}' already has a window", name.text)
            .note(first->second, "it is here");
      else
        attempt([&] { rates[at] = readRate(*window.shape, connections_[at]); });
    }
    return rates;
  }

  Rate readRate(const ast::Expr &shape, const Connection &connection) {
    if (shape.text == "uncertainty")
      fail(diags_, shape.location,
           "the dynamic window 'uncertainty' is not supported; every rate is a constant");
    if (shape.text != "sliding" && shape.text != "tumbling")
      fail(diags_, shape.location, "a window is 'sliding' or 'tumbling', not '{}'{}", shape.text,
           suggest(shape.text, {"sliding", "tumbling"}));
    size_t count = shape.operands.size() - 1;
    if (count > 2 || count < (shape.text == "sliding" ? 2 : 1))
      fail(diags_, shape.location, "write 'sliding(peek, pop)' or 'tumbling(count)'");
    Rate rate{lowering_.constant(shape[1], "a rate"), lowering_.constant(shape[count], "a rate")};
    if (std::min(rate.peek, rate.pop) < 0)
      fail(diags_, shape.location, "a rate cannot be negative, and this is {}",
           std::min(rate.peek, rate.pop));
    if (!connection.isInput)
      rate.peek = rate.pop;
    else if (shape.text == "tumbling" && rate.peek != rate.pop)
      fail(diags_, shape.location, "a tumbling window has one size; write 'sliding({}, {})'",
           rate.peek, rate.pop);
    if (rate.peek < rate.pop)
      fail(diags_, shape.location, "this window pops {} but sees only {}; write 'sliding({}, {})'",
           countOf(rate.pop, "token"), rate.peek, rate.pop, rate.pop);
    if (rate.pop == 0 && rate.peek > 0)
      fail(diags_, shape.location, "a window that sees tokens must pop at least one");
    int64_t tokenSize = std::max<int64_t>((*connection.stream->token)->layout().size(), 1);
    if (rate.peek > limits::objectBytes / tokenSize)
      fail(diags_, shape.location, "a window of {} tokens is larger than the limit of {} MiB",
           rate.peek, limits::objectBytes >> 20);
    return rate;
  }

  void declareWindow(const Connection &connection, Rate rate) {
    std::string_view name = connection.name->text;
    auto written = windowLocations_.find(name);
    Location location =
        written == windowLocations_.end() ? connection.name->location : written->second;
    CType type = CType::arrayOf(**connection.stream->token, rate.peek);
    Storage storage = connection.isInput ? Storage::Input : Storage::Output;
    VariableRef variable = std::make_shared<Variable>(Variable{
        std::string(name), type.layout(), rate.pop == 0 ? Storage::Local : storage, location});
    if (rate.pop == 0) {
      op_->work.push_back({Declare{variable}, location});
    } else {
      (connection.isInput ? op_->inputs : op_->outputs).push_back(variable);
      if (family_.copied.contains(Scope::streamKey(name)))
        variable = copyOf(variable, Storage::Local, op_->work);
    }
    windows_.put(name, {Symbol::Kind::Variable, location, type, variable,
                        connection.isInput ? Symbol::Origin::Window : Symbol::Origin::Own});
  }

  /// A window of no tokens is an empty local array, so that any index into it faults.
  void dropUnusedEmptyWindows() {
    std::set<const Variable *> used;
    forEachExpr(op_->work, [&](const ExprRef &expr) {
      if (expr->variable && expr->type.size() == 0)
        used.insert(expr->variable.get());
    });
    std::erase_if(op_->work, [&](const Stmt &stmt) {
      const auto *declare = std::get_if<Declare>(&stmt.node);
      return declare && declare->variable->type.size() == 0 &&
             !used.contains(declare->variable.get());
    });
  }

  Program &program_;
  Diagnostics &diags_;
  Family &family_;
  const std::vector<Connection> &connections_;
  std::shared_ptr<Operator> op_ = std::make_shared<Operator>();
  Block copies_; ///< Fills the state that stands for captured variables.
  std::map<std::string_view, Location> windowLocations_;
  Scope captures_;
  Scope windows_{&captures_};
  Scope state_{&windows_};
  Lowering lowering_;
};

std::pair<std::string, std::vector<Type>>
Operators::identify(const Family &family, const std::vector<Connection> &connections,
                    Scope &composite) {
  std::string bytes;
  std::vector<Type> types;
  for (const Connection &connection : connections)
    types.push_back((*connection.stream->token)->layout());
  for (const std::string &key : family.captured) {
    const Symbol *symbol = composite.find(key);
    types.push_back(symbol ? symbol->type.layout() : Type());
    if (symbol && symbol->kind == Symbol::Kind::Enumerator)
      bytes += toString(*symbol->known) + " ";
    if (symbol && symbol->variable) {
      std::span<std::byte> value = program_.evaluator.bytesOf(symbol->variable);
      bytes.append(reinterpret_cast<const char *>(value.data()), value.size());
    }
  }
  return {std::move(bytes), std::move(types)};
}

const LoweredOperator &Operators::lower(const ast::Operator &source, const ast::Expr &label,
                                        const std::vector<Connection> &connections,
                                        Scope &composite) {
  Family &family = families_[&source];
  auto [bytes, types] = identify(family, connections, composite);
  program_.charge(static_cast<int64_t>(bytes.size() / 8), label.location);
  for (auto [at, end] = family.variants.equal_range(bytes); at != end; ++at)
    if (at->second.types == types)
      return at->second.lowered;

  int64_t errors = program_.diags.errorCount();
  while (true) {
    Builder builder(program_, family, connections, composite);
    LoweredOperator lowered = builder.build(source, label);
    program_.lowerFunctions();
    if (program_.diags.errorCount() != errors)
      throw Failure{};
    if (builder.isStale())
      continue;
    if (errors == 0)
      builder.finish();
    std::tie(bytes, types) = identify(family, connections, composite);
    return family.variants.emplace(std::move(bytes), Variant{std::move(types), std::move(lowered)})
        ->second.lowered;
  }
}

} // namespace costream
