// The types of variables and tokens, laid out as C on x86-64 lays them out.
#pragma once

#include "ir/Value.h"

#include <memory>
#include <span>

namespace costream {

/// An immutable type, cheap to copy. Every size is known: parameters are bound before IR exists.
class Type {
public:
  enum class Kind : uint8_t { Void, Scalar, Array, Struct, Pointer };
  struct Field;

  Type() = default; ///< `void`.
  Type(Scalar scalar) : kind_(Kind::Scalar), scalar_(scalar) {}
  static Type arrayOf(Type element, int64_t length);
  /// Assigns the fields' offsets. A token is a struct with an empty name.
  static Type structOf(std::string name, std::vector<Field> fields);
  /// A pointer does not say what it points to; each `Expr::Kind::Dereference` does. So no type
  /// contains itself.
  static Type pointer();

  Kind kind() const { return kind_; }
  bool isScalar() const { return kind_ == Kind::Scalar; }
  Scalar scalar() const { return scalar_; }
  const Type &element() const;
  int64_t length() const;
  const std::string &name() const;
  std::span<const Field> fields() const;

  int64_t size() const;
  int64_t alignment() const;
  bool containsPointer() const;

  /// Compares structure, field names included.
  bool operator==(const Type &other) const;

private:
  struct Aggregate;
  Kind kind_ = Kind::Void;
  Scalar scalar_ = Scalar::I32;
  std::shared_ptr<const Aggregate> aggregate_;
};

struct Type::Field {
  std::string name;
  Type type;
  int64_t offset = 0;
};

/// One scalar inside a larger object.
struct Leaf {
  Scalar type;
  int64_t offset;
};

/// Every scalar in `type`, in declaration order. A pointer counts as a `U64`.
std::vector<Leaf> leavesOf(const Type &type);

/// Neighbouring scalars of one type.
struct LeafRun {
  Scalar type;
  int64_t offset;
  int64_t count;
};

/// The leaves of `type`, merged where they can be.
std::vector<LeafRun> runsOf(const Type &type);

std::string toString(const Type &type);

} // namespace costream
