#include "frontend/Inline.h"

#include "frontend/Limits.h"
#include "frontend/Lowering.h"
#include "ir/Walk.h"

namespace costream {
namespace {

constexpr int64_t mostStatements = 50'000;

struct CannotInline {};

VariableRef freshCopy(const VariableRef &variable) { return std::make_shared<Variable>(*variable); }

/// Makes each `Return` store to `result`, set `done`, and break out of every loop.
Block breakOnReturn(Block code, const ExprRef &result, const ExprRef &done) {
  Block out;
  for (Stmt &stmt : code) {
    Location location = stmt.location;
    if (const auto *exit = std::get_if<Return>(&stmt.node)) {
      if (result)
        out.push_back({Assign{result, exit->value}, location});
      out.push_back({Assign{done, makeInt(1)}, location});
      out.push_back({Break{}, location});
      break;
    }
    const auto *loop = std::get_if<Loop>(&stmt.node);
    bool leavesLoop = loop && findReturn(loop->body);
    editBlocks(stmt, [&](Block &inner) { inner = breakOnReturn(std::move(inner), result, done); });
    out.push_back(std::move(stmt));
    if (leavesLoop)
      out.push_back({If{done, {{Break{}, location}}, {}}, location});
  }
  return out;
}

/// A function's body as plain statements that store its value to `result`, which is not null if
/// there is a value.
Block withoutReturns(Block body, const ExprRef &result, Location location) {
  if (const auto *last = body.empty() ? nullptr : std::get_if<Return>(&body.back().node)) {
    if (result)
      body.back().node = Assign{result, ExprRef(last->value)};
    else
      body.pop_back();
  }
  if (!findReturn(body))
    return body;
  auto done =
      std::make_shared<Variable>(Variable{"done", Scalar::I32, Variable::Storage::Local, location});
  body.push_back({Break{}, location});
  Loop once{makeInt(1), breakOnReturn(std::move(body), result, makeVariable(done, location)), {}};
  return {{Declare{done}, location}, {std::move(once), location}};
}

class Inliner {
public:
  explicit Inliner(llvm::function_ref<bool(const Function &)> chosen) : chosen_(chosen) {}

  Block expand(Block code) {
    Block out;
    for (Stmt &stmt : code) {
      if (--budget_ < 0)
        throw CannotInline{};
      editBlocks(stmt, [&](Block &inner) { inner = expand(std::move(inner)); });
      if (const auto *call = std::get_if<Call>(&stmt.node); call && chosen_(*call->callee))
        expand(*call, stmt.location, out);
      else
        out.push_back(std::move(stmt));
    }
    return out;
  }

private:
  void expand(const Call &call, Location location, Block &out) {
    const Function &function = *call.callee;
    if (!function.body || llvm::is_contained(active_, &function) ||
        active_.size() == limits::nesting)
      throw CannotInline{};

    Substitution fresh;
    for (auto [parameter, argument] : llvm::zip(function.parameters, call.arguments)) {
      VariableRef copy = fresh[parameter.get()] = freshCopy(parameter);
      out.push_back({Declare{copy}, location});
      out.push_back({Assign{makeVariable(copy, location), argument}, location});
    }
    forEachStmt(*function.body, [&](const Stmt &stmt) {
      if (const auto *declare = std::get_if<Declare>(&stmt.node))
        fresh[declare->variable.get()] = freshCopy(declare->variable);
    });

    ExprRef result = call.result;
    if (!result && function.result.kind() != Type::Kind::Void) { // Computing it may still fault.
      auto unused = std::make_shared<Variable>(
          Variable{"unused", function.result, Variable::Storage::Local, location});
      out.push_back({Declare{unused}, location});
      result = makeVariable(unused, location);
    }
    active_.push_back(&function);
    llvm::append_range(out,
                       expand(withoutReturns(substitute(*function.body, fresh), result, location)));
    active_.pop_back();
  }

  llvm::function_ref<bool(const Function &)> chosen_;
  std::vector<const Function *> active_;
  int64_t budget_ = mostStatements;
};

} // namespace

std::optional<Block> inlineCalls(const Block &code,
                                 llvm::function_ref<bool(const Function &)> chosen) {
  try {
    return Inliner(chosen).expand(code);
  } catch (const CannotInline &) {
    return std::nullopt;
  }
}

} // namespace costream
