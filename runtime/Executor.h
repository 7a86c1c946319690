// Runs a plan: sizes its batches and buffers, and wires its tasks into a pipeline.
#pragma once

#include "runtime/Caller.h"
#include "runtime/Globals.h"
#include "runtime/Peers.h"

namespace costream::runtime {

/// Runs every `init` and every firing that is due, and gives the measurement of `--bench`. It has
/// no `files` if its peers have the ports, and commits none. Throws `Error`, or what
/// `explainFailure` explains.
std::string execute(const Plan &plan, const Options &options, const PortFiles *files,
                    const Sites &sites, Trace *trace, Peers &peers);

/// The same executor, fed a piece at a time. It does nothing between calls, and is of no more use
/// once one has thrown.
class Execution {
public:
  /// If a site has the caller's queue, then tokens go straight between its kernels and the
  /// caller's buffers.
  static std::unique_ptr<Execution> prepare(const Plan &plan, const Globals &globals,
                                            const Options &options, Caller &caller,
                                            const Sites &sites);
  virtual ~Execution() = default;

  /// Goes to the start of the streams. It comes before all else.
  virtual void rewind() = 0;
  /// Runs every `init`. It comes between `rewind` and `feed`.
  virtual void initialise() = 0;
  /// Lets the kernels see new values of `extern` variables.
  virtual void updateTables() = 0;
  /// Does every firing that the offer allows.
  virtual void feed(const Offer &offer) = 0;
  /// The firings so far, once `feed` has had this offer.
  virtual Counts predict(const Offer &offer) const = 0;
};

} // namespace costream::runtime
