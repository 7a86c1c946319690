// An OpenCL device, open for one run: its context, its built kernels and its three queues.
#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/opencl/DeviceChoice.h"

#include <deque>

namespace costream::runtime {

class Trace;

/// An in-order queue. One thread at a time submits to it.
class Queue {
public:
  Queue(const cl::Context &context, const cl::Device &device, const std::string &name,
        Trace *trace);
  explicit Queue(cl::CommandQueue queue) : queue_(std::move(queue)), trace_(nullptr) {}

  /// `enqueue(queue, event)` adds one command. If `awaited`, the command is sent on its way and
  /// its event is returned; other queues and the host may then wait for that.
  template <typename Enqueue>
  cl::Event submit(const char *label, int64_t batch, bool awaited, Enqueue enqueue) {
    cl::Event event;
    const int64_t time = traceTime();
    enqueue(queue_, awaited || trace_ ? &event : nullptr);
    if (awaited)
      queue_.flush();
    if (trace_)
      record({event, label, batch}, time);
    return event;
  }

  const cl::CommandQueue &handle() const { return queue_; }
  /// Waits for every command, and completes the trace.
  void finish();

private:
  struct Command {
    cl::Event event;
    const char *label;
    int64_t batch;
    int64_t submitted = 0; ///< On the host's clock.
  };

  int64_t traceTime() const;
  void record(Command command, int64_t time);
  void traceCompleted();

  cl::CommandQueue queue_;
  Trace *trace_;
  int track_ = 0;
  std::deque<Command> untraced_;
  int64_t clockOffset_ = INT64_MIN; ///< The host's clock less the device's.
};

class Device {
public:
  /// Builds the plan's kernels. `label` starts the names of its tracks in the trace.
  Device(const FoundDevice &found, cl::Context context, const Plan &plan, const std::string &label,
         Trace *trace);

  const FoundDevice &found() const { return found_; }
  /// Throws `Error` if its work-groups are too large for the device.
  cl::Kernel makeKernel(const Step &step) const;
  /// Throws `Error` if the device cannot hold it.
  cl::Buffer allocate(int64_t size) const;
  cl::Buffer allocateWith(const void *contents, int64_t size) const;
  /// Returns once every queue can see the bytes.
  void write(const cl::Buffer &buffer, int64_t offset, const void *contents, int64_t size) const;
  /// Host memory that transfers reach without a copy, or null if there is no more. Any thread may
  /// ask for it.
  HostMemory allocatePinned(int64_t size) const;
  /// The most bytes that `allocate` gives.
  int64_t largestBuffer() const;

  Queue &uploads() { return uploads_; }
  Queue &kernels() { return kernels_; }
  Queue &downloads() { return downloads_; }
  void finish();
  /// For a run that is failing: commands may still use host memory, and PoCL can crash if the
  /// process ends with work queued.
  void drain() noexcept;

private:
  void build(const Plan &plan);
  void requireGroups(int64_t items, int64_t localBytes, const char *need) const;

  FoundDevice found_;
  cl::Context context_;
  cl::Program program_;
  cl::CommandQueue setUp_;
  Queue uploads_;
  Queue kernels_;
  Queue downloads_;
};

/// The caller's, or else a new one.
cl::Context contextFor(const FoundDevice &found);

/// Whether that much can be allocated now. OpenCL cannot say how much other programs have taken.
bool canAllocate(const FoundDevice &found, const cl::Context &context, int64_t bytes);

/// What a failed call means to the user.
std::string explain(const cl::Error &error);

} // namespace costream::runtime
