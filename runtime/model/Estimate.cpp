#include "runtime/model/Estimate.h"

#include "runtime/Topology.h"

#include <algorithm>
#include <cmath>

namespace costream::runtime {
namespace {

/// Pipes that work at once take as long as the busiest, and a little longer the closer the others
/// come to it.
double overlapped(std::initializer_list<double> seconds) {
  double sum = 0;
  for (const double pipe : seconds)
    sum += pipe * pipe * pipe * pipe * pipe * pipe;
  return std::cbrt(std::sqrt(sum));
}

} // namespace

double secondsOf(const Demand &demand, const DeviceSpeeds &device) {
  // A `double` instruction counts as two slots.
  const double arithmetic =
      (demand.arithmetic - 2 * demand.doubles) / device.slots + demand.doubles / device.doubles;
  // The second cache takes stores no faster than memory moves all bytes, of which they are half.
  const double bytes = std::max(demand.bytes, demand.bytes / 2 + demand.wasted);
  return overlapped({arithmetic * demand.stall, demand.traffic / device.localBytes * demand.stall,
                     bytes / device.globalBytes, demand.latency / device.slots});
}

double secondsOnDevice(const Plan &plan, const Task &task, const DeviceSpeeds &device) {
  double seconds = 0;
  for (const Demand &demand : plan.demands[task.demands])
    seconds += secondsOf(demand, device);
  return seconds;
}

double secondsOnHost(const Plan &plan, const Task &task, const HostSpeeds &host) {
  if (task.kind != Task::Kind::Kernel)
    return secondsOfOperations(task.cost, host);
  if (plan.nativeKernels.size() == 0)
    return secondsOfOperations(task.cost, host);
  const NativeKernel &kernel = plan.nativeKernels[task.kernel];
  double bytes = 0;
  for (const KernelPort &port : plan.kernelPorts[kernel.ports])
    bytes += bytesPerIteration(plan, plan.edges[port.edge]);
  return overlapped({kernel.cycles / host.cycles, bytes / host.bytesOfOneCore});
}

double secondsOfOperations(double operations, const HostSpeeds &host) {
  return operations * CyclesPerOperation / host.cycles;
}

double secondsOnLink(double up, double down, const DeviceSpeeds &device) {
  return std::min(up, down) / device.eachWayBytes + std::abs(up - down) / device.oneWayBytes;
}

} // namespace costream::runtime
