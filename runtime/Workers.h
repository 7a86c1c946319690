// Shares out copying and converting, of which one thread does a fraction of a GPU link's speed.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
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
  void takePieces();

  /// These stay as they are while a piece is unfinished.
  const Job *job_ = nullptr;
  int64_t size_ = 0;
  int64_t grain_ = 0;
  int pieces_ = 0;

  std::atomic<int> untaken_ = 0; ///< Pieces, or -1 when the threads are to end.
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> hasFailed_ = false;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;
};

} // namespace costream::runtime
