// Types as C sees them. The IR's types keep only the layout; these add what the rules of the
// language need: `const`, what a pointer points to, and structs that are not complete yet.
#pragma once

#include "ir/Type.h"

namespace costream {

struct Record;

class CType {
public:
  CType() = default; ///< `void`.
  CType(Scalar scalar) : layout_(scalar) {}
  static CType boolean();
  static CType pointerTo(CType pointee);
  /// A negative length means that none is written.
  static CType arrayOf(CType element, int64_t length);
  /// `record` must outlive the type.
  static CType of(const Record &record);
  static CType streamOf(CType token);

  const Type &layout() const;
  bool isVoid() const { return !inner_ && !record_ && layout_.kind() == Type::Kind::Void; }
  bool isNumber() const { return layout_.isScalar(); }
  bool isInteger() const { return isNumber() && !isFloat(scalar()); }
  bool isBoolean() const { return isBoolean_; }
  bool isPointer() const { return layout_.kind() == Type::Kind::Pointer; }
  bool isArray() const { return layout_.kind() == Type::Kind::Array; }
  bool isUnsized() const { return isUnsized_; }
  /// An array of `char`.
  bool isText() const { return isArray() && inner().isInteger() && inner().layout().size() == 1; }
  bool isStream() const { return inner_ && layout_.kind() == Type::Kind::Void; }
  /// Whether a variable can have this type.
  bool isComplete() const { return layout().kind() != Type::Kind::Void && !isUnsized_; }
  bool isConst() const { return isArray() ? inner().isConst() : isConst_; }
  CType withConst(bool isConst) const;

  Scalar scalar() const { return layout_.scalar(); }
  /// The element of an array, the target of a pointer or the token of a stream.
  const CType &inner() const { return *inner_; }
  const Record *record() const { return record_; }
  /// How many types are nested here.
  int depth() const;

private:
  Type layout_;
  std::shared_ptr<const CType> inner_;
  const Record *record_ = nullptr;
  bool isConst_ = false;
  bool isBoolean_ = false;
  bool isUnsized_ = false;
};

/// A struct, or the token of a stream.
struct Record {
  std::string name; ///< Empty for a token.
  Type layout;      ///< `void` until the struct is defined.
  std::vector<CType> fields;
  int depth = 1;
  int64_t allFields = 0; ///< With those of the structs in it.
};

std::string toString(const CType &type);

} // namespace costream
