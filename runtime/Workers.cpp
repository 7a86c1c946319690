#include "runtime/Workers.h"

#include "runtime/Threads.h"

#include <algorithm>
#include <utility>

namespace costream::runtime {
namespace {

/// Enough to fill a GPU's link.
constexpr int MaxThreads = 12;

} // namespace

Workers::~Workers() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  offered_.notify_all();
}

void Workers::share(int64_t size, int64_t grain, const Job &job) {
  if (size <= grain)
    return job(0, size);
  const int64_t wanted = std::min<int64_t>(size / grain, std::min(availableCores(), MaxThreads));
  while (std::ssize(threads_) + 1 < wanted)
    threads_.emplace_back([this] { serve(); });

  std::unique_lock lock(mutex_);
  job_ = &job;
  size_ = size;
  grain_ = grain;
  next_ = 0;
  offered_.notify_all();
  takePieces(lock);
  finished_.wait(lock, [&] { return busy_ == 0; });
  if (error_)
    std::rethrow_exception(std::exchange(error_, nullptr));
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    takePieces(lock);
    finished_.notify_one();
    offered_.wait(lock, [&] { return closing_ || next_ < size_; });
  }
}

void Workers::takePieces(std::unique_lock<std::mutex> &lock) {
  while (next_ < size_) {
    const int64_t begin = next_;
    const int64_t end = next_ = std::min(begin + grain_, size_);
    std::exception_ptr error;
    ++busy_;
    lock.unlock();
    try {
      (*job_)(begin, end);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --busy_;
    error_ = error_ ? error_ : error;
  }
}

} // namespace costream::runtime
