#include "codegen/SharedCode.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr size_t mostSpecialisations = 4;

/// The items of one shape that have the same numbers, and so the same code.
struct Variant {
  std::vector<Value> numbers;
  std::vector<size_t> items;
};

using Shape = std::vector<Variant>;

std::vector<Shape> groupByShape(size_t count,
                                llvm::function_ref<std::string(size_t, const Style &)> printShape) {
  std::vector<Shape> shapes;
  std::unordered_map<std::string, size_t> shapeOfText;
  std::map<std::pair<size_t, std::vector<uint64_t>>, size_t> variantOfBits;
  for (size_t item = 0; item < count; ++item) {
    std::vector<Value> numbers;
    std::vector<uint64_t> bits;
    auto collect = [&](Value number) {
      numbers.push_back(number);
      bits.push_back(number.bits);
      return numbers.size() - 1;
    };
    const std::string text = printShape(item, {.slotOf = collect, .isAnonymous = true});
    const size_t index = shapeOfText.try_emplace(text, shapes.size()).first->second;
    shapes.resize(shapeOfText.size());
    Shape &shape = shapes[index];
    const auto [entry, isNew] = variantOfBits.try_emplace({index, std::move(bits)}, shape.size());
    if (isNew)
      shape.push_back({std::move(numbers)});
    shape[entry->second].items.push_back(item);
  }
  return shapes;
}

/// The positions at which `variants` do not all have the same number.
std::vector<size_t> findDifferences(std::span<const Variant> variants) {
  const std::vector<Value> &first = variants.front().numbers;
  std::vector<size_t> positions;
  for (size_t at = 0; at < first.size(); ++at)
    if (llvm::any_of(variants,
                     [&](const Variant &other) { return other.numbers[at] != first[at]; }))
      positions.push_back(at);
  return positions;
}

Bytes packNumbers(const Variant &variant, const std::vector<size_t> &positions) {
  Bytes table(positions.size() * Style::slotBytes);
  for (size_t slot = 0; slot < positions.size(); ++slot)
    variant.numbers[positions[slot]].store(&table[slot * Style::slotBytes]);
  return table;
}

} // namespace

std::vector<SharedCode>
shareCode(size_t count, TablePool &tables,
          llvm::function_ref<std::string(size_t item, const Style &)> printShape,
          llvm::function_ref<void(size_t item, const Style &)> define) {
  std::vector<SharedCode> result(count);
  auto defineOnce = [&](std::span<const Variant> variants) {
    const std::vector<size_t> loaded = findDifferences(variants);
    size_t position = 0;
    size_t slot = 0;
    auto slotOf = [&](Value /*number*/) {
      const bool isLoaded = slot < loaded.size() && loaded[slot] == position;
      ++position;
      return isLoaded ? std::optional(slot++) : std::nullopt;
    };
    const size_t definer = variants.front().items.front();
    define(definer, {.slotOf = slotOf});
    for (const Variant &variant : variants) {
      SharedCode code{definer};
      if (!loaded.empty())
        code.numbers = tables.add(packNumbers(variant, loaded));
      for (const size_t item : variant.items)
        result[item] = code;
    }
  };
  for (const Shape &shape : groupByShape(count, printShape)) {
    if (shape.size() > mostSpecialisations)
      defineOnce(shape);
    else
      for (const Variant &variant : shape)
        defineOnce({&variant, 1});
  }
  return result;
}

} // namespace costream
