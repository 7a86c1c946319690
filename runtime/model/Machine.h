// This machine's speeds, which are measured at their first use and then kept in the cache. Where
// there can be no cache, they are measured each time.
#pragma once

#include "runtime/model/Speeds.h"

#include <functional>
#include <optional>
#include <string>

namespace costream::runtime {

/// For the cores that this process may use.
HostSpeeds hostSpeeds();
/// The same, but the defaults if they have not been measured.
HostSpeeds knownHostSpeeds();

/// `name` tells the device and its driver from others.
DeviceSpeeds deviceSpeeds(const std::string &name, bool isGpu,
                          const std::function<DeviceSpeeds()> &measure);
/// Of the fastest GPU measured so far, or else the defaults. It loads no driver.
DeviceSpeeds knownGpuSpeeds();

/// Whether speeds that are measured now will be the next run's too.
bool canKeepSpeeds();
/// Makes each be measured again.
void forgetSpeeds();

std::string describe(const HostSpeeds &host);
std::string describe(const DeviceSpeeds &device);

} // namespace costream::runtime
