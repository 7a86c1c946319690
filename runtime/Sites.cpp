#include "runtime/Sites.h"

namespace costream::runtime {
namespace {

bool isKernel(const Task &task) { return task.kind == Task::Kind::Kernel; }

std::unique_ptr<Site> findSite(const Plan &plan, const SiteRequest &request) {
  if (request.device == "host" || (request.device == "auto" && !plan.openCL)) {
    if (!plan.native)
      throw UsageError("the device 'host' needs native kernels; compile with --target=auto, or "
                       "use the device 'cpu' for OpenCL on the CPU");
    return plan.native->find(plan, request);
  }
  if (!plan.openCL)
    throw UsageError(concat("the device '", request.device,
                            "' needs OpenCL kernels; compile with --target=opencl or "
                            "--target=auto"));
  return plan.openCL->find(plan, request);
}

std::string join(const Sites &sites, std::string Site::*text, const char *between) {
  std::string joined;
  for (const std::unique_ptr<Site> &site : sites.all)
    joined += concat(joined.empty() ? "" : between, *site.*text);
  return joined;
}

} // namespace

std::string Sites::names() const { return all.empty() ? "host" : join(*this, &Site::name, " + "); }

std::string Sites::announcement() const {
  return concat("running on ", all.empty() ? "the host: this program has no kernels"
                                           : join(*this, &Site::description, " and "));
}

Sites chooseSites(const Plan &plan, const SiteRequest &request) {
  Sites sites{.ofTask = std::vector<SiteSet>(plan.tasks.size())};
  if (std::ranges::none_of(plan.tasks, isKernel)) {
    if (request.device != "auto" && request.device != "host")
      findSite(plan, request);
    return sites;
  }
  sites.all.push_back(findSite(plan, request));
  sites.speeds.push_back(1);
  for (size_t task = 0; task < plan.tasks.size(); ++task)
    sites.ofTask[task][0] = isKernel(plan.tasks[task]);
  return sites;
}

std::string explainFailure(const Plan &plan, const std::exception &error) {
  for (const Backend *backend : {plan.openCL, plan.native})
    if (backend && backend->explain)
      if (std::optional<std::string> explanation = backend->explain(error))
        return *explanation;
  return error.what();
}

} // namespace costream::runtime
