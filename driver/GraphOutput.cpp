#include "driver/GraphOutput.h"

#include "driver/Error.h"
#include "driver/FoldedGraph.h"
#include "driver/System.h"
#include "ir/Printer.h"

#include <llvm/Support/JSON.h>

#include <set>

namespace costream::driver {
namespace {

/// Graphviz takes minutes over much more.
constexpr size_t maxBoxesInPicture = 2000;

constexpr std::string_view hostColour = "#fde3c0";
constexpr std::string_view portColour = "#e8e8e8";
/// Taken in turn, so that neighbouring kernels differ.
constexpr std::string_view kernelColours[] = {"#cfe3fa", "#d3f0d3", "#e4d9f7", "#c9eff0"};

std::string asUtf8(const std::string &text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

/// Graphviz reads escapes and HTML entities even in a quoted string.
std::string escapeLabel(const std::string &text) {
  std::string escaped;
  for (char c : asUtf8(text)) {
    if (c == '"' || c == '\\')
      escaped += {'\\', c};
    else if (c == '&')
      escaped += "&amp;";
    else
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return escaped;
}

/// "4" if `get` gives 4 for all of `ids`, or else a range such as "2–16".
std::string rangeOf(const std::vector<int32_t> &ids, llvm::function_ref<int64_t(int32_t)> get) {
  std::set<int64_t> values;
  for (int32_t id : ids)
    values.insert(get(id));
  return values.size() == 1 ? std::to_string(*values.begin())
                            : fmt::format("{}–{}", *values.begin(), *values.rbegin());
}

class GraphWriter {
public:
  explicit GraphWriter(const ScheduledProgram &program) : program_(program), graph_(program.graph) {
    int kernels = 0;
    for (const Region &region : program.partition.regions)
      kernelOfRegion_.push_back(region.kind == Region::Kind::Host ? -1 : kernels++);
  }

  std::string dot(const FoldedGraph &folded) const {
    std::string text =
        "digraph program {\n"
        "  graph [fontname=Helvetica, fontsize=12, ranksep=0.25, nodesep=0.3, pad=0.2];\n"
        "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\", "
        "color=\"#606060\"];\n"
        "  edge [fontname=Helvetica, fontsize=9, color=\"#606060\", arrowsize=0.7];\n";
    for (size_t box = 0; box < folded.boxes.size(); ++box)
      text += fmt::format("  n{} [{}];\n", box, attributesOf(folded.boxes[box]));
    for (auto [begin, end, rounds] : folded.repetitions) {
      text += fmt::format(
          "  subgraph cluster{} {{ label=\"{} in a row\"; labeljust=l; style=\"dashed,rounded\";",
          begin, rounds);
      for (size_t box = begin; box < end; ++box)
        text += fmt::format(" n{};", box);
      text += " }\n";
    }
    for (const FoldedGraph::Arrow &arrow : folded.arrows)
      text += fmt::format("  n{} -> n{} [label=\"{}\", tooltip=\"{}\"];\n", arrow.from, arrow.to,
                          labelOf(arrow),
                          escapeLabel(toString(graph_.edges[arrow.edges.front()].token)));
    return text + "}\n";
  }

  std::string json() const {
    std::string text;
    llvm::raw_string_ostream out(text);
    llvm::json::OStream json(out, 2);
    auto list = [&](llvm::StringRef name, size_t count, auto writeItem) {
      json.attributeArray(name, [&] {
        for (size_t id = 0; id < count; ++id)
          json.object([&] { (this->*writeItem)(json, static_cast<int32_t>(id)); });
      });
    };
    json.object([&] {
      list("nodes", graph_.nodes.size(), &GraphWriter::writeNode);
      list("edges", graph_.edges.size(), &GraphWriter::writeEdge);
      list("regions", program_.partition.regions.size(), &GraphWriter::writeRegion);
    });
    return text + "\n";
  }

private:
  int regionOf(NodeId node) const { return program_.partition.regionOf[node]; }
  int kernelOf(NodeId node) const { return kernelOfRegion_[regionOf(node)]; }

  std::string describePlace(const std::vector<NodeId> &nodes) const {
    std::vector<NodeId> onDevice;
    llvm::copy_if(nodes, std::back_inserter(onDevice),
                  [&](NodeId node) { return kernelOf(node) >= 0; });
    std::string place = onDevice.size() < nodes.size() ? "host, " : "";
    if (!onDevice.empty())
      place +=
          "device kernel " + rangeOf(onDevice, [&](NodeId node) { return kernelOf(node); }) + ", ";
    return place + "stage " +
           rangeOf(nodes, [&](NodeId node) { return program_.schedule.stages[regionOf(node)]; });
  }

  std::string attributesOf(const FoldedGraph::Box &box) const {
    const Node &node = graph_.nodes[box.nodes.front()];
    int kernel = kernelOf(box.nodes.front());
    bool isPort = !node.op && !node.isRouter();
    std::string title = node.op ? node.name : std::string(nameOf(node.kind));
    if (isPort)
      title += " " + (node.file.empty() ? node.name : node.file);
    bool isWide = box.nodes.size() > box.widths.size();
    if (isWide)
      title += " ×" + rangeOf(box.widths, [](int32_t width) { return width; });
    std::string firings =
        rangeOf(box.nodes, [&](NodeId id) { return program_.rates.repetitions[id]; });
    std::string_view colour = isPort       ? portColour
                              : kernel < 0 ? hostColour
                                           : kernelColours[kernel % std::size(kernelColours)];
    return fmt::format(R"(label="{}\nfires {}; {}", tooltip="{}", fillcolor="{}"{}{})",
                       escapeLabel(title), firings, describePlace(box.nodes),
                       escapeLabel(node.path), colour,
                       node.isRouter() ? ", fontsize=9, height=0, style=filled" : "",
                       isWide ? ", peripheries=2" : "");
  }

  std::string labelOf(const FoldedGraph::Arrow &arrow) const {
    auto range = [&](int64_t Edge::*rate) {
      return rangeOf(arrow.edges, [&](EdgeId id) { return graph_.edges[id].*rate; });
    };
    std::string label = fmt::format("  push {}, pop {}", range(&Edge::push), range(&Edge::pop));
    return range(&Edge::peek) == range(&Edge::pop) ? label : label + ", peek " + range(&Edge::peek);
  }

  void writeNode(llvm::json::OStream &json, NodeId id) const {
    const Node &node = graph_.nodes[id];
    json.attribute("id", id);
    json.attribute("kind", std::string(nameOf(node.kind)));
    json.attribute("name", asUtf8(node.name));
    json.attribute("path", asUtf8(node.path));
    json.attribute("startup", program_.rates.startup[id]);
    json.attribute("repetitions", program_.rates.repetitions[id]);
    json.attribute("inputs", llvm::json::Array(node.inputs));
    json.attribute("outputs", llvm::json::Array(node.outputs));
    json.attribute("region", regionOf(id));
  }

  void writeEdge(llvm::json::OStream &json, EdgeId id) const {
    const Edge &edge = graph_.edges[id];
    json.attribute("id", id);
    json.attribute("name", asUtf8(edge.name));
    json.attribute("token", asUtf8(toString(edge.token)));
    json.attribute("from", edge.from);
    json.attribute("to", edge.to);
    json.attribute("push", edge.push);
    json.attribute("pop", edge.pop);
    json.attribute("peek", edge.peek);
  }

  void writeRegion(llvm::json::OStream &json, int32_t id) const {
    const Region &region = program_.partition.regions[id];
    json.attribute("id", id);
    json.attribute("kind", std::string(nameOf(region.kind)));
    json.attribute("device", kernelOfRegion_[id] < 0 ? "host" : "opencl");
    if (kernelOfRegion_[id] >= 0)
      json.attribute("kernel", kernelOfRegion_[id]);
    json.attribute("stage", program_.schedule.stages[id]);
    json.attribute("nodes", llvm::json::Array(region.nodes));
  }

  const ScheduledProgram &program_;
  const StreamGraph &graph_;
  std::vector<int> kernelOfRegion_; ///< -1 on the host.
};

std::string drawSvg(const std::string &dotText) {
  std::optional<std::string> dot = findProgram("dot");
  if (!dot)
    fail("drawing a .svg file needs Graphviz's `dot`; install it (on Debian or Ubuntu, `sudo apt "
         "install graphviz`), or write a .dot or .json file");
  Workspace workspace;
  replaceFile(workspace.pathOf("graph.dot"), dotText);
  if (std::optional<std::string> log =
          workspace.run({*dot, "-Tsvg", "graph.dot", "-o", "graph.svg"}))
    fail("Graphviz could not draw the graph; write a .dot or .json file instead. It said:\n{}",
         *log);
  return readFile(workspace.pathOf("graph.svg"));
}

} // namespace

void writeGraph(const ScheduledProgram &program, const std::string &path) {
  GraphWriter writer(program);
  if (path.ends_with(".json"))
    return replaceFile(path, writer.json());
  FoldedGraph folded = foldGraph(program.graph);
  if (path.ends_with(".dot"))
    return replaceFile(path, writer.dot(folded));
  if (folded.boxes.size() > maxBoxesInPicture)
    fail("even folded, the graph has {} boxes, and a picture holds at most {}; write a .dot or "
         ".json file",
         folded.boxes.size(), maxBoxesInPicture);
  replaceFile(path, drawSvg(writer.dot(folded)));
}

} // namespace costream::driver
