#include "transform/loops/SplitAggregates.h"

#include "transform/loops/Counted.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

using Fields = std::unordered_map<VariableRef, std::vector<VariableRef>>;

/// Whether `stmt` copies an aggregate between places that the copy itself cannot move.
bool isPlainCopy(const Stmt &stmt) {
  const auto *copy = std::get_if<Assign>(&stmt.node);
  bool isPlain = copy && !copy->target->type.isScalar();
  if (isPlain)
    forEachAccess(stmt, [&](const ExprRef &place, bool) {
      isPlain &= !place->type.isScalar() || rootOf(*place) != rootOf(*copy->target);
    });
  return isPlain;
}

/// `code` with what `change` gives in the place of each statement, at any depth.
Block expandStmts(Block code, llvm::function_ref<Block(Stmt)> change) {
  Block out;
  for (Stmt &stmt : code) {
    editBlocks(stmt, [&](Block &inner) { inner = expandStmts(std::move(inner), change); });
    llvm::move(change(std::move(stmt)), std::back_inserter(out));
  }
  return out;
}

Fields findSplittable(const Block &code) {
  Fields fields;
  for (const VariableRef &variable : declaredIn(code))
    if (variable->type.kind() == Type::Kind::Struct)
      for (const Type::Field &field : variable->type.fields())
        fields[variable].push_back(makeLocal(field.name, field.type, variable->location));
  forEachAccess(code, [&](const ExprRef &place, bool) { fields.erase(place->variable); });
  return fields;
}

} // namespace

Block splitAggregates(Block code) {
  code = expandStmts(std::move(code), [](Stmt stmt) {
    if (!isPlainCopy(stmt))
      return Block{std::move(stmt)};
    return copyByScalars(targetOf(stmt), std::get<Assign>(stmt.node).value);
  });
  for (Fields fields; !(fields = findSplittable(code)).empty();) {
    code = rewrite(code, [&](const ExprRef &expr) {
      const auto split = expr->kind == Expr::Kind::Member ? fields.find(expr->operands[0]->variable)
                                                          : fields.end();
      return split == fields.end() ? expr
                                   : makeVariable(split->second[expr->field], expr->location);
    });
    code = expandStmts(std::move(code), [&](Stmt stmt) {
      const auto *declare = std::get_if<Declare>(&stmt.node);
      if (!declare || !fields.contains(declare->variable))
        return Block{std::move(stmt)};
      Block declarations;
      for (const VariableRef &field : fields[declare->variable])
        declarations.push_back({Declare{field}, stmt.location});
      return declarations;
    });
  }
  return code;
}

} // namespace costream::loops
