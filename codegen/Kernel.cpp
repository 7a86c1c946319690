#include "codegen/Kernel.h"

#include <fmt/core.h>

#include <algorithm>

namespace costream {

int64_t TablePool::add(std::span<const std::byte> table) {
  const size_t hash =
      std::hash<std::string_view>{}({reinterpret_cast<const char *>(table.data()), table.size()});
  for (auto [entry, end] = offsetsByHash_.equal_range(hash); entry != end; ++entry) {
    const auto stored = std::span(contents_).subspan(entry->second);
    if (stored.size() >= table.size() && std::equal(table.begin(), table.end(), stored.begin()))
      return entry->second;
  }
  const auto offset = static_cast<int64_t>(contents_.size());
  contents_.insert(contents_.end(), table.begin(), table.end());
  contents_.resize((contents_.size() + 15) / 16 * 16);
  offsetsByHash_.emplace(hash, offset);
  return offset;
}

void SiteRange::include(SiteRange other) {
  if (isEmpty())
    *this = other;
  else if (!other.isEmpty())
    *this = {std::min(first, other.first), std::max(end, other.end)};
}

std::string printKernelParameters(size_t inputs, size_t outputs, bool takesNumbers,
                                  bool takesScratch) {
  std::string text =
      "(\n    global const uchar *restrict tables, global uint *fault, uint tiles, long first_tile";
  for (size_t port = 0; port < inputs; ++port)
    text += fmt::format(",\n    global const uchar *restrict in{0}, uint in{0}_at", port);
  for (size_t port = 0; port < outputs; ++port)
    text += fmt::format(",\n    global uchar *restrict out{0}, uint out{0}_at", port);
  return text + (takesNumbers ? ", long numbers_at" : "") +
         (takesScratch ? ",\n    global uchar *restrict scratch)" : ")");
}

} // namespace costream
