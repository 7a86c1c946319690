#include "runtime/ranks/Run.h"

#include "runtime/ranks/Parts.h"
#include "runtime/ranks/Ranges.h"
#include "runtime/ranks/Reports.h"

#include <set>

namespace costream::runtime::ranks {
namespace {

/// Such as "3 x A; B". Only the leader gets those of all ranks.
std::string listOnLeader(const Job &job, const std::string &own) {
  const std::vector<std::string> names = job.gather(own);
  std::string list;
  std::set<std::string> listed;
  for (const std::string &name : names)
    if (const int64_t count = std::ranges::count(names, name); listed.insert(name).second)
      list += concat(list.empty() ? "" : "; ", count > 1 ? concat(count, " x ") : "", name);
  return list;
}

void announce(const Run &run, const Sites &sites, const char *division, const std::string &remark) {
  const std::string places = listOnLeader(run.job, sites.description());
  if (run.job.leads() && !run.options.quiet)
    std::fprintf(stderr, "running on %d ranks of %d machine%s, in %s%s: %s\n", run.job.size(),
                 run.job.machines(), run.job.machines() > 1 ? "s" : "", division,
                 remark.empty() ? "" : concat(" (", remark, ")").c_str(), places.c_str());
}

std::string remarkOn(const Roster &roster, const Job &job, std::string obstacle) {
  const int64_t idle = roster.deals() ? 0 : job.size() - 1 - std::ssize(roster.followers);
  if (idle > 0)
    obstacle += concat(obstacle.empty() ? "" : "; ", "no work for ", idle, " of them");
  return obstacle;
}

} // namespace

std::string executeTogether(const Run &run, Sites sites) {
  const Job &job = run.job;
  job.explainTermination();
  const std::string devices = listOnLeader(job, sites.names());
  const char *kind = "ranges";
  std::string report;
  if (Ranges ranges(run); ranges.arePossible()) {
    announce(run, sites, kind, "");
    report = ranges.execute(sites);
  } else {
    const Roster roster =
        job.leaders(job.leads() ? makeRoster(run.plan, sites, job.size(), run.options) : Roster());
    kind = roster.deals() ? "batches" : "stages";
    announce(run, sites, kind, remarkOn(roster, job, ranges.obstacle()));
    report = executeParts(run, roster, std::move(sites));
  }
  job.gather(true); // So that the leader does not end the job under the others.
  return job.leads() && !report.empty() ? labelReport(report, devices, job.size(), kind) : "";
}

} // namespace costream::runtime::ranks
