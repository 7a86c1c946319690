#include "runtime/ranks/Launcher.h"

#include "runtime/Tokens.h"

#include <cstdlib>
#include <string_view>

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

} // namespace

std::optional<Launcher> Launcher::find() {
  for (const Variables &variables : Launchers) {
    Launcher launcher{.isMpirun = &variables == Launchers};
    launcher.suitsOpenMpi = launcher.isMpirun || !valueOf("PMIX_RANK").empty();
    // A command typed into the shell of `srun --pty` runs once, however many tasks that has.
    const bool isTyped = &variables == std::end(Launchers) - 1 && std::getenv("SLURM_PTY_PORT");
    if (!isTyped && read(variables.size, launcher.size) && read(variables.rank, launcher.rank))
      return launcher;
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

} // namespace costream::runtime::ranks
