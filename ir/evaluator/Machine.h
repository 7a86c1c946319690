// Executes routines. Calls push frames on the heap, never on the native stack.
#pragma once

#include "ir/Evaluator.h"
#include "ir/evaluator/Routine.h"

#include <limits>
#include <unordered_map>

namespace costream::evaluator {

class Machine {
public:
  static constexpr size_t maxCallDepth = 1'000'000;
  static constexpr int64_t maxFrameBytes = int64_t{1} << 30; ///< Of all frames together.

  explicit Machine(Evaluator::Hooks hooks) : hooks_(std::move(hooks)) {}

  /// Gives the bits of the scalar that the routine returns, or 0.
  std::variant<uint64_t, Fault> run(const Routine &routine, std::span<const uint64_t> arguments);

  Memory memory;
  int64_t stepsLeft = std::numeric_limits<int64_t>::max();

private:
  struct Frame {
    const Routine *routine = nullptr;
    const Instruction *call = nullptr; ///< Where it waits for the next frame.
    std::vector<uint64_t> words;       ///< The registers, then the slots.
  };

  // These throw a `Fault`, which `run` catches.
  uint64_t execute();
  void push(const Routine &routine, std::span<const uint64_t> arguments, Location location);
  void pop();
  void call(const Instruction &instruction);
  uint64_t callHost(const Function &callee, Location location);
  void print(const Instruction &instruction);
  std::byte *resolve(Pointer pointer, uint64_t size, Memory::Access access, Location location);
  std::string_view stringAt(Pointer pointer, Location location);

  Frame &top() { return frames_[depth_ - 1]; }

  Evaluator::Hooks hooks_;
  std::unordered_map<const Function *, Routine> functions_;
  std::vector<Frame> frames_; ///< Those past `depth_` keep their memory for the next call.
  size_t depth_ = 0;
  int64_t frameBytes_ = 0;
  std::vector<uint64_t> arguments_;
  std::string text_;
};

} // namespace costream::evaluator
