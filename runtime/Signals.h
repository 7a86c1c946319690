// How a run ends early: by Ctrl-C, or because the reader of its output has gone.
#pragma once

namespace costream::runtime {

/// From now on the first Ctrl-C only makes `interrupted` true, and a write to a closed pipe fails
/// instead of ending the process. Call it after any OpenCL driver has loaded, since some install
/// handlers of their own.
void catchSignals();

/// Fills any of the three standard descriptors that is closed. A file would otherwise take its
/// number, and get the prints or the messages among its data. Input and output then still fail, and
/// messages are dropped.
void reserveStandardStreams();

/// If so, every input ends where it is, and what was read still reaches the outputs.
bool interrupted();

} // namespace costream::runtime
