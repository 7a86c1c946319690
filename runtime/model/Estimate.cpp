#include "runtime/model/Estimate.h"

#include <algorithm>
#include <cmath>

namespace costream::runtime {
namespace {

/// Two pipes that work at once hide most of each other.
double overlapped(double a, double b) { return std::max(a, b) + std::min(a, b) / 4; }

} // namespace

double secondsOf(const Demand &demand, const DeviceSpeeds &device) {
  const double issuing = (demand.arithmetic + demand.traffic) / device.slots;
  const double busy = overlapped(issuing, demand.bytes / device.globalBytes) * demand.stall;
  return overlapped(busy, demand.latency / device.slots);
}

double secondsOnDevice(const Plan &plan, const Task &task, const DeviceSpeeds &device) {
  double seconds = 0;
  for (const Demand &demand : plan.demands[task.demands])
    seconds += secondsOf(demand, device);
  return seconds;
}

double overheadOnDevice(const Task &task, const DeviceSpeeds &device) {
  return task.demands.count * device.launchSeconds;
}

double secondsOnHost(const Plan &, const Task &task, const HostSpeeds &host, int cores) {
  return task.cost / host.cycles / (task.kind == Task::Kind::Kernel ? cores : 1);
}

double secondsOnLink(double up, double down, const DeviceSpeeds &device) {
  return std::min(up, down) / device.eachWayBytes + std::abs(up - down) / device.oneWayBytes;
}

} // namespace costream::runtime
