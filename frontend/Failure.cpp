#include "frontend/Failure.h"

#include <llvm/ADT/StringRef.h>

namespace costream {

std::string suggest(std::string_view name, const std::vector<std::string_view> &known) {
  std::string lowered = llvm::StringRef(name).lower();
  std::string_view best;
  // Any two short names are close, so those must match in all but case.
  auto bestDistance =
      static_cast<unsigned>(name.size() < 3 ? 1 : std::min<size_t>(name.size() + 5, 14) / 3);
  for (std::string_view candidate : known) {
    std::string other = llvm::StringRef(candidate).lower();
    unsigned distance = llvm::StringRef(lowered).edit_distance(other, true, bestDistance);
    // Two edits make another word of a short name, unless they only swap its letters.
    bool isFar = distance > 1 && name.size() < 6 &&
                 !std::is_permutation(lowered.begin(), lowered.end(), other.begin(), other.end());
    if (distance < bestDistance && !isFar && candidate != name) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean '{}'?", best);
}

void reportRedefinition(Diagnostics &diags, std::string_view name, Location again, Location first) {
  diags.error(again, "redefinition of '{}'", name).note(first, "it is first defined here");
}

std::string countOf(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace costream
