// Runs steps over a series of batches, each as soon as the steps that it depends on allow.
//
// No barrier separates the stages. So a slow stage holds up only its neighbours, and a live input
// that pauses does not keep earlier batches from reaching the output.
#pragma once

#include "runtime/Threads.h"

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <queue>
#include <string>

namespace costream::runtime {

class Trace;

class Pipeline {
public:
  using LaneId = int32_t;
  using StepId = int32_t;

  explicit Pipeline(Trace *trace) : trace_(trace) {}

  /// A lane is a thread. Of its steps that are ready, it runs the one with the oldest batch.
  LaneId addLane(std::string name, bool runsOperators = false);
  /// `work` gets the batches in order. The step appears in a trace unless `name` is empty.
  StepId addStep(LaneId lane, std::string name, std::function<void(int64_t batch)> work);
  /// From now on the step's work only starts a batch, and any thread ends it with `finish`.
  void leaveOpen(StepId step) { steps_[step].isOpen = true; }
  void finish(StepId step);
  /// `step` starts batch b only once `other` has finished batch b - `lag`.
  void require(StepId step, StepId other, int64_t lag = 0);
  LaneId laneOf(StepId step) const { return steps_[step].lane; }
  StepId stepCount() const { return static_cast<StepId>(steps_.size()); }

  /// Gives control back when every step has done every batch, or throws what a step threw. Another
  /// run goes on with the next batch.
  void run();
  /// Like `run`, with no hand-overs: this thread serves all lanes, the earliest added first.
  void runHere();
  /// Called while it works on `batch` by a step that all others require.
  void endAfter(int64_t batch);
  /// Has the effect of a step that throws. Any thread may call it.
  void fail(std::exception_ptr error);
  /// Whether a step has thrown, so that one that waits for input should give up.
  bool aborted() const { return aborted_; }

private:
  struct Requirement {
    StepId step;
    int64_t lag;
  };

  struct Step {
    LaneId lane;
    std::string name;
    std::function<void(int64_t)> work;
    std::vector<Requirement> requirements;
    std::vector<StepId> dependents;
    int64_t done = 0;  ///< Batches.
    size_t met = 0;    ///< How many requirements are known to hold for its next batch.
    bool busy = false; ///< Ready or running.
    bool isOpen = false;
  };

  struct Lane {
    using Job = std::pair<int64_t, StepId>;

    std::string name;
    bool runsOperators = false;
    OperatorStack stack;
    int track = 0; ///< In the trace.
    int64_t unfinishedSteps = 0;
    std::priority_queue<Job, std::vector<Job>, std::greater<>> ready;
    std::condition_variable wake;
  };

  void begin();
  void serve(Lane &lane);
  void runNextStep(Lane &lane, std::unique_lock<std::mutex> &lock);
  void complete(StepId id);
  void offer(StepId id);
  void abort(std::exception_ptr error);

  Trace *trace_;
  std::deque<Lane> lanes_;
  std::vector<Step> steps_;
  std::mutex mutex_;
  int64_t batchCount_ = INT64_MAX;
  std::atomic<bool> aborted_ = false;
  std::exception_ptr error_;
};

} // namespace costream::runtime
