#include "runtime/model/Forecast.h"

#include "runtime/model/Estimate.h"

#include <algorithm>

namespace costream::runtime {
namespace {

/// One thread writes a file, and the kernel finds a page for each 4 KB.
constexpr double CyclesPerWrittenByte = 1;
constexpr double CyclesPerPipedByte = 1;

class Forecaster {
public:
  Forecaster(const Plan &plan, const Scenario &scenario)
      : plan_(plan), scenario_(scenario), host_(scenario.host), taskOf_(tasksOfNodes(plan)),
        loads_(scenario.sites.size()) {}

  Forecast run() {
    for (int32_t task = 0; task < std::ssize(plan_.tasks); ++task)
      addTask(task);
    for (const Edge &edge : plan_.edges)
      addEdge(edge);
    const double cores = coreSeconds_ / host_.workOf(scenario_.threads);
    const double memory = hostBytes_ / host_.bytesOfAllCores;
    weigh(cores, "the host's cores");
    weigh(memory, "the host's memory");
    forecast_.siteSeconds.assign(loads_.size(), std::max(cores, memory));
    for (size_t site = 0; site < loads_.size(); ++site)
      if (const std::optional<DeviceSpeeds> &device = scenario_.sites[site].device) {
        const double moving = secondsOnLink(loads_[site].up, loads_[site].down, *device);
        const double computing =
            loads_[site].seconds + (scenario_.sites[site].copiesItself ? moving : 0);
        weigh(moving, "the link");
        weigh(computing, "the device's kernels");
        forecast_.siteSeconds[site] = std::max(moving, computing);
        forecast_.startSeconds = std::max(forecast_.startSeconds, device->startSeconds);
      }
    return forecast_;
  }

private:
  struct Load {
    double seconds = 0;
    double up = 0;
    double down = 0;
  };

  void weigh(double seconds, const char *resource) {
    if (seconds > forecast_.iterationSeconds) {
      forecast_.iterationSeconds = seconds;
      forecast_.bound = resource;
    }
  }

  double shareOf(size_t site, int32_t task) const {
    const SiteSet &sites = scenario_.sitesOfTask[task];
    if (sites.count() == 1)
      return sites[site] ? 1 : 0;
    double whole = 0;
    for (size_t other = 0; other < scenario_.sites.size(); ++other)
      whole += sites[other] ? scenario_.sites[other].share : 0;
    return sites[site] ? scenario_.sites[site].share / whole : 0;
  }

  void addTask(int32_t id) {
    const Task &task = plan_.tasks[id];
    if (task.kind == Task::Kind::Host || task.kind == Task::Kind::Lockstep) {
      const double seconds = secondsOnHost(plan_, task, host_);
      coreSeconds_ += seconds;
      weigh(seconds, "a serial operator");
    }
    for (size_t site = 0; site < loads_.size(); ++site) {
      const std::optional<DeviceSpeeds> &device = scenario_.sites[site].device;
      if (const double share = shareOf(site, id); share > 0 && device)
        loads_[site].seconds += share * secondsOnDevice(plan_, task, *device);
      else if (share > 0)
        coreSeconds_ += share * secondsOnHost(plan_, task, host_);
    }
  }

  void addEdge(const Edge &edge) {
    const int32_t writer = taskOf_[edge.from];
    const int32_t reader = taskOf_[edge.to];
    const bool isInput = isPort(plan_.nodes[edge.from]);
    const bool isOutput = isPort(plan_.nodes[edge.to]);
    const double bytes = bytesPerIteration(plan_, edge);
    if ((scenario_.ports == PortHome::Files || scenario_.ports == PortHome::InputFiles) && isInput)
      coreSeconds_ += 2 * bytes / host_.bytesOfOneCore;
    if (scenario_.ports == PortHome::Files && isOutput)
      weigh(bytes * CyclesPerWrittenByte / host_.cycles, "writing a file");
    if (scenario_.ports == PortHome::Pipes && (isInput || isOutput))
      weigh(bytes * CyclesPerPipedByte / host_.cycles, "a pipe");
    if (scenario_.sitesOfTask[writer] == scenario_.sitesOfTask[reader])
      return;
    const bool mayStayOnDevice = scenario_.ports == PortHome::Device && (isInput || isOutput);
    for (size_t site = 0; site < loads_.size(); ++site) {
      const double up = bytes * shareOf(site, reader);
      const double down = bytes * shareOf(site, writer);
      if (!scenario_.sites[site].device) {
        hostBytes_ += up + down;
      } else if (!mayStayOnDevice) {
        loads_[site].up += up;
        loads_[site].down += down;
      }
    }
  }

  const Plan &plan_;
  const Scenario &scenario_;
  const HostSpeeds &host_;
  std::vector<int32_t> taskOf_;
  std::vector<Load> loads_; ///< For each site.
  double coreSeconds_ = 0;
  double hostBytes_ = 0;
  Forecast forecast_;
};

} // namespace

Scenario Scenario::onlyAt(const Plan &plan, const Site &site) const {
  Scenario scenario{host, threads, ports, {site}};
  for (const Task &task : plan.tasks)
    scenario.sitesOfTask.emplace_back(isKernel(task) ? 1 : 0);
  return scenario;
}

Forecast forecast(const Plan &plan, const Scenario &scenario) {
  return Forecaster(plan, scenario).run();
}

} // namespace costream::runtime
