#include "runtime/Wiring.h"

namespace costream::runtime {
namespace {

using StepId = Pipeline::StepId;

/// One for each site of `node`, or the one of its own step.
std::vector<SlotUse> usesBy(int32_t node, SlotUse (SiteWork::*addSteps)(int32_t), int32_t edge,
                            const Wiring &wiring) {
  const SiteSet sites = wiring.topology.sitesOf(node);
  if (sites.none()) {
    const StepId step = wiring.taskSteps[wiring.topology.taskOf[node]];
    return {{step, step}};
  }
  std::vector<SlotUse> uses;
  for (size_t site = 0; site < wiring.work.size(); ++site)
    if (sites[site])
      uses.push_back((*wiring.work[site].*addSteps)(edge));
  return uses;
}

/// Sites start on a slot before the one before it is complete, so the overlap is carried last.
SlotUse collect(const std::vector<SlotUse> &writers, int32_t edge, const Wiring &wiring) {
  BatchPipeline &pipeline = wiring.pipeline;
  auto add = [&](StepId beside, void (HostBuffer::*action)(int64_t, int64_t, Interval)) {
    return pipeline.add(
        pipeline.laneOf(beside), "",
        [=, buffer = wiring.hostBuffers[edge].get(), &plan = wiring.plan](const Batch &batch) {
          (buffer->*action)(batch.number, batch.keep[edge], batch.newBytes(plan.edges[edge]));
        });
  };
  const SlotUse all{add(writers[0].first, &HostBuffer::reserve),
                    add(writers[0].last, &HostBuffer::carry)};
  for (const SlotUse &writer : writers) {
    pipeline.require(writer.first, all.first);
    pipeline.require(all.last, writer.last);
  }
  pipeline.require(all.first, all.last, wiring.topology.edges[edge].hostSlots - 1);
  return all;
}

} // namespace

void wireEdge(int32_t id, const Wiring &wiring) {
  const Edge &edge = wiring.plan.edges[id];
  const EdgeHome &home = wiring.topology.edges[id];
  if (home.route == Route::Device) {
    for (size_t site = 0; site < wiring.work.size(); ++site)
      if (wiring.topology.sitesOf(edge.from)[site])
        wiring.work[site]->connect(id);
    return;
  }
  const bool isResident = home.hostSlots == 0;
  if (home.route == Route::Fused || (isResident && wiring.residentPortsAreIdle))
    return;

  const std::vector<SlotUse> writers = usesBy(edge.from, &SiteWork::addWriting, id, wiring);
  const SlotUse writer = home.isDownloaded() ? collect(writers, id, wiring) : writers[0];
  for (const SlotUse &reader : usesBy(edge.to, &SiteWork::addReading, id, wiring)) {
    wiring.pipeline.require(reader.first, writer.last);
    wiring.pipeline.require(writer.first, reader.last,
                            isResident ? home.deviceSlots : home.hostSlots);
  }
}

} // namespace costream::runtime
