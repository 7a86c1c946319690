// What the functions of one generated source file share.
#pragma once

#include "codegen/Dialect.h"
#include "codegen/Kernel.h"
#include "codegen/LateTables.h"

#include <map>
#include <unordered_map>

namespace costream {

class Diagnostics;

/// The checks that can fail at run time, numbered across the whole program.
class FaultSites {
public:
  struct Site {
    std::string position;
    std::string message;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0.
    auto operator<=>(const Site &) const = default;
  };

  /// Equal sites get one number.
  int add(Site site);
  const std::vector<Site> &all() const { return sites_; }

private:
  std::vector<Site> sites_;
  std::map<Site, int> numbers_;
};

/// Names and declares types, globals, tables and functions as the code comes to need them. Its
/// names end in a letter and a number, so they never collide with a local's.
class Module {
public:
  Module(Dialect dialect, const Diagnostics &diags, FaultSites &sites)
      : dialect_(dialect), diags_(diags), sites_(sites) {}

  Dialect dialect() const { return dialect_; }
  TablePool &tables() { return tables_; }
  LateTables &lateTables() { return lateTables_; }

  /// A C declaration, such as "float h[4]". `declarator` may be empty, or a pointer: "*h".
  std::string declare(const Type &type, std::string declarator);
  /// Likewise for a local, a parameter or a result. A pointer among them keeps its bounds, unless
  /// other pointers can reach it, since they expect a plain address.
  std::string declareValue(const Type &type, std::string declarator, bool isEscaped);
  static std::string nameOfField(const Type &type, int field);

  /// The struct that holds the globals of one run.
  static constexpr std::string_view globalsType = "GlobalVariables";
  /// Fixes their order, so that several modules agree on it.
  void declareGlobals(std::span<const VariableRef> globals);
  /// Says that no global changes while this module's code runs, as is so for kernels.
  void fixGlobals() { hasFixedGlobals_ = true; }
  bool hasFixedGlobals() const { return hasFixedGlobals_; }
  /// Needs a `Global` or an `Extern`, and gives its member of `globalsType`.
  const std::string &nameOf(const Variable &global);
  const std::string &nameOf(const Function &function);
  /// The head of a function's definition. Before `parameters` come `hiddenArguments`.
  std::string printSignature(const Function &function, std::span<const std::string> parameters);
  /// What each function with a body is given, so that it can do all that an operator can.
  std::string_view hiddenArguments() const;

  void define(const Function &function, const std::string &text, SiteRange sites);
  /// The sites in the function's own body; or nothing, if it is not defined yet.
  std::optional<SiteRange> sitesOf(const Function &function) const;

  int addFaultSite(Location location, std::string message);
  /// "app.cos:12", safe in a comment; empty for nowhere.
  std::string describeLine(Location location) const;

  /// Everything that was declared or defined, in an order that compiles.
  std::string text() const;

private:
  std::string nameOfStruct(const Type &type);

  Dialect dialect_;
  const Diagnostics &diags_;
  FaultSites &sites_;
  TablePool tables_;
  LateTables lateTables_;
  std::unordered_map<std::string, std::string> structsByBody_;
  std::unordered_map<const void *, std::string> names_;
  std::unordered_map<const Function *, SiteRange> defined_;
  std::string types_;
  std::string globals_;
  std::string declarations_;
  std::string definitions_;
  bool hasFixedGlobals_ = false;
};

} // namespace costream
