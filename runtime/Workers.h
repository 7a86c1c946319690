// Shares out copying and converting, of which one thread does a fraction of a GPU link's speed.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace costream::runtime {

/// The threads start when there is first enough to share, and stay: starting them for each batch
/// would take as long as the batch.
class Workers {
public:
  using Job = std::function<void(int64_t begin, int64_t end)>;

  Workers() = default;
  ~Workers();

  /// Calls `job` on pieces of [0, size) that start at multiples of `grain`, on this thread and
  /// others. Waits for them all, and throws what one threw.
  void share(int64_t size, int64_t grain, const Job &job);

private:
  void serve();
  void takePieces(std::unique_lock<std::mutex> &lock);

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable finished_;
  const Job *job_ = nullptr;
  int64_t size_ = 0;
  int64_t grain_ = 0;
  int64_t next_ = 0;
  int busy_ = 0;
  bool closing_ = false;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;
};

} // namespace costream::runtime
