// Prints the tables that tell the runtime what to run.
#pragma once

#include "codegen/DeviceProgram.h"
#include "codegen/HostOperators.h"
#include "codegen/native/NativeProgram.h"
#include "schedule/Schedule.h"

namespace costream {

struct PlanInputs {
  const StreamGraph &graph;
  const Rates &rates;
  const Partition &partition;
  const Schedule &schedule;
  const HostOperators &operators;
  const DeviceProgram &device;
  const NativeProgram &native;
  const FaultSites &sites;
  const Settings &settings;
};

struct PrintedPlan {
  std::string tables;      ///< Definitions, for the top level of the file.
  std::string assignments; ///< Statements that put them in a `runtime::Plan` named `plan`.
};

/// Whether whoever runs the program may give the variable a value.
bool isSettable(const Variable &global);

/// `host` names the globals.
PrintedPlan printPlan(const PlanInputs &inputs, Module &host);

} // namespace costream
