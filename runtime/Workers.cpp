#include "runtime/Workers.h"

#include "runtime/Threads.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace costream::runtime {
namespace {

/// Enough to fill a GPU's link.
constexpr int MaxThreads = 12;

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

Workers::~Workers() {
  untaken_ = -1;
  untaken_.notify_all();
}

void Workers::share(int64_t size, int64_t grain, const Job &job) {
  if (size <= grain)
    return job(0, size);
  const int64_t wanted = std::min<int64_t>(size / grain, std::min(availableCores(), MaxThreads));
  while (std::ssize(threads_) + 1 < wanted)
    threads_.emplace_back([this] { serve(); });

  job_ = &job;
  size_ = size;
  grain_ = grain;
  pieces_ = int((size + grain - 1) / grain);
  unfinished_ = pieces_;
  untaken_ = pieces_;
  untaken_.notify_all();
  takePieces();
  for (int left = unfinished_; left > 0; left = unfinished_)
    awaitChange(unfinished_, left);
  if (hasFailed_.exchange(false))
    std::rethrow_exception(std::exchange(error_, nullptr));
}

void Workers::serve() {
  for (; untaken_ >= 0; awaitChange(untaken_, 0))
    takePieces();
}

void Workers::takePieces() {
  for (int left = untaken_; left > 0; left = untaken_) {
    if (!untaken_.compare_exchange_weak(left, left - 1))
      continue;
    const int64_t begin = (pieces_ - left) * grain_;
    try {
      (*job_)(begin, std::min(begin + grain_, size_));
    } catch (...) {
      if (!hasFailed_.exchange(true))
        error_ = std::current_exception();
    }
    if (--unfinished_ == 0)
      unfinished_.notify_one();
  }
}

} // namespace costream::runtime
