// Runs composite bodies to build the graph. It walks their statements itself, and hands each
// expression, and each loop that only computes, to the evaluator.
//
// RunComposites.cpp has the control flow, Instantiate.cpp the calls of composites and operators,
// and Structures.cpp pipelines and splitjoins.
#pragma once

#include "frontend/Lowering.h"
#include "frontend/Operators.h"

namespace costream {

class Elaborator {
public:
  Elaborator(Program &program, const ast::Unit &unit);
  ~Elaborator();

  /// The graph of `Main`; or nothing, after errors. `path` names the program in them.
  std::optional<StreamGraph> run(const std::string &path);

private:
  using Streams = std::vector<Stream *>;

  /// `outputs = callee(inputs)(arguments)`, where all but the callee may be missing.
  struct Heading {
    ast::Exprs outputs;
    const ast::Expr *callee = nullptr;
    ast::Exprs inputs;
    std::optional<ast::Exprs> arguments;
  };

  struct Router {
    const ast::Expr *call = nullptr;
    std::vector<int64_t> weights;
  };

  /// What an `add` asks for. A structure's body runs to its end before any of it is built, since
  /// only then is it known which stage writes the structure's output, and so with which type.
  struct Stage {
    Location location;
    const ast::Expr *callee = nullptr; ///< Null for a pipeline or a splitjoin.
    std::vector<Operand> arguments;
    bool isSplitjoin = false;
    bool isBroken = false; ///< Its body had an error, so stages may be missing.
    std::vector<Stage> stages;
    Router split;
    Router join;
  };

  /// One instance of a composite that is being built.
  struct Frame {
    Location location;
    std::string path;
    std::string description; ///< "Fft(n = 256)"
  };

  /// A scope whose variables the evaluator holds.
  class LiveScope : public Scope {
  public:
    LiveScope(Elaborator &owner, Scope &parent);
    ~LiveScope();

  private:
    Elaborator &owner_;
    Scope *outer_;
  };

  enum class Flow : uint8_t { Next, Break, Continue };

  /// Calling a composite or going round a loop costs about as much as this many evaluator steps.
  static constexpr int64_t stepsPerAction = 200;

  Lowering lowering() { return {program_, *scope_, Lowering::Site::Composite}; }
  NodeId addNode(Node::Kind kind, std::string_view name, Location location);
  void checkSize(size_t count, Location location);

  // RunComposites.cpp
  void runBody(const ast::Stmt &body);
  Flow runAll(std::span<const ast::Stmt *const> statements);
  Flow run(const ast::Stmt &stmt);
  Flow runScoped(const ast::Stmt *stmt);
  void runLoop(const ast::Stmt &stmt);
  Flow runSwitch(const ast::Stmt &stmt);
  void runExpression(const ast::Expr &expr);
  bool onlyComputes(const ast::Stmt &stmt);
  void explain(Diagnostics::Report &report) const;

  // Instantiate.cpp
  static std::optional<Heading> headingOf(const ast::Expr &expr);
  std::optional<Heading> compositeCallOf(const ast::Expr &expr);
  Streams streamsOf(const ast::Exprs &names, bool areOutputs = false);
  std::vector<Operand> evaluateAll(std::span<const ast::Expr *const> arguments);
  const ast::Composite *compositeOf(const ast::Expr &name);
  void callComposite(Heading heading);
  void instantiate(const ast::Composite &composite, const std::vector<Operand> &arguments,
                   const Streams &inputs, const Streams &outputs, Location location);
  Frame bindParams(const ast::Composite &composite, const std::vector<Operand> &arguments,
                   Location location);
  Bytes convertArgument(const Operand &argument, CType &type);
  void bindPort(const ast::Port &port, Stream &stream);
  void addOperator(const ast::Stmt &stmt);
  void addFile(const ast::Expr &callee, const std::vector<Operand> &arguments, Stream &stream);
  NodeId addPort(bool isInput, Stream &stream, Location location);
  void instantiateMain(const ast::Composite &main);

  // Structures.cpp
  void addStructure(const ast::Stmt &stmt);
  Stage plan(const ast::Stmt &structure);
  void planAdd(const ast::Stmt &stmt);
  void planCall(const ast::Expr &callee, std::span<const ast::Expr *const> arguments);
  void planRouter(const ast::Stmt &stmt);
  void build(const Stage &stage, Stream &input, Stream &output);
  void buildCall(const Stage &stage, Stream &input, Stream &output);
  void buildPipeline(const Stage &stage, Stream &input, Stream &output);
  void buildSplitjoin(const Stage &stage, Stream &input, Stream &output);
  std::vector<int64_t> weightsOf(const Router &router, size_t branches);

  Program &program_;
  Diagnostics &diags_;
  std::map<std::string_view, const ast::Composite *> composites_;
  Operators operators_;
  Wiring wiring_;
  Scope *scope_;
  std::vector<Frame> frames_;
  Stage *planned_ = nullptr; ///< The structure whose body is running.
  size_t stageCount_ = 0;
  int depth_ = 0; ///< Of the statements that are running, through all composites.
};

/// Whether `name` is one of the spellings of that built-in composite.
bool isFileReader(std::string_view name);
bool isFileWriter(std::string_view name);

} // namespace costream
