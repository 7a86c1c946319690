#include "runtime/model/HostProbe.h"

#include "runtime/Threads.h"
#include "runtime/model/Stopwatch.h"

#include <array>
#include <cmath>
#include <condition_variable>
#include <memory>
#include <thread>
#include <vector>

namespace costream::runtime {
namespace {

/// Keeps the compiler from folding what is done to `value`.
void keep(uint64_t &value) { asm volatile("" : "+r"(value)); }

constexpr int AdditionsPerRound = 16;

/// Each waits for the one before, so each takes one cycle.
void addInTurn(int64_t rounds) {
  uint64_t sum = 0;
  uint64_t step = 3;
  keep(step);
  for (int64_t round = 0; round < rounds; ++round)
#pragma GCC unroll AdditionsPerRound
    for (int addition = 0; addition < AdditionsPerRound; ++addition)
      keep(sum += step);
}

/// On a busy machine, only a brief trial has the core to itself from start to end.
double measureClock() {
  constexpr int Trials = 100;
  constexpr int64_t Rounds = 20'000;
  double best = HUGE_VAL;
  for (int trial = 0; trial < Trials; ++trial)
    best = std::min(best, secondsTaken([] { addInTurn(Rounds); }));
  return AdditionsPerRound * Rounds / best;
}

/// These keep a core's vector units full, so a second thread on it gains nothing.
void multiplyAtOnce(int64_t rounds) {
  using Vector = float __attribute__((vector_size(16)));
  constexpr int Chains = 12;
  const volatile float one = 1;
  const Vector factor = Vector{} + one;
  std::array<Vector, Chains> products;
  for (Vector &product : products)
    product = Vector{} + one;
  for (int64_t round = 0; round < rounds; ++round)
#pragma GCC unroll Chains
    for (Vector &product : products)
      product *= factor;
  for (const Vector &product : products) {
    auto result = uint64_t(product[0] + product[1] + product[2] + product[3]);
    keep(result);
  }
}

void onThreads(int count, const std::function<void(int thread)> &work) {
  std::vector<std::jthread> threads;
  for (int thread = 1; thread < count; ++thread)
    threads.emplace_back(work, thread);
  work(0);
}

double measureScaling(int cores) {
  // Long enough to hide the start of the threads.
  const auto rounds = int64_t(rateOf(multiplyAtOnce, 1000) * 20e-3);
  const double alone = secondsTaken([&] { multiplyAtOnce(rounds); });
  const double together =
      1 / rateOf([&](int64_t) { onThreads(cores, [&](int) { multiplyAtOnce(rounds); }); });
  return std::min(alone / together, 1.0);
}

/// An ordinary loop, as a kernel is: `memcpy` has stores that bypass the caches.
void addOne(const uint32_t *from, uint32_t *to, int64_t count) {
  for (int64_t index = 0; index < count; ++index)
    to[index] = from[index] + 1;
}

void measureMemory(HostSpeeds &speeds) {
  const int64_t words = int64_t{std::clamp(speeds.cores, 8, 32)} << 21;
  const auto from = std::make_unique_for_overwrite<uint32_t[]>(words);
  const auto to = std::make_unique_for_overwrite<uint32_t[]>(words);
  auto inShares = [&](int threads, auto work) {
    const int64_t share = words / threads;
    onThreads(threads, [&](int thread) { work(thread * share, share); });
  };
  inShares(speeds.cores,
           [&](int64_t first, int64_t count) { std::fill_n(&from[first], count, 1); });
  auto bytesPerSecond = [&](int threads) {
    return double(2 * words * sizeof(uint32_t)) * rateOf([&](int64_t passes) {
             inShares(threads, [&](int64_t first, int64_t count) {
               for (int64_t pass = 0; pass < passes; ++pass)
                 addOne(&from[first], &to[first], count);
             });
           });
  };
  speeds.bytesOfAllCores = bytesPerSecond(speeds.cores);
  speeds.bytesOfOneCore = bytesPerSecond(1);
}

void passBackAndForth(int64_t rounds) {
  std::mutex mutex;
  std::condition_variable changed;
  int turn = 0;
  onThreads(2, [&](int thread) {
    std::unique_lock lock(mutex);
    for (int64_t round = 0; round < rounds; ++round) {
      changed.wait(lock, [&] { return turn == thread; });
      turn = 1 - thread;
      changed.notify_one();
    }
  });
}

} // namespace

HostSpeeds probeHost() {
  HostSpeeds speeds{.cores = availableCores()};
  speeds.cycles = measureClock();
  speeds.scaling = measureScaling(speeds.cores);
  speeds.handOverSeconds = 0.5 / rateOf(passBackAndForth, 16);
  measureMemory(speeds);
  return speeds;
}

} // namespace costream::runtime
