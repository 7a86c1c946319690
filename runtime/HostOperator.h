// What a generated CPU operator offers the runtime, and may ask of it. As light as Plan.h.
#pragma once

#include "runtime/Random.h"

#include <cstddef>
#include <cstdint>

namespace costream::runtime {

class PrintBuffer;

/// Thrown by `Context::fault`.
struct Fault {
  int32_t site;
};

/// One instance's link to the run.
struct Context {
  RandomStream random; ///< `random.next()` is the language's `random()`.
  PrintBuffer *prints = nullptr;
  /// An operator that can fault stores here which firing of this call to `fire` it is in, from 0.
  int64_t firing = 0;
  const void *constants = nullptr; ///< The runtime copies `HostOperator::constants` here.
  void *globals = nullptr;         ///< The run's block of `Plan::globals`.

  void printText(const char *text, size_t size);
  void printString(const char *text); ///< A C string.
  void printCharacter(char character);
  void printSigned(int64_t number);
  void printUnsigned(uint64_t number);
  void printReal(double number);

  /// `site` is a number in `Plan::faultSites`.
  [[noreturn]] static void fault(int32_t site) { throw Fault{site}; }
};

/// One thread's link to the run, in a native kernel.
struct NativeContext : Context {
  int64_t firstTile = 0;
  char *scratch = nullptr; ///< Aligned to a cache line. It holds garbage.
  int64_t firstItem = 0;   ///< For a `NativeStep`, as is `endItem`.
  int64_t endItem = 0;
};

/// A pointer that knows the variable it was made from. Locals, parameters and results keep that
/// knowledge; memory and host functions hold plain addresses, which are only known not to be null.
class BoundedPointer {
public:
  BoundedPointer(char *address = nullptr) : address_(reinterpret_cast<uintptr_t>(address)) {}
  static BoundedPointer to(const void *variable, size_t size) {
    BoundedPointer pointer;
    pointer.address_ = pointer.low_ = reinterpret_cast<uintptr_t>(variable);
    pointer.high_ = pointer.low_ + size;
    return pointer;
  }

  operator char *() const { return reinterpret_cast<char *>(address_); }

  BoundedPointer advanced(int64_t bytes) const {
    BoundedPointer pointer = *this;
    pointer.address_ += bytes;
    return pointer;
  }

  template <typename T>
  T &access(int32_t site) const {
    if (address_ < low_ || address_ > high_ || high_ - address_ < sizeof(T))
      Context::fault(site);
    return *reinterpret_cast<T *>(address_);
  }

private:
  uintptr_t address_;
  uintptr_t low_ = 4096; ///< Past the page that null points into.
  uintptr_t high_ = INTPTR_MAX;
};

/// The code that the instances of one operator share. It runs with 1 GiB of stack.
struct HostOperator {
  const char *name;
  /// Each instance has this many bytes of state, which start as zero and are aligned to 16.
  size_t stateSize;
  /// May be null.
  void (*init)(void *state, Context &context);
  /// Does `count` firings. For each edge, in the node's order, it gets the first firing's window;
  /// later windows follow at the edge's rate. Outputs hold garbage and overlap nothing else. Null
  /// for an operator that fires in a kernel.
  void (*fire)(void *state, Context &context, const void *const *inputs, void *const *outputs,
               int64_t count);
  /// Whether `fire` can print.
  bool prints = false;
  /// Lets operators that differ only in their constants share `init` and `fire`.
  const void *constants = nullptr;
  /// Whether a firing only turns its input windows into its outputs, and so needs no earlier one.
  bool isPure = false;
  bool callsHost = false; ///< In `init` or in `fire`: a function that the program links.
};

} // namespace costream::runtime
