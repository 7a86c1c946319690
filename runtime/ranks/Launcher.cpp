#include "runtime/ranks/Launcher.h"

#include "runtime/Error.h"
#include "runtime/Tokens.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <vector>

#include <unistd.h>

namespace costream::runtime::ranks {
namespace {

struct Variables {
  const char *size;
  const char *rank;
};

/// Open MPI's, MPICH's, then Slurm's, which may have started either of the others.
constexpr Variables Launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                   {"PMI_SIZE", "PMI_RANK"},
                                   {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

/// What `--bind-to`, `--rankfile`, `--cpu-list`, `--cpu-set` and `--cpus-per-rank` leave.
constexpr const char *BindingRequests[] = {
    "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_orte_rankfile", "OMPI_MCA_hwloc_base_cpu_list",
    "OMPI_MCA_hwloc_base_cpu_set", "OMPI_MCA_rmaps_base_cpus_per_rank"};

std::string_view valueOf(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

bool read(const char *variable, int &number) {
  return parseNumber(valueOf(variable), Scalar::I32, reinterpret_cast<std::byte *>(&number));
}

/// The first record of one of a process's files that holds `text`, or nothing.
std::string findInProcess(pid_t process, const char *file, char delimiter, std::string_view text) {
  std::ifstream records(concat("/proc/", process, "/", file));
  for (std::string record; std::getline(records, record, delimiter);)
    if (record.find(text) != std::string::npos)
      return record;
  return {};
}

bool hasLoadedMpi(pid_t process) {
  return !findInProcess(process, "maps", '\n', "/libmpi").empty();
}

/// This process's parent, and so on up to the launcher, which is the first that has no rank.
std::vector<pid_t> ancestorsUpToLauncher(const Variables &variables) {
  constexpr std::string_view Parent = "PPid:";
  std::vector<pid_t> ancestors{getppid()};
  while (!findInProcess(ancestors.back(), "environ", '\0', concat(variables.rank, "=")).empty()) {
    const std::string line = findInProcess(ancestors.back(), "status", '\n', Parent);
    ancestors.push_back(line.empty() ? 0 : std::stoi(line.substr(Parent.size())));
  }
  return ancestors;
}

/// Such a program is the rank itself, and what it starts only inherits its variables. MPI that is
/// preloaded into every process, as by a profiler, says nothing.
bool isChildOfMpiProgram(const Variables &variables) {
  const std::vector<pid_t> ancestors = ancestorsUpToLauncher(variables);
  return std::any_of(ancestors.begin(), ancestors.end() - 1, hasLoadedMpi) &&
         !hasLoadedMpi(getpid());
}

} // namespace

std::optional<Launcher> Launcher::find() {
  for (const Variables &variables : Launchers) {
    Launcher launcher{.isMpirun = &variables == Launchers};
    launcher.suitsOpenMpi = launcher.isMpirun || !valueOf("PMIX_RANK").empty();
    // A command typed into the shell of `srun --pty` runs once, however many tasks that has.
    const bool isTyped = &variables == std::end(Launchers) - 1 && std::getenv("SLURM_PTY_PORT");
    if (!isTyped && read(variables.size, launcher.size) && read(variables.rank, launcher.rank))
      return isChildOfMpiProgram(variables) ? std::nullopt : std::optional(launcher);
  }
  return std::nullopt;
}

bool isBoundByDefault() {
  for (const char *request : BindingRequests)
    if (!valueOf(request).empty())
      return false;
  // As in `--map-by slot:PE=4`.
  const bool countsCores =
      valueOf("OMPI_MCA_rmaps_base_mapping_policy").find('=') != std::string_view::npos;
  return !countsCores && !valueOf("OMPI_MCA_orte_bound_at_launch").empty();
}

pid_t processOfMpirun() { return ancestorsUpToLauncher(Launchers[0]).back(); }

} // namespace costream::runtime::ranks
