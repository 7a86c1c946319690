// A pipeline whose steps work on planned batches.
#pragma once

#include "runtime/Batch.h"
#include "runtime/Pipeline.h"

namespace costream::runtime {

class BatchPipeline : public Pipeline {
public:
  /// Comes before every other step, and fills in the batch.
  static constexpr StepId PlanStep = 0;

  /// At most `depth` batches are under way. `plan` gives whether more of them follow.
  BatchPipeline(Trace *trace, int64_t depth, std::string planName,
                std::function<bool(Batch &)> plan)
      : Pipeline(trace), batches_(depth) {
    addStep(addLane("host: input"), std::move(planName),
            [this, plan = std::move(plan)](int64_t number) {
              if (!plan(batch(number)))
                endAfter(number);
            });
  }

  StepId add(LaneId lane, std::string name, std::function<void(const Batch &)> work) {
    const StepId step =
        addStep(lane, std::move(name),
                [this, work = std::move(work)](int64_t number) { work(batch(number)); });
    require(step, PlanStep);
    return step;
  }

  /// Adds the step that ends a batch, once all the others have done it.
  void addLast(LaneId lane, std::string name, std::function<void(const Batch &)> work) {
    const StepId last = add(lane, std::move(name), std::move(work));
    for (StepId step = PlanStep + 1; step < last; ++step)
      require(last, step);
    require(PlanStep, last, std::ssize(batches_));
  }

  /// The reader follows the writer, which in turn waits for a free slot.
  void link(StepId writer, StepId reader, int64_t slots) {
    require(reader, writer);
    require(writer, reader, slots);
  }

private:
  Batch &batch(int64_t number) { return batches_[number % batches_.size()]; }

  std::vector<Batch> batches_;
};

} // namespace costream::runtime
