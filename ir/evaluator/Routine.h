// Code in the form that the evaluator runs: flat instructions on numbered registers, with every
// name and type already looked up.
#pragma once

#include "ir/StreamGraph.h"
#include "ir/evaluator/Memory.h"

namespace costream::evaluator {

/// Indexes a frame's 64-bit registers. One holds a `Value::bits`, a `Pointer`, or a native address
/// that has been checked. Running code can neither see nor forge a native address.
using Register = int32_t;

struct Instruction {
  enum class Code : uint8_t {
    Move,         ///< to = a
    Compute,      ///< to = compute(a, b, c)
    CheckDivisor, ///< Faults if `a` is zero.
    Index,        ///< to = a + offset + b * size. Faults unless b < count.
    Load,         ///< to = the `scalar` at a + offset
    Store,        ///< The `scalar` at a + offset = b
    Copy,         ///< `size` bytes to address `a` from address `b`.
    Zero,         ///< `size` bytes at address `a`.
    Resolve,      ///< to = the address of the `size` bytes at pointer `a`, fit for `access`.
    Jump,         ///< To instruction `count`.
    JumpIfZero,   ///< The same, if `a` is zero.
    Repeat,       ///< The same, backwards. Faults if the budget is spent.
    Call,         ///< `calls[count]`. The result goes in `to`, or an aggregate at address `to`.
    Return,       ///< Gives the scalar `a`, or if there is a `size`, the aggregate at address `a`.
    End,          ///< Returns nothing.
    Random,       ///< to = random()
    Print,        ///< `prints[count]`.
  };

  Code code;
  Scalar scalar = Scalar::I32;
  Memory::Access access = Memory::Access::Read;
  Register to = 0;
  Register a = 0;
  Register b = 0;
  Register c = 0;
  Location location;
  int64_t offset = 0;
  int64_t size = 0;
  uint64_t count = 0;
  Computation compute = nullptr;
  const Expr *element = nullptr; ///< What an `Index` stands for, to word its fault.
};

struct Routine {
  struct CallSite {
    const Function *callee;
    std::vector<Register> arguments;          ///< The address of an aggregate.
    mutable const Routine *routine = nullptr; ///< Found by the first call.
  };

  struct PrintSite {
    const Print *print;
    std::vector<Register> values; ///< One for each item that is an expression.
  };

  /// A variable that lies in the frame, after the registers.
  struct Slot {
    Register address;
    int64_t offset;
  };

  /// A variable that pointers can reach while the frame lives.
  struct Exposure {
    const Variable *variable;
    Register address;
    Register pointer;
  };

  std::vector<Instruction> instructions;
  /// How a frame's registers start. The caller then puts its arguments in the first of them.
  std::vector<uint64_t> registers;
  std::vector<Slot> slots;
  int64_t slotBytes = 0;
  std::vector<Exposure> exposures;
  std::vector<CallSite> calls;
  std::vector<PrintSite> prints;
  std::vector<Allocation> freeVariables;
};

/// Needs a function with a body.
Routine translateFunction(const Function &function, Memory &memory);

/// The arguments are the address of and the pointer to each state variable, then the address of
/// each input and of each output.
Routine translateOperator(const Operator &op, const Block &block, Memory &memory);

/// Takes no arguments. The variables that `block` declares at its top level are free.
Routine translateFragment(const Block &block, Memory &memory);

} // namespace costream::evaluator
