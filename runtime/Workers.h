// Shares out one job at a time among threads: copying, converting, or the tiles of a kernel.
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
  /// Also gets the number of the thread that runs it. The caller's is 0.
  using NumberedJob = std::function<void(int64_t begin, int64_t end, int thread)>;

  /// As many as it takes to fill a GPU's link.
  Workers();
  /// `threads` counts the caller's. The others run on an `OperatorStack`.
  explicit Workers(int threads) : mostThreads_(threads), runsOperators_(true) {}
  ~Workers();

  /// Calls `job` on pieces of [0, size) that start at multiples of `grain`, on this thread and
  /// others. Waits for them all, and throws what one threw.
  void share(int64_t size, int64_t grain, const NumberedJob &job);
  void share(int64_t size, int64_t grain, const Job &job);

private:
  void serve(int thread);
  void takePieces(int thread);

  int mostThreads_;
  bool runsOperators_ = false;

  /// These stay as they are while a piece is unfinished.
  const NumberedJob *job_ = nullptr;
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
