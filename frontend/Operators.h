// Lowers an operator for the values and the streams of one instance.
#pragma once

#include "frontend/Program.h"
#include "frontend/Wiring.h"

#include <set>

namespace costream {

/// A stream as an operator's heading names it.
struct Connection {
  const ast::Expr *name = nullptr;
  Stream *stream = nullptr;
  bool isInput = false;
};

struct LoweredOperator {
  std::shared_ptr<const Operator> op;
  std::vector<Rate> rates; ///< One for each connection.
};

class Operators {
public:
  explicit Operators(Program &program) : program_(program) {}

  /// Instances that see equal values and types get the same result, and all but the first cost
  /// almost nothing. Needs every stream to have a type. Throws `Failure` after errors.
  const LoweredOperator &lower(const ast::Operator &source, const ast::Expr &label,
                               const std::vector<Connection> &connections, Scope &composite);

private:
  class Builder;

  struct Variant {
    std::vector<Type> types;
    LoweredOperator lowered;
  };

  /// What lowering an operator has taught about all its instances.
  struct Family {
    std::set<std::string> captured; ///< Keys of the composite's symbols that it uses.
    std::set<std::string> copied;   ///< Those, and inputs, that it may change.
    std::unordered_multimap<std::string, Variant> variants; ///< By the captured bytes.
  };

  std::pair<std::string, std::vector<Type>>
  identify(const Family &family, const std::vector<Connection> &connections, Scope &composite);

  Program &program_;
  std::unordered_map<const ast::Operator *, Family> families_;
};

} // namespace costream
