#include "frontend/RemovePointers.h"

#include "frontend/Inline.h"
#include "frontend/Lowering.h"
#include "ir/Walk.h"

#include <numeric>

namespace costream {
namespace {

using Kind = Expr::Kind;

struct PointerStays {};

/// The address `index * stride` bytes into the place `base`.
struct View {
  ExprRef base;
  int64_t stride;
  ExprRef index; ///< Any integer.
};

bool mentionsPointer(const Block &code) {
  bool found = false;
  forEachExpr(code, [&](const ExprRef &expr) { found |= expr->type.containsPointer(); });
  return found;
}

bool reachesPointer(const Block &code) {
  return mentionsPointer(code) ||
         llvm::any_of(reachOf({&code}).functions, [](const Function *function) {
           return function->body && mentionsPointer(*function->body);
         });
}

bool usesPointers(const Function &function) {
  return llvm::any_of(
             function.parameters,
             [](const VariableRef &variable) { return variable->type.containsPointer(); }) ||
         (function.body && reachesPointer(*function.body));
}

/// How many statements store to each variable, in whole or in part.
std::unordered_map<const Variable *, int> countStores(const Block &code) {
  std::unordered_map<const Variable *, int> stores;
  forEachStmt(code, [&](const Stmt &stmt) {
    if (ExprRef target = targetOf(stmt))
      ++stores[rootOf(*target).get()];
  });
  return stores;
}

bool isZero(const ExprRef &expr) { return expr->kind == Kind::Literal && expr->value.isZero(); }

bool isApplied(const ExprRef &expr, Op op) { return expr->kind == Kind::Apply && expr->op == op; }

ExprRef widen(const ExprRef &index) {
  return index->type.scalar() == Scalar::I64 ? index : makeApply(Op::Convert, Scalar::I64, {index});
}

ExprRef applyTo(const ExprRef &index, Op op, int64_t number) {
  if (number == 1 && op != Op::Remainder)
    return index;
  return makeApply(op, Scalar::I64,
                   {widen(index), makeLiteral(Value::ofInteger(Scalar::I64, number))});
}

/// The same address, counted in units of `stride` bytes.
View refine(View view, int64_t stride) {
  if (stride <= 0 || view.stride % stride != 0)
    throw PointerStays{};
  return {view.base, stride, applyTo(view.index, Op::Multiply, view.stride / stride)};
}

/// Moves `view` by `count * step` bytes.
View move(View view, ExprRef count, int64_t step) {
  view = refine(view, std::gcd(view.stride, step));
  count = applyTo(count, Op::Multiply, step / view.stride);
  if (isZero(view.index))
    view.index = count;
  else if (!isZero(count))
    view.index = makeApply(Op::Add, Scalar::I64, {widen(view.index), widen(count)});
  return view;
}

View moveByBytes(const View &view, const ExprRef &bytes) {
  if (bytes->kind == Kind::Literal)
    return move(view, makeInt(1), bytes->value.asInteger());
  if (!isApplied(bytes, Op::Multiply) || bytes->operands[1]->kind != Kind::Literal)
    throw PointerStays{};
  ExprRef count = bytes->operands[0];
  if (isApplied(count, Op::Convert) && !isFloat(count->operands[0]->type.scalar()))
    count = count->operands[0];
  return move(view, count, bytes->operands[1]->value.asInteger());
}

bool wrapsOneField(const Type &type) {
  return type.kind() == Type::Kind::Struct && type.fields().size() == 1;
}

/// Programs walk from one row of a table into the next, and from `&In[0].x` along a window. So the
/// base is the largest object around `place` that is made of nothing but its like.
View viewOfPlace(const ExprRef &place) {
  const Type &unit = place->type.kind() == Type::Kind::Array ? place->type.element() : place->type;
  View view{place, unit.size(), makeInt(0)};
  while (true) {
    ExprRef part = view.base;
    if (part->kind == Kind::Element)
      view = move(view, part->operands[1], part->type.size());
    else if (part->kind != Kind::Member || !wrapsOneField(part->operands[0]->type))
      return view;
    view.base = part->operands[0];
  }
}

/// The place of type `type` that `view` points to.
ExprRef placeAt(const View &view, const Type &type, Location location) {
  ExprRef index = refine(view, type.size()).index;
  ExprRef place = view.base;
  while (!(place->type == type)) {
    if (wrapsOneField(place->type)) {
      place = makeMember(place, 0, location);
      continue;
    }
    if (place->type.kind() != Type::Kind::Array || place->type.element().size() < type.size())
      throw PointerStays{};
    int64_t count = place->type.element().size() / type.size();
    place = makeElement(place, applyTo(index, Op::Divide, count), location);
    index = count == 1 ? makeInt(0) : applyTo(index, Op::Remainder, count);
  }
  if (!isZero(index))
    throw PointerStays{};
  return place;
}

bool shareBase(const View &a, const View &b) {
  return a.base == b.base || (a.base->variable && a.base->variable == b.base->variable);
}

/// The pointer that `expr` takes the bits of to compare or subtract them, or null.
ExprRef pointerInside(const ExprRef &expr) {
  if (!isApplied(expr, Op::Convert) || expr->type.scalar() != Scalar::I64 ||
      expr->operands[0]->kind != Kind::PointerCast)
    return nullptr;
  return expr->operands[0]->operands[0];
}

class Resolver {
public:
  explicit Resolver(const Block &code) : stores_(countStores(code)) {}

  Block run(Block code) {
    return rewrite(bindPointers(std::move(code)),
                   [&](const ExprRef &expr) { return replaceUse(expr); });
  }

private:
  /// A pointer must be set in the block that declares it, before any use. Then it is never null.
  Block bindPointers(Block code) {
    Block out;
    std::unordered_set<const Variable *> unset;
    for (Stmt &stmt : code) {
      const auto *declare = std::get_if<Declare>(&stmt.node);
      const auto *assign = std::get_if<Assign>(&stmt.node);
      if (declare && declare->variable->type.kind() == Type::Kind::Pointer) {
        unset.insert(declare->variable.get());
      } else if (assign && assign->target->type.kind() == Type::Kind::Pointer) {
        requireSet(assign->value);
        View view =
            viewOf(rewrite(assign->value, [&](const ExprRef &expr) { return replaceUse(expr); }));
        if (unset.erase(assign->target->variable.get()))
          bind(*assign->target->variable, view, out);
        else
          out.push_back({moveTo(viewOf(assign->target), view), stmt.location});
      } else {
        forEachOperand(stmt, [&](const ExprRef &operand) { requireSet(operand); });
        editBlocks(stmt, [&](Block &inner) { inner = bindPointers(std::move(inner)); });
        out.push_back(std::move(stmt));
      }
    }
    return out;
  }

  void requireSet(const ExprRef &whole) const {
    forEachExpr(whole, [&](const ExprRef &expr) {
      if (expr->variable && expr->type.containsPointer())
        viewOf(expr);
    });
  }

  void bind(const Variable &pointer, View view, Block &out) {
    auto save = [&](const ExprRef &index) {
      auto copy = std::make_shared<Variable>(
          Variable{pointer.name, index->type, Variable::Storage::Local, pointer.location});
      out.push_back({Declare{copy}, pointer.location});
      out.push_back({Assign{makeVariable(copy), index}, pointer.location});
      return makeVariable(copy, pointer.location);
    };
    view.base = rewrite(view.base, [&](const ExprRef &part) {
      if (part->kind != Kind::Element || part->operands[1]->kind == Kind::Literal ||
          pinned_.contains(part->operands[1]))
        return part;
      return makeElement(part->operands[0], *pinned_.insert(save(part->operands[1])).first,
                         part->location);
    });
    if (stores_[&pointer] > 1)
      view.index = save(widen(view.index));
    else if (view.index->kind != Kind::Literal)
      view.index = save(view.index);
    views_.emplace(&pointer, std::move(view));
  }

  static Assign moveTo(const View &pointer, const View &address) {
    if (!shareBase(pointer, address))
      throw PointerStays{};
    return {pointer.index, widen(refine(address, pointer.stride).index)};
  }

  View viewOf(const ExprRef &pointer) const {
    if (pointer->kind == Kind::AddressOf)
      return viewOfPlace(pointer->operands[0]);
    if (pointer->kind == Kind::Advance)
      return moveByBytes(viewOf(pointer->operands[0]), pointer->operands[1]);
    auto found = views_.find(pointer->variable.get());
    if (found == views_.end())
      throw PointerStays{};
    return found->second;
  }

  ExprRef replaceUse(const ExprRef &expr) const {
    if (expr->kind == Kind::Dereference)
      return placeAt(viewOf(expr->operands[0]), expr->type, expr->location);
    if (expr->kind != Kind::Apply || (!isComparison(expr->op) && expr->op != Op::Subtract) ||
        !llvm::all_of(expr->operands, pointerInside))
      return expr;
    View left = viewOf(pointerInside(expr->operands[0]));
    View right = viewOf(pointerInside(expr->operands[1]));
    if (!shareBase(left, right))
      throw PointerStays{};
    return makeApply(expr->op, expr->type.scalar(),
                     {widen(refine(left, 1).index), widen(refine(right, 1).index)}, expr->location);
  }

  std::unordered_map<const Variable *, int> stores_;
  std::unordered_map<const Variable *, View> views_;
  std::unordered_set<ExprRef> pinned_; ///< The saved indices inside their bases.
};

/// Drops each local that only ever holds a literal, a constant or an input. Parameters leave such
/// copies, and so does a pointer through which a table or a window might have been changed.
class CopyForwarder {
public:
  explicit CopyForwarder(const Block &code) : stores_(countStores(code)) {}

  Block run(Block code) {
    dropCopies(code);
    return rewrite(code, [&](const ExprRef &expr) { return forward(expr); });
  }

private:
  void dropCopies(Block &code) {
    Block out;
    for (Stmt &stmt : code) {
      editBlocks(stmt, [&](Block &inner) { dropCopies(inner); });
      const auto *declare = out.empty() ? nullptr : std::get_if<Declare>(&out.back().node);
      const auto *assign = std::get_if<Assign>(&stmt.node);
      if (declare && assign && assign->target->variable == declare->variable &&
          remember(*declare->variable, assign->value))
        out.pop_back();
      else
        out.push_back(std::move(stmt));
    }
    code = std::move(out);
  }

  bool remember(const Variable &copy, const ExprRef &given) {
    ExprRef value = rewrite(given, [&](const ExprRef &expr) { return forward(expr); });
    bool isFixed = value->kind == Kind::Literal ||
                   (value->variable && (value->variable->storage == Variable::Storage::Constant ||
                                        value->variable->storage == Variable::Storage::Input));
    return isFixed && stores_[&copy] == 1 && originals_.emplace(&copy, value).second;
  }

  ExprRef forward(const ExprRef &expr) const {
    auto found = originals_.find(expr->variable.get());
    return found == originals_.end() ? expr : found->second;
  }

  std::unordered_map<const Variable *, int> stores_;
  std::unordered_map<const Variable *, ExprRef> originals_;
};

} // namespace

Block removePointers(Block code) {
  std::optional<Block> inlined =
      reachesPointer(code) ? inlineCalls(code, usesPointers) : std::nullopt;
  if (!inlined)
    return code;
  try {
    Block indexed = Resolver(*inlined).run(*inlined);
    return mentionsPointer(indexed) ? code : CopyForwarder(indexed).run(indexed);
  } catch (const PointerStays &) {
    return code;
  }
}

} // namespace costream
