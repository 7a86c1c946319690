#include "runtime/Prediction.h"

#include "runtime/Assign.h"
#include "runtime/Json.h"
#include "runtime/Planner.h"
#include "runtime/Threads.h"
#include "runtime/model/Forecast.h"
#include "runtime/model/Machine.h"

namespace costream::runtime {
namespace {

/// A run this short would notice even a look at the cache.
constexpr double NoticeableSeconds = 2e-3;

PortHome homeOfPorts(const Options &options) {
  return options.bench == Options::Bench::Resident ? PortHome::Device : PortHome::Memory;
}

bool discardsOutputs(const Options &options) {
  auto isNull = [](std::string_view output) {
    return output.substr(output.find('=') + 1) == "/dev/null";
  };
  return !options.outputs.empty() && std::ranges::all_of(options.outputs, isNull);
}

std::unique_ptr<Site> findGpu(const Plan &plan) {
  try {
    return plan.openCL->find(plan, {.device = "gpu"});
  } catch (const Error &) {
    return nullptr;
  }
}

} // namespace

bool leavesDeviceOpen(const Plan &plan, const Options &options) {
  return options.device == "auto" && options.division.shares.size() <= 1 && plan.openCL &&
         plan.nativeKernels.size() > 0;
}

std::string fasterDevice(const Plan &plan, const Options &options, const PortFiles *files) {
  const int cores = availableCores();
  Scenario run{{.cores = cores}, options.threads.value_or(cores), homeOfPorts(options)};
  std::optional<double> length;
  if (files && options.bench == Options::Bench::Off) {
    length = lengthOfRun(plan, files, options.iterations.value_or(hasInput(plan) ? Forever : 1));
    run.ports = !length                    ? PortHome::Pipes
                : discardsOutputs(options) ? PortHome::InputFiles
                                           : PortHome::Files;
  }
  auto secondsAt = [&](const Scenario::Site &site) {
    return forecast(plan, run.onlyAt(plan, site)).seconds(length.value_or(double(Forever)));
  };
  auto hostWins = [&](const DeviceSpeeds &gpu) { return secondsAt({}) <= secondsAt({gpu}); };
  if (secondsAt({}) < NoticeableSeconds)
    return "host";
  run.host = knownHostSpeeds();
  if (hostWins(knownGpuSpeeds()))
    return "host";
  const std::unique_ptr<Site> gpu = findGpu(plan);
  if (!gpu)
    return "host";
  // Speeds that change from run to run could change the device, and with it the rounding.
  if (!canKeepSpeeds())
    return "gpu";
  run.host = hostSpeeds();
  return hostWins(gpu->measure()) ? "host" : "gpu";
}

std::string predictBench(const Plan &plan, const Options &options, const Sites &sites) {
  Scenario run = scenarioOf(sites.all, options.threads, /*measures=*/true);
  run.ports = homeOfPorts(options);
  run.sitesOfTask = sites.ofTask;
  for (size_t site = 0; site < sites.all.size(); ++site)
    run.sites[site].share = sites.speeds[site];
  const Forecast expected = forecast(plan, run);
  return concat(R"({"device": )", jsonString(sites.names()), R"(, "iterations_per_second": )",
                jsonNumber(1 / std::max(expected.iterationSeconds, 1e-18)),
                R"(, "start_seconds": )", jsonNumber(expected.startSeconds), R"(, "bound_by": )",
                jsonString(expected.bound), "}\n");
}

} // namespace costream::runtime
