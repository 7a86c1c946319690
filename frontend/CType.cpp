#include "frontend/CType.h"

#include <fmt/core.h>

namespace costream {

CType CType::boolean() {
  CType type(Scalar::U8);
  type.isBoolean_ = true;
  return type;
}

CType CType::pointerTo(CType pointee) {
  CType type;
  type.layout_ = Type::pointer();
  type.inner_ = std::make_shared<CType>(std::move(pointee));
  return type;
}

CType CType::arrayOf(CType element, int64_t length) {
  CType type;
  type.layout_ = Type::arrayOf(element.layout(), std::max<int64_t>(length, 0));
  type.inner_ = std::make_shared<CType>(std::move(element));
  type.isUnsized_ = length < 0;
  return type;
}

CType CType::of(const Record &record) {
  CType type;
  type.record_ = &record;
  return type;
}

CType CType::streamOf(CType token) {
  CType type;
  type.inner_ = std::make_shared<CType>(std::move(token));
  return type;
}

const Type &CType::layout() const { return record_ ? record_->layout : layout_; }

CType CType::withConst(bool isConst) const {
  CType type = *this;
  if (!isArray())
    type.isConst_ = isConst;
  else if (isConst != this->isConst())
    type.inner_ = std::make_shared<CType>(inner().withConst(isConst));
  return type;
}

int CType::depth() const {
  if (isPointer() && inner().record_)
    return 1; // The struct may hold this very pointer.
  if (record_)
    return record_->depth;
  return inner_ ? inner().depth() + 1 : 1;
}

std::string toString(const CType &type) {
  if (type.isStream())
    return "stream" + toString(type.inner());
  if (type.isPointer())
    return toString(type.inner()) + (type.inner().isPointer() ? "*" : " *");
  if (type.isArray()) {
    std::string extents;
    const CType *inner = &type;
    for (; inner->isArray(); inner = &inner->inner())
      extents += inner->isUnsized() ? "[]" : fmt::format("[{}]", inner->layout().length());
    return toString(*inner) + extents;
  }
  std::string qualifier = type.isConst() ? "const " : "";
  if (type.record() && !type.record()->name.empty())
    return qualifier + "struct " + type.record()->name;
  return qualifier + (type.isBoolean() ? "bool" : toString(type.layout()));
}

} // namespace costream
