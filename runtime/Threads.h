// What a thread needs in order to run the user's code.
#pragma once

#include <cstddef>
#include <functional>

namespace costream::runtime {

/// Operators keep their locals on the stack, and may recurse, so they run on 1 GiB of their own
/// whichever thread calls them. Only the pages in use cost memory.
class OperatorStack {
public:
  OperatorStack() = default;
  ~OperatorStack();
  OperatorStack(const OperatorStack &) = delete;
  OperatorStack &operator=(const OperatorStack &) = delete;

  /// `work` also gets the default floating-point modes: an audio thread may flush denormals.
  void run(const std::function<void()> &work);

private:
  void map();

  void *memory_ = nullptr;
  size_t size_ = 0;
};

/// Threads that start during its life get this much stack, even those of a library, or less if
/// the address space is limited.
class DefaultStackSize {
public:
  explicit DefaultStackSize(size_t size);
  ~DefaultStackSize();
  DefaultStackSize(const DefaultStackSize &) = delete;
  DefaultStackSize &operator=(const DefaultStackSize &) = delete;

private:
  size_t size_;
  size_t previous_;
};

/// Pointers and recursion are beyond the compiler's checks. If this thread crashes during the
/// guard's life, the process names the operator and exits with status 1.
class CrashGuard {
public:
  /// Does nothing without a name.
  explicit CrashGuard(const char *operatorName);
  ~CrashGuard();
  CrashGuard(const CrashGuard &) = delete;
  CrashGuard &operator=(const CrashGuard &) = delete;

  /// Call it after any OpenCL driver has loaded, since some install handlers of their own.
  static void installHandlers();
};

/// The cores that this process may use.
int availableCores();

} // namespace costream::runtime
