#include "codegen/native/FormFunction.h"

#include "codegen/Dialect.h"
#include "codegen/Text.h"
#include "codegen/TileWriter.h"
#include "codegen/native/VectorPrinter.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace costream {
namespace {

class FormPrinter {
public:
  FormPrinter(const VectorPlan &plan, const VectorForm &form, const core::Lanes &lanes,
              std::span<const int64_t> prefetched)
      : plan_(plan), form_(form), prefetched_(prefetched), out_(form.flow, lanes),
        rows_(form.instances()) {}

  FormFunction run() {
    printTerms();
    const size_t rowBytes = llvm::alignTo(rows_[0].size(), sizeof(double));
    for (Bytes &row : rows_) {
      row.resize(rowBytes);
      llvm::append_range(result_.numbers, row);
    }
    result_.parameters = "(";
    for (size_t index = 0; index < result_.buffers.size(); ++index)
      result_.parameters += fmt::format("char *buffer{}, ", index);
    for (size_t stream = 0; stream < prefetched_.size(); ++stream) {
      result_.parameters += fmt::format("const char *ahead{}, ", stream);
      out_.addLine(fmt::format("ahead{} += {};", stream, prefetched_[stream]));
    }
    result_.parameters += "const char *numbers, long instances,\n"
                          "    long first, long end, long first_period, const char *lookups)";
    result_.body =
        fmt::format("for (long tile = first; tile < end; ++tile) {}\n", braced(out_.text()));
    if (form_.instances() > 1)
      result_.body = fmt::format("for (; instances > 0; --instances, numbers += {}) {}\n", rowBytes,
                                 braced(result_.body));
    return std::move(result_);
  }

private:
  struct Base {
    std::string name;
    int64_t firstAddress = 0; ///< In the first instance.
  };

  /// Each store comes as soon as its value does, which frees a register.
  void printTerms() {
    const Dataflow &flow = form_.flow;
    std::vector<llvm::SmallVector<size_t, 1>> storesOf(flow.terms.size());
    for (size_t index = 0; index < flow.stores.size(); ++index)
      storesOf[flow.stores[index].value.term].push_back(index);
    for (TermId id = 0; id < flow.size(); ++id) {
      printPrefetches(id);
      printTerm(id);
      for (const size_t index : storesOf[id]) {
        const auto [base, offset] =
            locate(flow.stores[index].target, flow.terms[id].type, form_.stores[index]);
        out_.addStore(id, base, offset);
      }
    }
  }

  /// They are spread evenly among the terms.
  void printPrefetches(TermId id) {
    for (size_t stream = 0; stream < prefetched_.size(); ++stream) {
      const int64_t lines = (prefetched_[stream] + core::lineBytes - 1) / core::lineBytes;
      const int64_t terms = form_.flow.size();
      for (int64_t line = id * lines / terms; line < (id + 1) * lines / terms; ++line)
        out_.addLine(fmt::format("__builtin_prefetch({}, 0, 2);",
                                 plus(fmt::format("ahead{}", stream), line * core::lineBytes)));
    }
  }

  void printTerm(TermId id) {
    const Term &term = form_.flow.terms[id];
    const Column &column = form_.leaves[id];
    if (term.kind == Term::Kind::Constant) {
      out_.addConstant(id, printNumber(term.type, column), !varies(column));
    } else if (term.kind == Term::Kind::Load) {
      const auto [base, offset] = locate(term.source, term.type, column);
      out_.addLoad(id, base, offset);
    } else if (term.kind == Term::Kind::Clock) {
      out_.addClock(id, fmt::format("first_period + tile * {}", plan_.tilePeriods()),
                    plan_.repeats);
    } else {
      out_.addOperation(id);
    }
  }

  /// A literal, or else a load from the instance's row.
  std::string printNumber(Scalar type, const Column &column) {
    auto valueOf = [type](int64_t bits) { return Value{type, static_cast<uint64_t>(bits)}; };
    if (!varies(column))
      return printLiteral(Dialect::Cpp, valueOf(column[0]));
    const size_t offset = llvm::alignTo(rows_[0].size(), sizeOf(type));
    for (auto [row, bits] : llvm::zip(rows_, column)) {
      row.resize(offset + sizeOf(type));
      valueOf(bits).store(&row[offset]);
    }
    const std::string_view name = typeName(Dialect::Cpp, type);
    std::string number = fmt::format("number{}", offset);
    out_.addLine(fmt::format("{0} {1} = *(const {0} *)({2});", name, number,
                             plus("numbers", static_cast<int64_t>(offset))));
    return number;
  }

  /// Accesses that stay the same distance apart in every instance share a pointer.
  std::pair<std::string, int64_t> locate(int32_t buffer, Scalar type, const Column &offsets) {
    Column addresses;
    for (const int64_t offset : offsets)
      addresses.push_back(plan_.buffers[buffer].addressOf(offset, sizeOf(type)));
    Column key{buffer, sizeOf(type)};
    for (const int64_t address : addresses)
      key.push_back(address - addresses[0]);
    const auto [entry, isNew] = bases_.try_emplace(std::move(key));
    Base &base = entry->second;
    if (isNew) {
      if (!llvm::is_contained(result_.buffers, buffer))
        result_.buffers.push_back(buffer);
      base = {fmt::format("at{}", bases_.size()), addresses[0]};
      const std::string start = printNumber(Scalar::I32, addresses);
      out_.addLine(fmt::format("char *{} = buffer{} + tile * {} + {};", base.name,
                               llvm::find(result_.buffers, buffer) - result_.buffers.begin(),
                               plan_.lanes * sizeOf(type), start));
    }
    return {base.name, addresses[0] - base.firstAddress};
  }

  const VectorPlan &plan_;
  const VectorForm &form_;
  std::span<const int64_t> prefetched_;
  VectorPrinter out_;
  FormFunction result_;
  std::vector<Bytes> rows_;
  /// By buffer and size, then each instance's distance from the first.
  std::map<Column, Base> bases_;
};

} // namespace

FormFunction printFormFunction(const VectorPlan &plan, const VectorForm &form,
                               const core::Lanes &lanes, std::span<const int64_t> prefetched) {
  return FormPrinter(plan, form, lanes, prefetched).run();
}

} // namespace costream
