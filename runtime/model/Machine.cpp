#include "runtime/model/Machine.h"

#include "runtime/CacheFolder.h"
#include "runtime/Error.h"
#include "runtime/Files.h"
#include "runtime/Threads.h"
#include "runtime/model/HostProbe.h"

#include <nlohmann/json.hpp>

#include <fstream>

#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace costream::runtime {
namespace {

using nlohmann::json;

constexpr const char *GpuPrefix = "GPU: ";

template <typename Speeds>
struct Parameter {
  const char *name;
  double Speeds::*value;
};

constexpr Parameter<HostSpeeds> HostParameters[] = {
    {"scaling", &HostSpeeds::scaling},
    {"cycles", &HostSpeeds::cycles},
    {"bytes_of_one_core", &HostSpeeds::bytesOfOneCore},
    {"bytes_of_all_cores", &HostSpeeds::bytesOfAllCores},
    {"hand_over_seconds", &HostSpeeds::handOverSeconds}};

constexpr Parameter<DeviceSpeeds> DeviceParameters[] = {
    {"slots", &DeviceSpeeds::slots},
    {"doubles", &DeviceSpeeds::doubles},
    {"local_bytes", &DeviceSpeeds::localBytes},
    {"global_bytes", &DeviceSpeeds::globalBytes},
    {"one_way_bytes", &DeviceSpeeds::oneWayBytes},
    {"each_way_bytes", &DeviceSpeeds::eachWayBytes},
    {"pageable_bytes", &DeviceSpeeds::pageableBytes},
    {"pinned_bytes", &DeviceSpeeds::pinnedBytes},
    {"launch_seconds", &DeviceSpeeds::launchSeconds},
    {"start_seconds", &DeviceSpeeds::startSeconds}};

/// The machines of a cluster often share a home folder.
std::filesystem::path cacheFile() {
  utsname system{};
  uname(&system);
  return openCacheFolder() / concat("speeds-", system.nodename, ".json");
}

/// By name. A cache that is missing, damaged or refused is empty.
json readCache() {
  try {
    const json cache = json::parse(std::ifstream(cacheFile()), nullptr, /*allow_exceptions=*/false);
    return cache.is_object() ? cache : json::object();
  } catch (const Error &) {
    return json::object();
  }
}

/// Gives whether it could. If not, the speeds are measured again next time.
bool addToCache(const std::string &name, json entry) {
  json cache = readCache();
  cache[name] = std::move(entry);
  const std::string text = cache.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
  try {
    OutputFile file(cacheFile());
    file.write(text.data(), std::ssize(text));
    file.commit();
    return true;
  } catch (const Error &) {
    return false;
  }
}

/// Processes that measured at once, such as the ranks of a job, would slow each other, and every
/// later run would believe their figures.
class TurnToMeasure {
public:
  TurnToMeasure() {
    if (!canKeepSpeeds())
      return;
    lock_ = open(cacheFile().replace_extension("lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                 S_IRUSR | S_IWUSR);
    flock(lock_, LOCK_EX);
  }
  ~TurnToMeasure() { close(lock_); }
  TurnToMeasure(const TurnToMeasure &) = delete;
  TurnToMeasure &operator=(const TurnToMeasure &) = delete;

private:
  int lock_ = -1;
};

template <typename Speeds, size_t N>
std::optional<Speeds> fromJson(const json &entry, const Parameter<Speeds> (&parameters)[N]) {
  Speeds speeds;
  for (const auto &[name, value] : parameters) {
    const auto number = entry.find(name);
    if (number == entry.end() || !number->is_number() || *number <= 0)
      return std::nullopt;
    speeds.*value = *number;
  }
  return speeds;
}

template <typename Speeds, size_t N>
Speeds recallOrMeasure(const std::string &name, const Parameter<Speeds> (&parameters)[N],
                       const std::function<Speeds()> &measure) {
  auto recall = [&] { return fromJson(readCache()[name], parameters); };
  if (const std::optional<Speeds> known = recall())
    return *known;
  const TurnToMeasure turn;
  if (const std::optional<Speeds> known = recall())
    return *known;
  const Speeds speeds = measure();
  json entry;
  for (const auto &[key, value] : parameters)
    entry[key] = speeds.*value;
  addToCache(name, std::move(entry));
  return speeds;
}

std::string nameOfHost() { return concat("host, ", availableCores(), " cores"); }

HostSpeeds withCores(HostSpeeds speeds) {
  speeds.cores = availableCores();
  return speeds;
}

template <typename... Numbers>
std::string format(const char *pattern, Numbers... numbers) {
  char text[256];
  std::snprintf(text, sizeof text, pattern, numbers...);
  return text;
}

} // namespace

HostSpeeds hostSpeeds() {
  return withCores(recallOrMeasure<HostSpeeds>(nameOfHost(), HostParameters, probeHost));
}

HostSpeeds knownHostSpeeds() {
  return withCores(fromJson(readCache()[nameOfHost()], HostParameters).value_or(HostSpeeds{}));
}

DeviceSpeeds deviceSpeeds(const std::string &name, bool isGpu,
                          const std::function<DeviceSpeeds()> &measure) {
  return recallOrMeasure(concat(isGpu ? GpuPrefix : "", name), DeviceParameters, measure);
}

DeviceSpeeds knownGpuSpeeds() {
  std::optional<DeviceSpeeds> fastest;
  const json cache = readCache();
  for (const auto &[name, entry] : cache.items())
    if (const auto known = fromJson(entry, DeviceParameters);
        known && name.starts_with(GpuPrefix) && (!fastest || known->slots > fastest->slots))
      fastest = known;
  return fastest.value_or(DeviceSpeeds{});
}

bool canKeepSpeeds() {
  try {
    return access(openCacheFolder().c_str(), W_OK) == 0;
  } catch (const Error &) {
    return false;
  }
}

void forgetSpeeds() {
  std::error_code ignored;
  std::filesystem::remove(cacheFile(), ignored);
}

std::string describe(const HostSpeeds &host) {
  return format("%.2f GHz; %d cores do the work of %.1f; memory %.0f GB/s from one, %.0f from all; "
                "hand-over %.0f us",
                host.cycles / 1e9, host.cores, host.cores * host.scaling, host.bytesOfOneCore / 1e9,
                host.bytesOfAllCores / 1e9, host.handOverSeconds * 1e6);
}

std::string describe(const DeviceSpeeds &device) {
  return format("%.0f GFLOP/s float, %.0f double; memory %.0f GB/s global, %.0f local\n   "
                "link %.1f GB/s one way, %.1f each way, %.1f pageable; pinning %.1f GB/s; "
                "launch %.1f us; start %.2f s",
                2 * device.slots / 1e9, 2 * device.doubles / 1e9, device.globalBytes / 1e9,
                device.localBytes / 1e9, device.oneWayBytes / 1e9, device.eachWayBytes / 1e9,
                device.pageableBytes / 1e9, device.pinnedBytes / 1e9, device.launchSeconds * 1e6,
                device.startSeconds);
}

} // namespace costream::runtime
