#include "driver/VectorChoice.h"

#include "partition/native/CoreModel.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::driver {
namespace {

#ifdef __x86_64__
constexpr Vectors widestFirst[] = {Vectors::Avx512, Vectors::Avx2, Vectors::Basic};

Vectors widestHere() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
    return Vectors::Basic;
  // Every CPU that has these also has the other parts that kernels use.
  return __builtin_cpu_supports("avx512vl") ? Vectors::Avx512 : Vectors::Avx2;
}
#else
constexpr Vectors widestFirst[] = {Vectors::Basic};

Vectors widestHere() { return Vectors::Basic; }
#endif

} // namespace

std::vector<std::string_view> vectorNames() {
  std::vector<std::string_view> names;
  for (const Vectors vectors : widestFirst)
    names.push_back(core::unitOf(vectors).name);
  return names;
}

std::vector<Vectors> chooseVectors(const std::vector<std::string> &names, bool mayMove) {
  if (names.empty() && mayMove && widestHere() == Vectors::Avx512)
    return {Vectors::Avx512, Vectors::Avx2};
  if (names.empty())
    return {widestHere()};
  std::vector<Vectors> chosen;
  for (const Vectors vectors : widestFirst)
    if (llvm::is_contained(names, core::unitOf(vectors).name))
      chosen.push_back(vectors);
  return chosen;
}

} // namespace costream::driver
