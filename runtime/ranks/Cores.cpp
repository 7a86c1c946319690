#include "runtime/ranks/Cores.h"

#include "runtime/Error.h"
#include "runtime/ranks/Launcher.h"

#include <algorithm>
#include <climits>
#include <fstream>
#include <set>

#include <sched.h>
#include <unistd.h>

namespace costream::runtime::ranks {
namespace {

int firstSiblingOf(int core) {
  int first = core;
  std::ifstream(concat("/sys/devices/system/cpu/cpu", core, "/topology/thread_siblings_list")) >>
      first;
  return first;
}

/// The hardware threads of one physical core are neighbours, so that they go to one rank.
std::vector<int> coresOfProcess(pid_t process) {
  cpu_set_t set{};
  sched_getaffinity(process, sizeof set, &set);
  std::set<std::pair<int, int>> ordered;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &set))
      ordered.emplace(firstSiblingOf(core), core);
  std::vector<int> cores;
  cores.reserve(ordered.size());
  for (const auto &[sibling, core] : ordered)
    cores.push_back(core);
  return cores;
}

} // namespace

Seat Seat::ofThisProcess() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return {name, coresOfProcess(0), coresOfProcess(isBoundByDefault() ? processOfMpirun() : 0)};
}

std::vector<int> coresOf(const std::vector<Seat> &seats, int rank) {
  const Seat &own = seats[rank];
  std::set<int> taken;
  for (const Seat &seat : seats)
    if (seat.machine == own.machine)
      taken.insert(seat.cores.begin(), seat.cores.end());
  const bool leavesIdle =
      std::ranges::any_of(own.allowed, [&](int core) { return !taken.contains(core); });
  const auto cores = leavesIdle ? &Seat::allowed : &Seat::cores;

  auto competes = [&](const Seat &seat) {
    return seat.machine == own.machine && seat.*cores == own.*cores;
  };
  const int64_t turn = std::count_if(seats.begin(), seats.begin() + rank, competes);
  const int64_t rivals = std::ranges::count_if(seats, competes);
  const int64_t count = std::ssize(own.*cores);
  const auto first = (own.*cores).begin();
  if (count < rivals)
    return count == 0 ? own.cores : std::vector{first[turn % count]};
  return {first + count * turn / rivals, first + count * (turn + 1) / rivals};
}

void moveTo(const std::vector<int> &cores) {
  cpu_set_t set{};
  for (const int core : cores)
    CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

} // namespace costream::runtime::ranks
