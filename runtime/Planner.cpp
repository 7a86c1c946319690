#include "runtime/Planner.h"

namespace costream::runtime {

bool Planner::next(Batch &batch, const std::function<bool()> &shouldStop) {
  batch.number = batches_++;
  batch.before = fired();
  batch.keep = shares_.bytesToKeep(batch.before, counter_->finished());

  std::vector<FiringCounter::Driver> &drivers = counter_->drivers();
  bool stops = false;
  bool progressed = false;
  do {
    stops = shouldStop() || hasReachedFault();
    const std::vector<int64_t> targets = counter_->targets(batchSize_);
    for (size_t index = 0; index < drivers.size(); ++index) {
      FiringCounter::Driver &driver = drivers[index];
      progressed |= supply(driver, stops ? driver.supplied : targets[index], batch);
    }
    stops |= !progressed && faults_.any(); // A failed run does not wait for a silent pipe.
  } while (!progressed && !stops && !counter_->done());

  counter_->update();
  batch.after = fired();
  batch.finished = counter_->finished();
  shares_.divide(batch);
  return !stops && !counter_->done();
}

void Planner::startAt(int64_t iteration) {
  for (const Node &node : plan_.nodes)
    start_.push_back(firingsBefore(node, iteration));
  start_ = shares_.withHalo(start_, counter_->finished(), std::vector(plan_.edges.size(), true));
  for (FiringCounter::Driver &driver : counter_->drivers()) {
    driver.supplied = start_[driver.node];
    if (const Node &node = plan_.nodes[driver.node]; node.kind == Node::Kind::Input)
      files_->reader(node.index)->skip(driver.supplied);
  }
}

Counts Planner::fired() const {
  Counts fired = counter_->fired();
  for (size_t node = 0; node < start_.size(); ++node)
    fired[node] = std::max(fired[node], start_[node]);
  return fired;
}

void Planner::restart() {
  counter_.emplace(plan_, iterations_);
  for (FiringCounter::Driver &driver : counter_->drivers())
    driver.offered = 0;
}

int64_t Planner::supplyAfter(const Offer &offer, const FiringCounter::Driver &driver) const {
  const Node &node = plan_.nodes[driver.node];
  if (node.kind == Node::Kind::Input)
    return driver.offered + offer.tokens[node.index];
  if (offer.iterations == 0)
    return driver.offered;
  return firingsBefore(node,
                       std::max<int64_t>(iterationOf(node, driver.offered), 0) + offer.iterations);
}

double Planner::accept(const Offer &offer) {
  isLastOffer_ = offer.isLast;
  double batches = 0;
  for (FiringCounter::Driver &driver : counter_->drivers()) {
    driver.offered = supplyAfter(offer, driver);
    batches = std::max(batches, double(driver.offered - driver.supplied) /
                                    (batchSize_ * double(plan_.nodes[driver.node].repetitions)));
  }
  return batches;
}

Counts Planner::predict(const Offer &offer) const {
  FiringCounter counter = *counter_;
  for (FiringCounter::Driver &driver : counter.drivers()) {
    driver.supplied = driver.offered = supplyAfter(offer, driver);
    driver.ended |= offer.isLast;
  }
  counter.update();
  return counter.fired();
}

/// A node can run ahead of the others, so firings that come before its fault may still be due. An
/// iteration that is split for its size is not worth finishing.
bool Planner::hasReachedFault() const {
  if (!faults_.any())
    return false;
  const int64_t whole = counter_->wholeIterations(/*liveOnly=*/true);
  return whole > faults_.turn().iteration || (batchSize_ < 1 && whole == faults_.turn().iteration);
}

bool Planner::supply(FiringCounter::Driver &driver, int64_t target, const Batch &batch) {
  const Node &node = plan_.nodes[driver.node];
  int64_t count = target - driver.supplied;
  if (node.kind == Node::Kind::Input) {
    const int32_t edge = plan_.indices[node.outputs][0];
    const int64_t tokenSize = plan_.edges[edge].tokenSize;
    const int64_t position = driver.supplied * tokenSize;
    if (HostBuffer *buffer = buffers_[edge].get())
      buffer->open(batch.number, batch.keep[edge], {position, target * tokenSize});
    if (files_ && count > 0) {
      PortReader &reader = *files_->reader(node.index);
      // An endless input, such as a noise device, must not outlive all that reads it.
      const bool isIgnored = !counter_->isHeard(driver.node) && !reader.remaining();
      count = isIgnored ? 0 : reader.readSome(buffers_[edge]->at(batch.number, position), count);
      driver.ended = isIgnored || reader.ended();
    }
  }
  driver.supplied += count;
  driver.ended |= isLastOffer_ && driver.supplied == driver.offered;
  return count > 0;
}

std::optional<double> lengthOfRun(const Plan &plan, const PortFiles *files, int64_t iterations) {
  double length = hasInput(plan) && files ? 0 : double(Forever);
  for (const Node &node : plan.nodes)
    if (node.kind == Node::Kind::Input && files) {
      const std::optional<int64_t> tokens = files->reader(node.index)->remaining();
      length = std::max(length,
                        tokens ? double(*tokens + 1) / double(node.repetitions) : double(Forever));
    }
  length = std::min(length, double(iterations));
  return length < double(Forever) ? std::optional(length) : std::nullopt;
}

} // namespace costream::runtime
