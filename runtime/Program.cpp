// A generated program from its flags to its exit status.
#include "runtime/Executor.h"
#include "runtime/Faults.h"
#include "runtime/Progress.h"
#include "runtime/Signals.h"
#include "runtime/Trace.h"

namespace costream::runtime {
namespace {

class Program {
public:
  explicit Program(const Plan &plan) : plan_(plan) {}

  int run(const Options &options) {
    const Globals globals(plan_);
    assignExterns(globals.externs(), options);
    const Sites sites = chooseSites(
        plan_,
        {.device = options.device, .threads = options.threads, .division = options.division});
    files_.emplace(plan_.ports, options);
    std::optional<Trace> trace;
    if (!options.trace.empty())
      trace.emplace(options.trace);
    if (!options.quiet)
      std::fprintf(stderr, "%s\n", sites.announcement().c_str());

    if (options.bench == Options::Bench::Off)
      catchSignals();
    {
      const Progress progress(plan_, options, *files_);
      execute(plan_, globals, options, *files_, sites, trace ? &*trace : nullptr);
    }
    if (trace)
      trace->finish();
    return files_->commit();
  }

  bool leavesPartialFiles() const { return files_ && !files_->describePartialFiles().empty(); }

  int fail(const std::string &message, int status) const {
    std::fprintf(stderr, "%s\n", message.c_str());
    if (leavesPartialFiles())
      std::fprintf(stderr, "note: %s\n", files_->describePartialFiles().c_str());
    return status;
  }

private:
  const Plan &plan_;
  std::optional<PortFiles> files_;
};

} // namespace

int runProgram(const Plan &plan, int argc, const char *const *argv) {
  reserveStandardStreams();
  Program program(plan);
  try {
    const std::optional<Options> options = parseOptions(argc, argv);
    return options ? program.run(*options) : 0;
  } catch (const ClosedPipe &closed) {
    return program.leavesPartialFiles() ? program.fail(concat("error: ", closed.what()), 1) : 0;
  } catch (const ProgramFault &fault) {
    return program.fail(fault.what(), fault.status);
  } catch (const Error &error) {
    return program.fail(concat("error: ", error.what()), error.status);
  } catch (const std::bad_alloc &) {
    return program.fail("error: out of memory; try a smaller --expansion, or smaller windows", 1);
  } catch (const std::system_error &error) {
    return program.fail(concat("error: ", error.what(),
                               "; try fewer --threads, or raise the "
                               "limits on memory and processes (ulimit)"),
                        1);
  } catch (const std::exception &error) {
    return program.fail(concat("error: ", explainFailure(plan, error)), 1);
  }
}

} // namespace costream::runtime
