#include "runtime/Pipeline.h"

#include "runtime/Trace.h"

#include <algorithm>
#include <thread>

namespace costream::runtime {

Pipeline::LaneId Pipeline::addLane(std::string name, bool runsOperators) {
  Lane &lane = lanes_.emplace_back();
  lane.name = std::move(name);
  lane.runsOperators = runsOperators;
  return static_cast<LaneId>(lanes_.size() - 1);
}

Pipeline::StepId Pipeline::addStep(LaneId lane, std::string name,
                                   std::function<void(int64_t)> work) {
  steps_.push_back({lane, std::move(name), std::move(work)});
  return stepCount() - 1;
}

void Pipeline::require(StepId step, StepId other, int64_t lag) {
  if (step == other)
    return;
  steps_[step].requirements.push_back({other, lag});
  steps_[other].dependents.push_back(step);
}

void Pipeline::endAfter(int64_t batch) {
  const std::lock_guard lock(mutex_);
  batchCount_ = batch + 1;
}

void Pipeline::finish(StepId step) {
  const std::lock_guard lock(mutex_);
  complete(step);
  lanes_[steps_[step].lane].wake.notify_one(); // That may have been its last.
}

void Pipeline::fail(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  abort(std::move(error));
}

void Pipeline::begin() {
  batchCount_ = INT64_MAX;
  for (StepId step = 0; step < stepCount(); ++step) {
    ++lanes_[steps_[step].lane].unfinishedSteps;
    offer(step);
  }
}

void Pipeline::run() {
  std::unique_lock lock(mutex_);
  begin();
  std::vector<std::jthread> threads;
  try {
    for (Lane &lane : lanes_)
      if (lane.unfinishedSteps > 0)
        threads.emplace_back([this, &lane] { serve(lane); });
  } catch (...) {
    abort(std::current_exception());
  }
  lock.unlock();
  threads.clear();
  if (error_)
    std::rethrow_exception(error_);
}

void Pipeline::runHere() {
  std::unique_lock lock(mutex_);
  begin();
  auto serveAll = [&] {
    auto isReady = [](const Lane &lane) { return !lane.ready.empty(); };
    for (auto lane = lanes_.begin(); lane != lanes_.end();
         lane = std::find_if(lanes_.begin(), lanes_.end(), isReady))
      if (isReady(*lane))
        runNextStep(*lane, lock);
  };
  const auto worker = std::find_if(lanes_.begin(), lanes_.end(), [](const Lane &lane) {
    return lane.runsOperators && lane.unfinishedSteps > 0;
  });
  if (worker == lanes_.end())
    serveAll();
  else
    worker->stack.run(serveAll);
}

void Pipeline::serve(Lane &lane) {
  auto serveSteps = [&] {
    std::unique_lock lock(mutex_);
    while (lane.unfinishedSteps > 0 && !aborted_) {
      if (lane.ready.empty())
        lane.wake.wait(lock);
      else
        runNextStep(lane, lock);
    }
  };
  try {
    if (lane.runsOperators)
      lane.stack.run(serveSteps);
    else
      serveSteps();
  } catch (...) {
    fail(std::current_exception());
  }
}

void Pipeline::runNextStep(Lane &lane, std::unique_lock<std::mutex> &lock) {
  const auto [batch, id] = lane.ready.top();
  lane.ready.pop();
  const Step &step = steps_[id];
  lock.unlock();
  const bool traced = trace_ && !step.name.empty();
  const int64_t start = traced ? now() : 0;
  step.work(batch);
  if (traced) {
    lane.track = lane.track ? lane.track : trace_->addTrack(lane.name);
    trace_->addSpan(lane.track, step.name, batch, start, now());
  }
  lock.lock();
  if (!step.isOpen)
    complete(id);
}

void Pipeline::complete(StepId id) {
  Step &step = steps_[id];
  step.busy = false;
  step.met = 0;
  if (++step.done == batchCount_)
    --lanes_[step.lane].unfinishedSteps;
  offer(id);
  for (const StepId dependent : step.dependents)
    offer(dependent);
}

/// Queues the step's next batch if it may start.
void Pipeline::offer(StepId id) {
  Step &step = steps_[id];
  if (step.busy || step.done == batchCount_)
    return;
  for (; step.met < step.requirements.size(); ++step.met) {
    const Requirement &requirement = step.requirements[step.met];
    if (steps_[requirement.step].done <= step.done - requirement.lag)
      return;
  }
  step.busy = true;
  lanes_[step.lane].ready.emplace(step.done, id);
  lanes_[step.lane].wake.notify_one();
}

void Pipeline::abort(std::exception_ptr error) {
  if (!error_)
    error_ = std::move(error);
  aborted_ = true;
  for (Lane &lane : lanes_)
    lane.wake.notify_one();
}

} // namespace costream::runtime
