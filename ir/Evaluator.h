// Runs IR. Composite bodies, folded `init`s and the reference interpreter all run here.
#pragma once

#include "ir/StreamGraph.h"

#include <functional>

namespace costream {

/// Why code stopped before its end.
struct Fault {
  enum class Kind : uint8_t {
    Error,   ///< The program is wrong: a bad index or pointer, or a division by zero.
    Steps,   ///< The step budget is spent. The location is the loop or call that was running.
    Memory,  ///< Calls nest too deeply, or variables need too much memory.
    Refused, ///< A host function, or a print or `random()` that has no hook.
  };

  Kind kind = Kind::Error;
  Location location;
  std::string message;
};

/// No code can make it touch memory that is not the code's own, or overflow the native stack.
///
/// A pointer's bits name an object of this evaluator and an offset, so they mean nothing anywhere
/// else. Of the host functions it has `memcpy`, `memmove`, `memset`, `memcmp` and `strlen`.
///
/// A variable that the running code does not declare is *free*. The evaluator keeps a free variable
/// from its first use, when it holds its `contents` or else zero, until `forget`. Functions and
/// operators must outlive the evaluator, and must not change once they have run.
class Evaluator {
public:
  struct Hooks {
    std::function<void(std::string_view text)> print; ///< Gets all the text of one `Print`.
    std::function<double()> random;
  };

  /// One copy of an operator's state.
  enum class Instance : int32_t {};

  explicit Evaluator(Hooks hooks = {});
  ~Evaluator();

  /// Shared by everything that runs from now on; there is no limit at first. A step is one
  /// operation, load or jump, and takes a few nanoseconds.
  void setStepBudget(int64_t steps);
  int64_t stepsLeft() const;

  /// Variables declared at the top level of `block` become free, so later blocks can use them. A
  /// `Break`, `Continue` or `Return` that leaves `block` ends it.
  [[nodiscard]] std::optional<Fault> run(const Block &block);
  /// Needs a scalar, or a pointer, which gives a `U64`. For an aggregate, run an `Assign`.
  [[nodiscard]] std::variant<Value, Fault> evaluate(const ExprRef &expr);

  /// The memory of a free variable, to read or write. It stays where it is until `forget`.
  std::span<std::byte> bytesOf(const VariableRef &variable);
  /// Frees a free variable, if it is one. Pointers to it then fault.
  void forget(const Variable &variable);
  /// The size of all free variables that are local.
  int64_t freeLocalBytes() const;

  /// The state starts as zero. Instances of one operator share its translation.
  Instance instantiate(const Operator &op);
  [[nodiscard]] std::optional<Fault> init(Instance instance);
  /// Zeroes the output windows and runs `work` once. There is one address for each window.
  [[nodiscard]] std::optional<Fault> fire(Instance instance,
                                          std::span<const std::byte *const> inputs,
                                          std::span<std::byte *const> outputs);
  /// The memory of `Operator::state[index]`.
  std::span<std::byte> stateOf(Instance instance, size_t index);

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace costream
