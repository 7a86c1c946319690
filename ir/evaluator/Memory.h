// The objects that running code can reach, and the checked pointers into them.
#pragma once

#include "ir/Code.h"

#include <llvm/ADT/DenseMap.h>

namespace costream::evaluator {

/// An object's number in the high half and a byte offset in the low half, so that arithmetic and
/// comparisons inside one object work as they do on addresses. Null is 0.
using Pointer = uint64_t;

/// A variable that outlives calls. Code that has its address shares `bytes`, so that the address
/// stays valid.
struct Allocation {
  VariableRef variable;
  std::shared_ptr<std::byte> bytes;
  Pointer pointer = 0;

  std::span<std::byte> span() const { return {bytes.get(), size_t(variable->type.size())}; }
};

class Memory {
public:
  enum class Access : uint8_t { Read, Write };

  /// Holds the variable's `contents`, or else zero.
  Allocation allocate(const VariableRef &variable);

  /// The one allocation of a free variable.
  const Allocation &freeVariable(const VariableRef &variable);
  void forget(const Variable &variable);
  int64_t freeLocalBytes() const { return freeLocalBytes_; }

  /// Lets pointers reach `variable`, which lies at `bytes`, until `withdraw`.
  Pointer expose(const Variable &variable, std::byte *bytes);
  void withdraw(Pointer pointer) { objects_.erase(numberOf(pointer)); }

  /// From `pointer` to the end of its object, or nothing if that is less than `size` bytes.
  std::optional<std::span<std::byte>> resolve(Pointer pointer, uint64_t size, Access access) const;
  /// Says why `resolve` gave nothing.
  std::string explain(Pointer pointer, uint64_t size, Access access) const;

private:
  struct Object {
    const Variable *variable;
    std::span<std::byte> bytes;
  };

  /// Rounds, so that a pointer before the start of an object still names that object.
  static uint64_t numberOf(Pointer pointer) { return (pointer + (uint64_t{1} << 31)) >> 32; }
  static int64_t offsetOf(Pointer pointer) { return static_cast<int32_t>(pointer); }

  llvm::DenseMap<uint64_t, Object> objects_;
  llvm::DenseMap<const Variable *, Allocation> free_;
  int64_t freeLocalBytes_ = 0;
  uint32_t lastNumber_ = 0;
};

} // namespace costream::evaluator
