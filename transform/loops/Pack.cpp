#include "transform/loops/Pack.h"

#include "transform/loops/Affine.h"

#include <llvm/ADT/STLExtras.h>

#include <list>
#include <numeric>

namespace costream::loops {
namespace {

constexpr int64_t wordBytes = 4;

/// The scalars of one wide access. Narrow ones share words, which drivers handle best.
struct Bundle {
  ExprRef array;
  ExprRef first;
  int64_t unwritten = 0; ///< The scalars still to be stored.
  bool isDeclared = false;
};

/// Accesses to scalars of one type whose addresses differ by constants.
struct Family {
  VariableRef variable;
  Scalar type;
  Affine base;
  std::map<int64_t, ExprRef> places;
  std::map<int64_t, Bundle> bundles;
};

void forEachSureLoad(const ExprRef &expr, ExprVisitor visit) {
  if (expr->isPlace()) {
    for (const Expr *part = expr.get(); !part->variable; part = part->operands[0].get())
      if (part->kind == Expr::Kind::Element)
        forEachSureLoad(part->operands[1], visit);
    return visit(expr);
  }
  for (const ExprRef &operand : expr->operands)
    if (!isApply(*expr, Op::Select) || &operand == expr->operands.data())
      forEachSureLoad(operand, visit);
}

bool isStraight(const Stmt &stmt) {
  return !std::holds_alternative<If>(stmt.node) && !std::holds_alternative<Loop>(stmt.node) &&
         !hasJump({stmt});
}

class Packer {
public:
  Packer(const Block &code, const Checks &checks,
         llvm::function_ref<int64_t(const VariableRef &)> alignmentOf)
      : checks_(checks), alignmentOf_(alignmentOf), private_(declaredIn(code)),
        written_(writtenIn(code)) {}

  Block run(const Block &code) {
    Block out;
    for (auto first = code.begin(); first != code.end();) {
      const auto end = std::find_if_not(first, code.end(), isStraight);
      packRun({first, end}, out);
      first = end;
      if (first != code.end())
        editBlocks(out.emplace_back(*first++), [&](Block &inner) { inner = run(inner); });
    }
    return out;
  }

private:
  /// Gives the family of `place` and its offset there, or null if it cannot be packed.
  std::pair<Family *, int64_t> locate(const ExprRef &place) {
    const VariableRef root = place->isPlace() ? rootOf(*place) : nullptr;
    std::optional<Affine> base =
        root && place->type.isScalar() && !private_.contains(root) && !checks_.mayFault(place)
            ? addressOf(*place)
            : std::nullopt;
    if (!base)
      return {};
    const int64_t offset = std::exchange(base->constant, 0);
    for (Family &family : families_)
      if (family.variable == root && place->type == family.type &&
          family.base.plus(*base, -1).isZero())
        return {&family, offset};
    return {&families_.emplace_back(Family{root, place->type.scalar(), *base}), offset};
  }

  void findFamilies(const Block &run) {
    families_.clear();
    Variables ordered; // Their stores must stay where they are.
    std::unordered_map<VariableRef, const Family *> stored;
    forEachAccess(run, [&](const ExprRef &place, bool isWrite) {
      const VariableRef root = rootOf(*place);
      const auto [family, offset] = isWrite ? locate(place) : std::pair<Family *, int64_t>{};
      if (!family || stored.try_emplace(root, family).first->second != family ||
          !family->places.try_emplace(offset, place).second)
        ordered.insert(root);
    });
    for (const Stmt &stmt : run)
      if (std::holds_alternative<Call>(stmt.node))
        ordered.insert(rootOf(*targetOf(stmt)));
    std::erase_if(families_,
                  [&](const Family &family) { return ordered.contains(family.variable); });
    for (const Stmt &stmt : run)
      forEachOperand(stmt, [&](const ExprRef &operand) {
        forEachSureLoad(operand, [&](const ExprRef &place) {
          if (!written_.contains(rootOf(*place)))
            if (const auto [family, offset] = locate(place); family)
              family->places.try_emplace(offset, place);
        });
      });
  }

  void findBundles(Family &family) const {
    int64_t alignment = alignmentOf_(family.variable);
    if (written_.contains(family.variable))
      alignment = std::gcd(alignment, widestPackedStore);
    for (const Affine::Term &term : family.base.terms)
      alignment = std::gcd(alignment, term.factor);
    const int64_t size = sizeOf(family.type);
    const auto offsets = llvm::to_vector(llvm::make_first_range(family.places));
    const Type word = size < wordBytes ? Scalar::U32 : family.type;
    for (const auto &[offset, width] :
         packOffsets({offsets.begin(), offsets.end()}, size, alignment))
      if (width > size)
        family.bundles[offset] = {
            makeVariable(makeLocal("packed", Type::arrayOf(word, width / word.size()))),
            family.places[offset], width / size};
  }

  /// Where a scalar lies in its bundle.
  struct Slot {
    Bundle *bundle = nullptr;
    ExprRef word;
    int64_t shift = 0;
    bool isNew = false;
  };

  /// Declares the bundle in `out` the first time.
  Slot slotOf(const ExprRef &place, Block &out) {
    const auto [family, offset] = locate(place);
    if (!family || family->bundles.upper_bound(offset) == family->bundles.begin())
      return {};
    auto &[start, bundle] = *std::prev(family->bundles.upper_bound(offset));
    const Type &array = bundle.array->type;
    if (offset - start >= array.size())
      return {};
    const bool isNew = !std::exchange(bundle.isDeclared, true);
    if (isNew)
      out.push_back({Declare{bundle.array->variable}});
    const auto [word, byte] = std::div(offset - start, array.element().size());
    return {&bundle, makeElement(bundle.array, integer(word)), 8 * byte, isNew};
  }

  ExprRef load(const ExprRef &expr, Block &out) {
    if (!expr->isPlace() || written_.contains(rootOf(*expr)))
      return expr;
    const auto [bundle, word, shift, isNew] = slotOf(expr, out);
    if (!bundle)
      return expr;
    if (isNew)
      out.push_back({Call{&packedCopy(), {bundle->first}, bundle->array}});
    return convert(shift > 0 ? binary(Op::ShiftRight, word, shift) : word, expr->type.scalar());
  }

  void store(Stmt stmt, Block &out) {
    auto *assign = std::get_if<Assign>(&stmt.node);
    const auto [bundle, word, shift, isNew] = assign ? slotOf(assign->target, out) : Slot{};
    if (bundle) {
      ExprRef value = assign->value;
      if (const int64_t size = value->type.size(); size < wordBytes) {
        const ExprRef bits =
            convert(convert(value, size == 1 ? Scalar::U8 : Scalar::U16), Scalar::U32);
        value = binary(Op::Or, word, binary(Op::ShiftLeft, bits, shift));
      }
      *assign = {word, value};
    }
    out.push_back(std::move(stmt));
    if (bundle && --bundle->unwritten == 0)
      out.push_back({Call{&packedCopy(), {bundle->array}, bundle->first}});
  }

  void packRun(const Block &run, Block &out) {
    findFamilies(run);
    for (Family &family : families_)
      findBundles(family);
    for (const Stmt &stmt : run)
      store(rewrite(Block{stmt}, [&](const ExprRef &expr) { return load(expr, out); })[0], out);
  }

  const Checks &checks_;
  llvm::function_ref<int64_t(const VariableRef &)> alignmentOf_;
  Variables private_;
  Variables written_;
  std::list<Family> families_;
};

} // namespace

std::map<int64_t, int64_t> packOffsets(llvm::ArrayRef<int64_t> offsets, int64_t size,
                                       int64_t alignment) {
  std::map<int64_t, int64_t> accesses;
  while (!offsets.empty()) {
    auto isWhole = [&](int64_t width) {
      const auto count = static_cast<size_t>(width / size);
      return offsets[0] % width == 0 && count <= offsets.size() &&
             offsets[count - 1] == offsets[0] + width - size;
    };
    int64_t width = alignment;
    while (width > size && width >= wordBytes && !isWhole(width))
      width /= 2;
    width = width > size && width >= wordBytes ? width : size;
    accesses[offsets[0]] = width;
    offsets = offsets.drop_front(width / size);
  }
  return accesses;
}

const Function &packedCopy() {
  static const Function function{.name = "packed_copy"};
  return function;
}

Block pack(const Block &code, const Checks &checks,
           llvm::function_ref<int64_t(const VariableRef &)> alignmentOf) {
  return Packer(code, checks, alignmentOf).run(code);
}

} // namespace costream::loops
