#include "runtime/Workers.h"

#include "runtime/Threads.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace costream::runtime {
namespace {

constexpr int ThreadsToFillLink = 12;

/// Waking the threads can take longer than their work, above all in a virtual machine. So they stay
/// awake for long enough to meet the next batch.
constexpr std::chrono::microseconds Vigil{300};

void awaitChange(const std::atomic<int> &count, int old) {
  const auto end = std::chrono::steady_clock::now() + Vigil;
  while (count == old && std::chrono::steady_clock::now() < end)
    std::this_thread::yield();
  count.wait(old);
}

} // namespace

Workers::Workers() : mostThreads_(std::min(availableCores(), ThreadsToFillLink)) {}

Workers::~Workers() {
  untaken_ = -1;
  untaken_.notify_all();
}

void Workers::share(int64_t size, int64_t grain, const Job &job) {
  share(size, grain, [&](int64_t begin, int64_t end, int /*thread*/) { job(begin, end); });
}

void Workers::share(int64_t size, int64_t grain, const NumberedJob &job) {
  if (size <= grain)
    return job(0, size, 0);
  const int64_t wanted = std::min<int64_t>((size + grain / 2) / grain, mostThreads_);
  while (std::ssize(threads_) + 1 < wanted)
    threads_.emplace_back([this, thread = int(threads_.size()) + 1] { serve(thread); });

  job_ = &job;
  size_ = size;
  grain_ = grain;
  pieces_ = int((size + grain - 1) / grain);
  unfinished_ = pieces_;
  untaken_ = pieces_;
  untaken_.notify_all();
  takePieces(0);
  for (int left = unfinished_; left > 0; left = unfinished_)
    awaitChange(unfinished_, left);
  if (hasFailed_.exchange(false))
    std::rethrow_exception(std::exchange(error_, nullptr));
}

void Workers::serve(int thread) {
  auto loop = [&] {
    for (; untaken_ >= 0; awaitChange(untaken_, 0))
      takePieces(thread);
  };
  if (!runsOperators_)
    return loop();
  try {
    OperatorStack().run(loop);
  } catch (const std::bad_alloc &) {
    return; // With no room for its stack, it leaves the pieces to the others.
  }
}

void Workers::takePieces(int thread) {
  for (int left = untaken_; left > 0; left = untaken_) {
    if (!untaken_.compare_exchange_weak(left, left - 1))
      continue;
    const int64_t begin = (pieces_ - left) * grain_;
    try {
      (*job_)(begin, std::min(begin + grain_, size_), thread);
    } catch (...) {
      if (!hasFailed_.exchange(true))
        error_ = std::current_exception();
    }
    if (--unfinished_ == 0)
      unfinished_.notify_one();
  }
}

} // namespace costream::runtime
