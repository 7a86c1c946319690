// Prints scalar terms as C++ statements on vectors, with the helpers of runtime/native/Vectors.h.
#pragma once

#include "partition/native/CoreModel.h"

#include <llvm/ADT/SmallVector.h>

namespace costream {

/// The vector type that holds a register's worth of `lanes`, such as "f32x8".
std::string vectorTypeName(Scalar type, const core::Lanes &lanes);
/// The lines that declare those which `code` names.
std::string declareVectorTypes(std::string_view code);

/// Terms must come in order. Each but a leaf becomes a variable.
class VectorPrinter {
public:
  /// A vector that takes two registers is two variables, which compilers handle far better.
  using Parts = llvm::SmallVector<std::string, 2>;

  VectorPrinter(const Dataflow &flow, const core::Lanes &lanes)
      : flow_(flow), lanes_(lanes), values_(flow.terms.size()) {}

  /// `scalar` is an expression, which need not be a literal.
  void addConstant(TermId id, std::string scalar, bool isLiteral);
  void addLoad(TermId id, const std::string &base, int64_t offset);
  /// `first` is the first lane's period, and the lanes are `step` apart.
  void addClock(TermId id, std::string_view first, int64_t step);
  /// A `Lookup` reads from `lookups`.
  void addOperation(TermId id);
  void addStore(TermId id, const std::string &base, int64_t offset);
  void addLine(std::string_view line) { text_.append(line).append("\n"); }

  const std::string &text() const { return text_; }

private:
  struct Printed {
    Parts parts;
    std::string scalar; ///< Of a constant.
    bool isLiteral = false;
    /// A comparison's lanes of all ones, and their type. It gets `parts` only if those are used.
    Parts mask;
    Scalar maskType = Scalar::I32;
  };

  std::string nameOf(Scalar type) const { return vectorTypeName(type, lanes_); }
  /// Declares a variable for each part, from the text that `print` gives.
  Parts define(Scalar type, llvm::function_ref<std::string(int part)> print);
  std::string placeOf(Scalar type, const std::string &base, int64_t offset, int part) const;
  const Parts &partsOf(Use use);
  Parts maskOf(Use condition, Scalar chosen);
  /// `function` is a format, for a vector and the name of the type that it becomes.
  Parts resize(const Parts &from, Scalar fromType, Scalar type, std::string_view function);
  Parts convert(const Parts &from, Scalar fromType, Scalar type);
  std::string printOperation(const Term &term, int part);
  std::optional<std::string> printFloatOperation(const Term &term, std::span<const std::string> of);
  std::optional<std::string> printIntegerOperation(const Term &term,
                                                   std::span<const std::string> of);

  const Dataflow &flow_;
  const core::Lanes &lanes_;
  std::vector<Printed> values_;
  std::string text_;
  int names_ = 0;
};

} // namespace costream
