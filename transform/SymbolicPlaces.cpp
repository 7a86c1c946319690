#include "transform/SymbolicPlaces.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace costream {
namespace {

constexpr int64_t maxVariableBytes = 4 << 20;
/// An index that depends on data picks among registers, at a select for each.
constexpr size_t maxChoices = 32;

} // namespace

Place Place::of(const Variable &variable) {
  require(variable.type.size() <= maxVariableBytes, "'{}' is too large to unroll", variable.name);
  return {&variable};
}

void SymbolicPlaces::index(Place &place, const Type &array, Use position) {
  int64_t stride = array.element().size();
  const std::string &name = place.variable->name;
  Interval valid{0, array.length() - 1};
  if (std::optional<Value> known = symbols_.constantOf(position)) {
    require(Interval::of(*known).within(valid), "an index is outside '{}'", name);
    place.offset += known->asInteger() * stride;
    return;
  }
  Interval range = symbols_.bounds(position, memory_.assumptions());
  require(range.within(valid), "an index into '{}' cannot be proved in range", name);
  position = symbols_.apply(Op::Convert, Scalar::I32, position);
  if (!symbols_.bounds(position).within(valid)) {
    // Only a branch keeps it in range, and both sides of a branch are computed.
    position = symbols_.apply(Op::Max, position, symbols_.integer(0));
    position = symbols_.apply(Op::Min, position, symbols_.integer(array.length() - 1));
  }
  Use bytes = symbols_.apply(Op::Multiply, position, symbols_.integer(stride));
  place.displacement =
      symbols_.apply(Op::Add, place.displacement.value_or(symbols_.integer(0)), bytes);
  if (place.variable->storage == Variable::Storage::Constant)
    return;
  require((range.high - range.low + 1) * place.choices.size() <= maxChoices,
          "an index that varies picks among too many elements of '{}'", name);
  llvm::SmallVector<int64_t, 1> choices;
  for (int64_t outer : place.choices)
    for (Interval::Bound element = range.low; element <= range.high; ++element)
      choices.push_back(outer + static_cast<int64_t>(element) * stride);
  place.choices = choices;
}

Use SymbolicPlaces::picks(const Place &place, int64_t choice) {
  Use displacement = place.displacement.value_or(symbols_.integer(0));
  return symbols_.apply(Op::Equal, displacement, symbols_.integer(choice));
}

Use SymbolicPlaces::readTable(const Place &place, Leaf leaf) {
  const Bytes &contents = place.variable->contents;
  int64_t offset = place.offset + leaf.offset;
  if (!place.displacement)
    return symbols_.constant(Value::load(leaf.type, &contents[offset]));
  auto [start, isNew] = tableStarts_.try_emplace(place.variable, tables.size());
  if (isNew) {
    llvm::append_range(tables, contents);
    tables.resize(llvm::alignTo(tables.size(), sizeof(double)));
  }
  Use first = symbols_.integer(start->second + offset);
  return symbols_.lookup(leaf.type, symbols_.apply(Op::Add, *place.displacement, first));
}

Use SymbolicPlaces::readScalar(const Variable &variable, int64_t offset, Scalar type) {
  if (variable.storage == Variable::Storage::Input) {
    auto window = llvm::find_if(op_.inputs, [&](auto &input) { return input.get() == &variable; });
    auto port = static_cast<int32_t>(window - op_.inputs.begin());
    offset += windowStarts_[port];
    auto [load, isNew] = inputLoads_.try_emplace({port, offset});
    if (isNew)
      load->second = symbols_.load(type, port, offset);
    return load->second;
  }
  if (std::optional<Use> value = memory_.read(memory_.locate(variable) + offset, type))
    return *value;
  readUnwritten.insert(&variable);
  return symbols_.load(type, 0, 0);
}

Use SymbolicPlaces::read(const Place &place, Leaf leaf) {
  if (place.variable->storage == Variable::Storage::Constant)
    return readTable(place, leaf);
  auto at = [&](int64_t choice) {
    return readScalar(*place.variable, place.offset + leaf.offset + choice, leaf.type);
  };
  Use value = at(place.choices.front());
  for (int64_t choice : llvm::drop_begin(place.choices)) {
    Use picked = picks(place, choice);
    value = symbols_.select(picked, at(choice), value);
  }
  return value;
}

Scalars SymbolicPlaces::read(const Place &place, const Type &type) {
  require(!type.containsPointer(), "it uses a pointer");
  constexpr int64_t mostScalars = 1 << 22;
  require(type.size() / type.alignment() <= mostScalars, "it copies too much at once to unroll");
  Scalars values;
  for (Leaf leaf : leavesOf(type))
    values.push_back(read(place, leaf));
  return values;
}

void SymbolicPlaces::write(const Place &place, const Type &type, const Scalars &values) {
  SymbolicMemory::Cell first = memory_.locate(*place.variable) + place.offset;
  auto writeAt = [&](SymbolicMemory::Cell cell) {
    if (type.isScalar())
      return memory_.write(cell, values[0]);
    for (auto [leaf, value] : llvm::zip(leavesOf(type), values))
      memory_.write(cell + leaf.offset, value);
  };
  if (!place.displacement)
    return writeAt(first);
  for (int64_t choice : place.choices)
    memory_.branch(
        picks(place, choice), [&] { writeAt(first + choice); }, [] {});
}

} // namespace costream
