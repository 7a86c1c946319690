#include "transform/Recurrence.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <map>
#include <numeric>

namespace costream {
namespace {

/// What a recurrence needs of earlier blocks is a halo, which has to fit in a tile.
constexpr size_t maxWarmUpValues = 1200;
/// A larger multiple of one addition would swamp another's initial value.
constexpr double maxShare = 1e4;

/// A `LinearForm` by term and shift.
using Weights = std::map<std::pair<TermId, int32_t>, double>;

Matrix identity(size_t size) {
  Matrix result(size, std::vector<double>(size));
  for (size_t index = 0; index < size; ++index)
    result[index][index] = 1;
  return result;
}

Matrix product(const Matrix &a, const Matrix &b) {
  Matrix result(a.size(), std::vector<double>(a.size()));
  for (size_t row = 0; row < a.size(); ++row)
    for (size_t inner = 0; inner < a.size(); ++inner)
      for (size_t column = 0; column < a.size(); ++column)
        result[row][column] += a[row][inner] * b[inner][column];
  return result;
}

/// The powers of `step`, from the identity, until the rest together fall below `tolerance`.
std::optional<std::vector<Matrix>> decayingPowers(const Matrix &step, double tolerance) {
  auto isNegligible = [&](const std::vector<double> &row) {
    return llvm::all_of(row, [&](double entry) {
      return std::abs(entry) * static_cast<double>(row.size()) < tolerance;
    });
  };
  std::vector<Matrix> powers;
  for (Matrix power = identity(step.size()); !llvm::all_of(power, isNegligible);
       power = product(power, step)) {
    if (powers.size() * step.size() > maxWarmUpValues)
      return std::nullopt;
    powers.push_back(power);
  }
  return powers;
}

bool magnifies(const Matrix &matrix) {
  auto isLarge = [](double entry) { return std::abs(entry) > 2; };
  return llvm::any_of(matrix, [&](const auto &row) { return llvm::any_of(row, isLarge); });
}

/// The multiple of `part` that is closest to `whole`. It is zero unless `whole` has every value of
/// `part`, so that a NaN reaches nothing new.
double shareOf(const Weights &part, const Weights &whole) {
  double along = 0;
  double square = 0;
  for (auto [value, weight] : part) {
    auto found = whole.find(value);
    if (found == whole.end())
      return 0;
    along += weight * found->second;
    square += weight * weight;
  }
  return std::abs(along) < maxShare * square ? along / square : 0;
}

/// The states of a direct form are nearly equal, and the powers of its step magnify their small
/// differences, along with the rounding of each addition. So Gram-Schmidt makes the additions
/// orthogonal, in `warmUp`. Gives the matrix that restores them.
Matrix orthogonalise(const Recurrence &recurrence, WarmUp &warmUp) {
  const size_t size = recurrence.initial.size();
  std::vector<Weights> rows(size);
  std::vector<double> initial;
  for (size_t row = 0; row < size; ++row) {
    for (auto [value, weight] : recurrence.additions[row])
      rows[row][{value.term, value.shift}] += weight;
    initial.push_back(recurrence.initial[row].asReal());
  }
  std::vector<size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  llvm::stable_sort(order, [&](size_t a, size_t b) { return rows[a].size() < rows[b].size(); });

  Matrix mixture = identity(size);
  for (size_t done = 0; done < size; ++done)
    for (size_t row : llvm::drop_begin(order, done + 1)) {
      const size_t basis = order[done];
      const double share = shareOf(rows[basis], rows[row]);
      if (share == 0 || recurrence.initial[basis].type != recurrence.initial[row].type)
        continue;
      for (auto [value, weight] : rows[basis])
        rows[row][value] -= share * weight;
      initial[row] -= share * initial[basis];
      mixture[row][basis] = share;
    }

  for (size_t row = 0; row < size; ++row) {
    LinearForm &addition = warmUp.additions.emplace_back();
    for (auto [value, weight] : rows[row])
      addition.push_back({{value.first, value.second}, weight});
    sortByTime(addition);
    warmUp.initial.push_back(Value::ofReal(recurrence.initial[row].type, initial[row]));
  }
  return mixture;
}

} // namespace

// s is the sum over k of A^k times the z of k + 1 blocks ago.
std::optional<WarmUp> findWarmUp(const Recurrence &recurrence) {
  auto isDouble = [](Value value) { return value.type == Scalar::F64; };
  std::optional<std::vector<Matrix>> powers = decayingPowers(
      recurrence.step, llvm::any_of(recurrence.initial, isDouble) ? 0x1p-54 : 0x1p-25);
  if (!powers)
    return std::nullopt;
  if (llvm::none_of(*powers, magnifies))
    return WarmUp{recurrence.additions, recurrence.initial, std::move(*powers)};
  WarmUp warmUp;
  const Matrix mixture = orthogonalise(recurrence, warmUp);
  for (const Matrix &power : *powers)
    warmUp.weights.push_back(product(power, mixture));
  return warmUp;
}

} // namespace costream
