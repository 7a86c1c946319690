#include "codegen/native/VectorPrinter.h"

#include "codegen/Dialect.h"
#include "codegen/Prelude.h"
#include "codegen/TileWriter.h"

#include <fmt/format.h>

namespace costream {
namespace {

constexpr std::string_view plainConversion = "__builtin_convertvector({}, {})";

std::string vectorName(Scalar type, int lanes) {
  return fmt::format("{}x{}", suffixOf(type), lanes);
}

Scalar maskTypeFor(Scalar type) { return sizeOf(type) == 8 ? Scalar::I64 : Scalar::I32; }

/// Without the instruction, a fused multiply-add is a slow call.
bool hasFma([[maybe_unused]] Vectors vectors) {
#ifdef __x86_64__
  return vectors != Vectors::Basic;
#else
  return true;
#endif
}

} // namespace

std::string vectorTypeName(Scalar type, const core::Lanes &lanes) {
  return vectorName(type, lanes.count / lanes.registersFor(type));
}

std::string declareVectorTypes(std::string_view code) {
  std::string text;
  for (const Scalar type :
       {Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64, Scalar::F32, Scalar::F64})
    for (const int lanes : {2, 4, 8, 16})
      if (const std::string name = vectorName(type, lanes); code.find(name) != std::string::npos)
        text += fmt::format("COSTREAM_VECTOR({}, {}, {});\n", name, typeName(Dialect::Cpp, type),
                            lanes);
  return text;
}

VectorPrinter::Parts VectorPrinter::define(Scalar type,
                                           llvm::function_ref<std::string(int)> print) {
  Parts names;
  for (int part = 0; part < lanes_.registersFor(type); ++part) {
    const std::string value = print(part);
    names.push_back(fmt::format("v{}", ++names_));
    // Not `const`, which would have the compiler try to evaluate each chain.
    text_ += fmt::format("{} {} = {};\n", nameOf(type), names.back(), withoutParentheses(value));
  }
  return names;
}

void VectorPrinter::addConstant(TermId id, std::string scalar, bool isLiteral) {
  const Scalar type = flow_.terms[id].type;
  // Taking zero away changes no number, not even -0.0, so it is a free broadcast.
  values_[id].parts.assign(lanes_.registersFor(type),
                           fmt::format("({} - {}{{}})", scalar, nameOf(type)));
  values_[id].scalar = std::move(scalar);
  values_[id].isLiteral = isLiteral;
}

std::string VectorPrinter::placeOf(Scalar type, const std::string &base, int64_t offset,
                                   int part) const {
  return fmt::format("*({}_at *)({})", nameOf(type),
                     plus(base, offset + int64_t{part} * core::unitOf(lanes_.vectors).bytes));
}

void VectorPrinter::addLoad(TermId id, const std::string &base, int64_t offset) {
  const Scalar type = flow_.terms[id].type;
  values_[id].parts = define(type, [&](int part) { return placeOf(type, base, offset, part); });
}

void VectorPrinter::addStore(TermId id, const std::string &base, int64_t offset) {
  const Parts &parts = partsOf({id});
  for (int part = 0; part < std::ssize(parts); ++part)
    text_ += fmt::format("{} = {};\n", placeOf(flow_.terms[id].type, base, offset, part),
                         withoutParentheses(parts[part]));
}

void VectorPrinter::addClock(TermId id, std::string_view first, int64_t step) {
  const Scalar type = flow_.terms[id].type;
  const int64_t apart = step * lanes_.count / lanes_.registersFor(type);
  const std::string start =
      sizeOf(type) == 8 ? std::string(first) : fmt::format("min_i64({}, 1L << 30)", first);
  values_[id].parts = define(type, [&](int part) {
    return fmt::format("ramp<{}>({}, {})", nameOf(type), plus(start, part * apart), step);
  });
}

const VectorPrinter::Parts &VectorPrinter::partsOf(Use use) {
  Printed &value = values_[use.term];
  if (value.parts.empty()) {
    const Parts ones = maskOf(use, Scalar::I32);
    value.parts = define(Scalar::I32, [&](int part) { return "-" + ones[part]; });
  }
  return value.parts;
}

VectorPrinter::Parts VectorPrinter::maskOf(Use condition, Scalar chosen) {
  Printed &value = values_[condition.term];
  if (value.mask.empty())
    value.mask = define(Scalar::I32, [&](int part) { return value.parts[part] + " != 0"; });
  return convert(value.mask, value.maskType, maskTypeFor(chosen));
}

VectorPrinter::Parts VectorPrinter::resize(const Parts &from, Scalar fromType, Scalar type,
                                           std::string_view function) {
  const int lanesInPart =
      lanes_.count / std::max(lanes_.registersFor(fromType), lanes_.registersFor(type));
  auto apply = [&](const std::string &vector) {
    return fmt::format(fmt::runtime(function), vector, vectorName(type, lanesInPart));
  };
  return define(type, [&](int part) {
    if (std::ssize(from) < lanes_.registersFor(type))
      return apply(fmt::format("halfOf<{}>({})", part, from[0]));
    if (std::ssize(from) > lanes_.registersFor(type))
      return fmt::format("joined({}, {})", apply(from[0]), apply(from[1]));
    return apply(from[part]);
  });
}

VectorPrinter::Parts VectorPrinter::convert(const Parts &from, Scalar fromType, Scalar type) {
  if (type == fromType)
    return from;
  if (isFloat(type) || !isFloat(fromType))
    return resize(from, fromType, type, plainConversion);
  if (sizeOf(fromType) < sizeOf(type))
    return convert(convert(from, fromType, Scalar::F64), Scalar::F64, type);
  return resize(from, fromType, type,
                sizeOf(fromType) == sizeOf(type) ? "saturated<{1}>({0})" : "clamped<{1}>({0})");
}

void VectorPrinter::addOperation(TermId id) {
  const Term &term = flow_.terms[id];
  const Use first = term.uses[0];
  Printed &value = values_[id];
  if (term.kind == Term::Kind::Lookup) {
    const std::string offsets = partsOf(first)[0];
    const bool isSplit = lanes_.registersFor(term.type) > 1;
    value.parts = define(term.type, [&](int part) {
      return fmt::format("lookUp<{}>(lookups, {})", nameOf(term.type),
                         isSplit ? fmt::format("halfOf<{}>({})", part, offsets) : offsets);
    });
  } else if (term.op == Op::Convert) {
    value.parts = convert(partsOf(first), flow_[first].type, term.type);
  } else if (term.op == Op::Select) {
    const Parts mask = maskOf(first, term.type);
    value.parts = define(term.type, [&](int part) {
      const std::string then = partsOf(term.uses[1])[part];
      return fmt::format("{} ? {} : {}", mask[part], then, partsOf(term.uses[2])[part]);
    });
  } else if (isComparison(term.op)) {
    value.maskType = maskTypeFor(flow_[first].type);
    value.mask = define(value.maskType, [&](int part) { return printOperation(term, part); });
  } else {
    value.parts = define(term.type, [&](int part) { return printOperation(term, part); });
  }
}

std::string VectorPrinter::printOperation(const Term &term, int part) {
  std::vector<std::string> vectors;
  for (const Use operand : term.operands())
    vectors.push_back(partsOf(operand)[part]);
  if (isComparison(term.op) || (term.op >= Op::Negate && term.op <= Op::Multiply))
    return printPlainOp(term.op, vectors);
  if (std::optional<std::string> text = isFloat(term.type) ? printFloatOperation(term, vectors)
                                                           : printIntegerOperation(term, vectors))
    return *text;
  const std::string names[] = {"a", "b", "c"};
  const std::span<const std::string> scalars(names, term.arity);
  return fmt::format("eachLane<{}>([](auto {}) {{ return {}; }}, {})", nameOf(term.type),
                     fmt::join(scalars, ", auto "),
                     printOp(Dialect::Cpp, term.op, term.type, term.type, scalars),
                     fmt::join(vectors, ", "));
}

std::optional<std::string> VectorPrinter::printFloatOperation(const Term &term,
                                                              std::span<const std::string> of) {
  const bool keepsBits = lanes_.isStrict || term.isExact;
  if (term.op == Op::Divide)
    return printPlainOp(term.op, of);
  if (term.op == Op::Remainder || (isLibraryFunction(term.op) && keepsBits))
    return std::nullopt;
  if (term.op == Op::Fma && !hasFma(lanes_.vectors) && !keepsBits)
    return fmt::format("{} * {} + {}", of[0], of[1], of[2]);
  return fmt::format("vector_{}({})", term.op == Op::Abs ? "fabs" : spellingOf(term.op),
                     fmt::join(of, ", "));
}

std::optional<std::string> VectorPrinter::printIntegerOperation(const Term &term,
                                                                std::span<const std::string> of) {
  const Use last = term.operands().back();
  const Printed &second = values_[last.term];
  switch (term.op) {
  case Op::Abs: return fmt::format("{0} < 0 ? -{0} : {0}", of[0]);
  case Op::Min: return fmt::format("{0} < {1} ? {0} : {1}", of[0], of[1]);
  case Op::Max: return fmt::format("{0} > {1} ? {0} : {1}", of[0], of[1]);
  case Op::ShiftLeft:
  case Op::ShiftRight:
    return printOp(Dialect::Cpp, term.op, term.type, term.type,
                   std::array{of[0], second.scalar.empty() ? of[1] : second.scalar});
  case Op::Divide:
  case Op::Remainder:
    if (isSignedInteger(term.type) && !(second.isLiteral && flow_[last].value().asInteger() != -1))
      return std::nullopt;
    [[fallthrough]];
  default: return printPlainOp(term.op, of);
  }
}

} // namespace costream
