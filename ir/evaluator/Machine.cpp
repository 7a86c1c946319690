#include "ir/evaluator/Machine.h"

#include "runtime/Format.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <utility>

namespace costream::evaluator {
namespace {

using Code = Instruction::Code;
using Access = Memory::Access;

constexpr int64_t bytesPerStep = 32;

[[noreturn]] void fail(Fault::Kind kind, Location location, std::string message) {
  throw Fault{kind, location, std::move(message)};
}

[[noreturn]] void failSteps(Location location) {
  fail(Fault::Kind::Steps, location, "this runs for too many steps");
}

/// Names the last variable or field on the way to `place`.
std::string_view nameOfPlace(const Expr &place) {
  if (place.kind == Expr::Kind::Variable)
    return place.variable->name;
  if (place.kind == Expr::Kind::Member)
    return place.operands[0]->type.fields()[place.field].name;
  return place.operands.empty() ? "array" : nameOfPlace(*place.operands[0]);
}

[[noreturn]] void failIndex(const Expr &element, uint64_t bits) {
  const Expr &array = *element.operands[0];
  std::string index = toString(Value{element.operands[1]->type.scalar(), bits});
  int64_t length = array.type.length();
  std::string_view plural = length == 1 ? "" : "s";
  std::string_view name = nameOfPlace(array);
  if (array.variable && (array.variable->storage == Variable::Storage::Input ||
                         array.variable->storage == Variable::Storage::Output))
    fail(Fault::Kind::Error, element.location,
         fmt::format("'{}[{}]' is outside its window of {} token{}", name, index, length, plural));
  fail(Fault::Kind::Error, element.location,
       fmt::format("index {} is outside {}'{}', which has {} element{}", index,
                   array.kind == Expr::Kind::Element ? "a row of " : "", name, length, plural));
}

std::byte *toAddress(uint64_t bits) { return std::bit_cast<std::byte *>(bits); }

template <typename T>
uint64_t loadAs(const std::byte *from) {
  T number;
  std::memcpy(&number, from, sizeof number);
  return static_cast<uint64_t>(number);
}

// `Value::load` and `Value::store`, with sizes that the C++ compiler can see.
uint64_t load(Scalar type, const std::byte *from) {
  switch (type) {
  case Scalar::I8: return loadAs<int8_t>(from);
  case Scalar::U8: return loadAs<uint8_t>(from);
  case Scalar::I16: return loadAs<int16_t>(from);
  case Scalar::U16: return loadAs<uint16_t>(from);
  case Scalar::I32: return loadAs<int32_t>(from);
  case Scalar::U32:
  case Scalar::F32: return loadAs<uint32_t>(from);
  default: return loadAs<uint64_t>(from);
  }
}

void store(Scalar type, std::byte *to, uint64_t bits) {
  switch (sizeOf(type)) {
  case 1: std::memcpy(to, &bits, 1); break;
  case 2: std::memcpy(to, &bits, 2); break;
  case 4: std::memcpy(to, &bits, 4); break;
  default: std::memcpy(to, &bits, 8); break;
  }
}

void appendValue(std::string &text, Value value) {
  if (isFloat(value.type))
    runtime::appendReal(text, value.asReal());
  else if (sizeOf(value.type) == 1)
    text += static_cast<char>(value.bits);
  else if (isSignedInteger(value.type))
    runtime::appendSigned(text, value.asInteger());
  else
    runtime::appendUnsigned(text, value.bits);
}

int64_t frameBytesOf(const Routine &routine) {
  return std::ssize(routine.registers) * 8 + routine.slotBytes;
}

} // namespace

std::variant<uint64_t, Fault> Machine::run(const Routine &routine,
                                           std::span<const uint64_t> arguments) {
  try {
    push(routine, arguments, routine.instructions.front().location);
    return execute();
  } catch (Fault &fault) {
    while (depth_ > 0)
      pop();
    return std::move(fault);
  }
}

void Machine::push(const Routine &routine, std::span<const uint64_t> arguments, Location location) {
  int64_t bytes = frameBytesOf(routine);
  if (depth_ == maxCallDepth)
    fail(Fault::Kind::Memory, location,
         fmt::format("calls nest more than {} deep; is the recursion endless?", maxCallDepth));
  if (bytes > maxFrameBytes - frameBytes_)
    fail(Fault::Kind::Memory, location,
         fmt::format("local variables need more than {} MiB{}", maxFrameBytes >> 20,
                     depth_ > 100 ? "; is the recursion endless?" : ""));
  if (depth_ == frames_.size())
    frames_.emplace_back();
  Frame &frame = frames_[depth_++];
  frameBytes_ += bytes;
  frame.routine = &routine;
  frame.call = nullptr;
  if (frame.words.size() < static_cast<size_t>(bytes / 8))
    frame.words.assign(bytes / 8, 0);

  uint64_t *registers = frame.words.data();
  uint64_t *slots = std::copy(routine.registers.begin(), routine.registers.end(), registers);
  std::copy(arguments.begin(), arguments.end(), registers);
  for (const Routine::Slot &slot : routine.slots)
    registers[slot.address] = std::bit_cast<uint64_t>(slots) + slot.offset;
  for (const Routine::Exposure &exposure : routine.exposures)
    registers[exposure.pointer] =
        memory.expose(*exposure.variable, toAddress(registers[exposure.address]));
}

void Machine::pop() {
  Frame &frame = frames_[--depth_];
  frameBytes_ -= frameBytesOf(*frame.routine);
  for (const Routine::Exposure &exposure : frame.routine->exposures)
    memory.withdraw(frame.words[exposure.pointer]);
  // Else a large frame would stay behind at every depth where one has been.
  constexpr size_t wordsWorthKeeping = 4096;
  if (depth_ > 0 && frame.words.size() > wordsWorthKeeping)
    frame.words = std::vector<uint64_t>();
}

uint64_t Machine::execute() {
  uint64_t *r = nullptr;
  const Instruction *first = nullptr;
  const Instruction *next = nullptr;
  auto resume = [&] {
    r = top().words.data();
    first = top().routine->instructions.data();
    next = top().call ? std::exchange(top().call, nullptr) + 1 : first;
  };
  resume();

  // Counted here, where it can stay in a register, and settled at each repeat, call and return.
  int64_t steps = 0;
  auto settle = [&] { return (stepsLeft -= std::exchange(steps, 0)) >= 0; };

  for (;; ++steps) {
    const Instruction &i = *next++;
    switch (i.code) {
    case Code::Move: r[i.to] = r[i.a]; break;
    case Code::Compute: r[i.to] = i.compute(r[i.a], r[i.b], r[i.c]); break;
    case Code::CheckDivisor:
      if (r[i.a] == 0)
        fail(Fault::Kind::Error, i.location, "integer division by zero");
      break;
    case Code::Index:
      if (r[i.b] >= i.count)
        failIndex(*i.element, r[i.b]);
      r[i.to] = r[i.a] + i.offset + r[i.b] * i.size;
      break;
    case Code::Load: r[i.to] = load(i.scalar, toAddress(r[i.a] + i.offset)); break;
    case Code::Store: store(i.scalar, toAddress(r[i.a] + i.offset), r[i.b]); break;
    case Code::Copy:
      std::memmove(toAddress(r[i.a]), toAddress(r[i.b]), i.size);
      steps += i.size / bytesPerStep;
      break;
    case Code::Zero:
      std::memset(toAddress(r[i.a]), 0, i.size);
      steps += i.size / bytesPerStep;
      break;
    case Code::Resolve:
      r[i.to] = std::bit_cast<uint64_t>(resolve(r[i.a], i.size, i.access, i.location));
      break;
    case Code::Jump: next = first + i.count; break;
    case Code::JumpIfZero:
      if (r[i.a] == 0)
        next = first + i.count;
      break;
    case Code::Repeat:
      if (!settle())
        failSteps(i.location);
      next = first + i.count;
      break;
    case Code::Call:
      if (!settle())
        failSteps(i.location);
      call(i);
      resume();
      break;
    case Code::Return:
    case Code::End: {
      settle();
      uint64_t result = i.code == Code::Return ? r[i.a] : 0;
      if (depth_ == 1) {
        pop();
        return result;
      }
      Frame &caller = frames_[depth_ - 2];
      uint64_t &destination = caller.words[caller.call->to];
      if (i.code == Code::Return && i.size > 0)
        std::memmove(toAddress(destination), toAddress(result), i.size);
      else if (i.code == Code::Return)
        destination = result;
      pop();
      resume();
      break;
    }
    case Code::Random:
      if (!hooks_.random)
        fail(Fault::Kind::Refused, i.location, "'random' works only inside an operator");
      r[i.to] = std::bit_cast<uint64_t>(hooks_.random());
      break;
    case Code::Print: print(i); break;
    }
  }
}

void Machine::call(const Instruction &instruction) {
  Frame &caller = top();
  caller.call = &instruction;
  const Routine::CallSite &site = caller.routine->calls[instruction.count];
  arguments_.clear();
  for (Register argument : site.arguments)
    arguments_.push_back(caller.words[argument]);

  if (!site.callee->body) {
    uint64_t result = callHost(*site.callee, instruction.location);
    if (site.callee->result.isScalar())
      caller.words[instruction.to] = Value::ofInteger(site.callee->result.scalar(), result).bits;
    else if (site.callee->result.kind() == Type::Kind::Pointer)
      caller.words[instruction.to] = result;
    return;
  }
  if (!site.routine) {
    auto [entry, isNew] = functions_.try_emplace(site.callee);
    if (isNew)
      entry->second = translateFunction(*site.callee, memory);
    site.routine = &entry->second;
  }
  push(*site.routine, arguments_, instruction.location);
  stepsLeft -= frameBytesOf(*site.routine) / bytesPerStep;
}

uint64_t Machine::callHost(const Function &callee, Location location) {
  const std::string &name = callee.name;
  if (name == "strlen" && arguments_.size() == 1) {
    size_t length = stringAt(arguments_[0], location).size();
    stepsLeft -= length / bytesPerStep;
    return length;
  }
  bool copies = name == "memcpy" || name == "memmove";
  if (arguments_.size() != 3 || !(copies || name == "memset" || name == "memcmp"))
    fail(Fault::Kind::Refused, location,
         fmt::format("only a compiled operator can call the host function '{}'", name));

  uint64_t size = arguments_[2];
  auto bytes = [&](size_t argument, Access access) {
    return resolve(arguments_[argument], size, access, location);
  };
  if (size == 0)
    return name == "memcmp" ? 0 : arguments_[0];
  std::byte *first = bytes(0, name == "memcmp" ? Access::Read : Access::Write);
  stepsLeft -= size / bytesPerStep;
  if (name == "memcmp")
    return std::memcmp(first, bytes(1, Access::Read), size);
  if (copies)
    std::memmove(first, bytes(1, Access::Read), size);
  else
    std::memset(first, static_cast<unsigned char>(arguments_[1]), size);
  return arguments_[0];
}

void Machine::print(const Instruction &instruction) {
  if (!hooks_.print)
    fail(Fault::Kind::Refused, instruction.location, "printing works only inside an operator");
  const Routine::PrintSite &site = top().routine->prints[instruction.count];
  text_.clear();
  auto value = site.values.begin();
  for (const auto &item : site.print->items) {
    const auto *expr = std::get_if<ExprRef>(&item);
    if (!expr) {
      text_ += std::get<std::string>(item);
      continue;
    }
    uint64_t bits = top().words[*value++];
    if ((*expr)->type.isScalar())
      appendValue(text_, {(*expr)->type.scalar(), bits});
    else
      runtime::appendString(text_,
                            bits == 0 ? nullptr : stringAt(bits, instruction.location).data());
  }
  hooks_.print(text_);
}

std::byte *Machine::resolve(Pointer pointer, uint64_t size, Access access, Location location) {
  std::optional<std::span<std::byte>> bytes = memory.resolve(pointer, size, access);
  if (!bytes)
    fail(Fault::Kind::Error, location, memory.explain(pointer, size, access));
  return bytes->data();
}

std::string_view Machine::stringAt(Pointer pointer, Location location) {
  const auto *start = reinterpret_cast<const char *>(resolve(pointer, 1, Access::Read, location));
  std::string_view rest(start, memory.resolve(pointer, 1, Access::Read)->size());
  size_t length = rest.find('\0');
  if (length == std::string_view::npos)
    fail(Fault::Kind::Error, location, "this string has no terminating zero");
  return rest.substr(0, length);
}

} // namespace costream::evaluator
