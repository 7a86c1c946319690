#include "transform/loops/Jam.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

bool initialises(const Stmt &first, const Stmt &second) {
  const auto *declare = std::get_if<Declare>(&first.node);
  const auto *assign = std::get_if<Assign>(&second.node);
  return declare && assign && assign->target->variable == declare->variable;
}

class Jammer {
public:
  Jammer(const Block &body, llvm::ArrayRef<VariableRef> blocked,
         const std::vector<std::vector<ExprRef>> &copies)
      : differing_(declaredIn(body)) {
    differing_.remove_if([](const VariableRef &variable) { return countOf(*variable) > 0; });
    for (const std::vector<ExprRef> &values : copies) {
      Copy &copy = copies_.emplace_back();
      for (const VariableRef &variable : differing_)
        copy.locals[variable.get()] = std::make_shared<const Variable>(*variable);
      for (auto [index, value] : llvm::zip(blocked, values))
        copy.indices[index] = value;
    }
    differing_.insert(blocked.begin(), blocked.end());
  }

  Block run(const Block &code) const {
    Block out;
    for (size_t at = 0; at < code.size(); ++at) {
      const Stmt &stmt = code[at];
      const auto *branch = std::get_if<If>(&stmt.node);
      const auto *assign = std::get_if<Assign>(&stmt.node);
      if (const VariableRef index = indexOf(stmt))
        out.push_back(makeLoop(index, run(bodyOf(stmt))));
      else if (branch && !mentionsAny(branch->condition, differing_))
        out.push_back(
            {If{branch->condition, run(branch->then), run(branch->otherwise)}, stmt.location});
      else if (at + 1 < code.size() && initialises(stmt, code[at + 1]))
        replicate({stmt, code[++at]}, out);
      else if (assign && assign->value->type.kind() != Type::Kind::Array &&
               !differing_.contains(rootOf(*assign->target)))
        storeLast(stmt, out);
      else
        replicate({stmt}, out);
    }
    return out;
  }

private:
  struct Copy {
    Substitution locals;
    std::unordered_map<VariableRef, ExprRef> indices;

    Stmt of(const Stmt &stmt) const {
      return rewrite(substitute({stmt}, locals), [&](const ExprRef &expr) {
        const auto index = indices.find(expr->variable);
        return index == indices.end() ? expr : index->second;
      })[0];
    }
  };

  void replicate(const Block &code, Block &out) const {
    for (const Copy &copy : copies_)
      for (const Stmt &stmt : code)
        out.push_back(copy.of(stmt));
  }

  /// The driver cannot know that one copy's store leaves the loads of the next alone.
  void storeLast(const Stmt &store, Block &out) const {
    Block stores;
    for (const Copy &copy : copies_) {
      ExprRef &value = std::get<Assign>(stores.emplace_back(copy.of(store)).node).value;
      if (!value->operands.empty())
        value = define(out, makeLocal("value", value->type), value);
    }
    llvm::append_range(out, stores);
  }

  Variables differing_;
  std::vector<Copy> copies_;
};

} // namespace

Block jam(const Block &body, llvm::ArrayRef<VariableRef> blocked,
          const std::vector<std::vector<ExprRef>> &copies) {
  return Jammer(body, blocked, copies).run(body);
}

} // namespace costream::loops
