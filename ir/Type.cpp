#include "ir/Type.h"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cassert>

namespace costream {
namespace {

constexpr int64_t pointerSize = 8;

/// Sizes stick here, so that a type too large for any limit never wraps round to a small size.
constexpr uint64_t hugeSize = uint64_t{1} << 61;

int64_t saturated(uint64_t size) { return static_cast<int64_t>(std::min(size, hugeSize)); }

void collectLeaves(const Type &type, int64_t offset, std::vector<Leaf> &leaves) {
  switch (type.kind()) {
  case Type::Kind::Void: break;
  case Type::Kind::Scalar: leaves.push_back({type.scalar(), offset}); break;
  case Type::Kind::Pointer: leaves.push_back({Scalar::U64, offset}); break;
  case Type::Kind::Array:
    for (int64_t at = 0; at < type.size(); at += type.element().size())
      collectLeaves(type.element(), offset + at, leaves);
    break;
  case Type::Kind::Struct:
    for (const Type::Field &field : type.fields())
      collectLeaves(field.type, offset + field.offset, leaves);
    break;
  }
}

void appendRun(LeafRun run, std::vector<LeafRun> &runs) {
  if (!runs.empty() && runs.back().type == run.type &&
      runs.back().offset + runs.back().count * sizeOf(run.type) == run.offset)
    runs.back().count += run.count;
  else if (run.count > 0)
    runs.push_back(run);
}

/// Takes time for each run, and not for each leaf.
void collectRuns(const Type &type, int64_t offset, std::vector<LeafRun> &runs) {
  if (type.kind() == Type::Kind::Struct) {
    for (const Type::Field &field : type.fields())
      collectRuns(field.type, offset + field.offset, runs);
  } else if (type.kind() == Type::Kind::Array) {
    const std::vector<LeafRun> inner = runsOf(type.element());
    const int64_t stride = type.element().size();
    if (inner.size() == 1 && inner[0].count * sizeOf(inner[0].type) == stride)
      return appendRun({inner[0].type, offset, inner[0].count * type.length()}, runs);
    for (int64_t at = 0; at < type.size(); at += stride)
      for (const LeafRun &run : inner)
        appendRun({run.type, offset + at + run.offset, run.count}, runs);
  } else {
    for (const Leaf &leaf : leavesOf(type))
      appendRun({leaf.type, offset, 1}, runs);
  }
}

} // namespace

struct Type::Aggregate {
  Type element;
  int64_t length = 0;
  std::string name;
  std::vector<Field> fields;
  int64_t size = 0;
  int64_t alignment = 1;
  bool containsPointer = false;
};

Type Type::arrayOf(Type element, int64_t length) {
  assert(length >= 0);
  Aggregate array{.length = length,
                  .size = saturated(llvm::SaturatingMultiply<uint64_t>(element.size(), length)),
                  .alignment = element.alignment(),
                  .containsPointer = element.containsPointer()};
  array.element = std::move(element);
  Type type;
  type.kind_ = Kind::Array;
  type.aggregate_ = std::make_shared<Aggregate>(std::move(array));
  return type;
}

Type Type::structOf(std::string name, std::vector<Field> fields) {
  Aggregate record{.name = std::move(name), .fields = std::move(fields)};
  for (Field &field : record.fields) {
    field.offset = saturated(llvm::alignTo(record.size, field.type.alignment()));
    record.size = saturated(field.offset + field.type.size());
    record.alignment = std::max(record.alignment, field.type.alignment());
    record.containsPointer |= field.type.containsPointer();
  }
  record.size = saturated(llvm::alignTo(record.size, record.alignment));
  Type type;
  type.kind_ = Kind::Struct;
  type.aggregate_ = std::make_shared<Aggregate>(std::move(record));
  return type;
}

Type Type::pointer() {
  Type type(Scalar::U64);
  type.kind_ = Kind::Pointer;
  return type;
}

const Type &Type::element() const {
  assert(kind_ == Kind::Array);
  return aggregate_->element;
}

int64_t Type::length() const {
  assert(kind_ == Kind::Array);
  return aggregate_->length;
}

const std::string &Type::name() const {
  assert(kind_ == Kind::Struct);
  return aggregate_->name;
}

std::span<const Type::Field> Type::fields() const {
  assert(kind_ == Kind::Struct);
  return aggregate_->fields;
}

int64_t Type::size() const {
  switch (kind_) {
  case Kind::Void: return 0;
  case Kind::Scalar: return sizeOf(scalar_);
  case Kind::Pointer: return pointerSize;
  default: return aggregate_->size;
  }
}

int64_t Type::alignment() const {
  return aggregate_ ? aggregate_->alignment : std::max<int64_t>(size(), 1);
}

bool Type::containsPointer() const {
  return aggregate_ ? aggregate_->containsPointer : kind_ == Kind::Pointer;
}

bool Type::operator==(const Type &other) const {
  if (kind_ != other.kind_ || scalar_ != other.scalar_)
    return false;
  if (aggregate_ == other.aggregate_)
    return true;
  if (kind_ == Kind::Array)
    return length() == other.length() && element() == other.element();
  return std::equal(
      fields().begin(), fields().end(), other.fields().begin(), other.fields().end(),
      [](const Field &a, const Field &b) { return a.name == b.name && a.type == b.type; });
}

std::vector<Leaf> leavesOf(const Type &type) {
  std::vector<Leaf> leaves;
  collectLeaves(type, 0, leaves);
  return leaves;
}

std::vector<LeafRun> runsOf(const Type &type) {
  std::vector<LeafRun> runs;
  collectRuns(type, 0, runs);
  return runs;
}

std::string toString(const Type &type) {
  switch (type.kind()) {
  case Type::Kind::Void: return "void";
  case Type::Kind::Scalar: return std::string(nameOf(type.scalar()));
  case Type::Kind::Pointer: return "void *";
  case Type::Kind::Array: {
    std::string extents;
    const Type *inner = &type;
    for (; inner->kind() == Type::Kind::Array; inner = &inner->element())
      extents += fmt::format("[{}]", inner->length());
    return toString(*inner) + extents;
  }
  case Type::Kind::Struct: break;
  }
  if (!type.name().empty())
    return "struct " + type.name();
  std::string fields;
  for (const Type::Field &field : type.fields())
    fields += fmt::format("{}{} {}", fields.empty() ? "" : ", ", toString(field.type), field.name);
  return "<" + fields + ">";
}

} // namespace costream
