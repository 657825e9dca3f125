// The format of Graphviz. Entries, regions and kernels are clusters; colours tell places apart.
#include <array>

#include "ir/print/formats.h"
#include "ir/print/step_text.h"
#include "ir/region.h"

namespace ingot::printing {
namespace {

std::string dot_string(std::string_view words) {
  std::string spelt = "\"";
  for (const char byte : words) {
    switch (byte) {
      case '"': spelt += "\\\""; break;
      case '\\': spelt += "\\\\"; break;
      case '\n': spelt += "\\n"; break;
      case '&': spelt += "&amp;"; break;
      default: spelt += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
    }
  }
  return spelt + '"';
}

const char* colour_of(Place place) {
  if (place == Place::Device) return "#cdeccb";
  return place == Place::Host ? "#cfe3fa" : "white";
}

constexpr const char* transfer_colour = "#ffe2a8";
constexpr const char* preamble = R"(digraph ingot {
  graph [fontname=monospace, fontsize=11, ranksep=0.22, nodesep=0.2, labeljust=l, color=gray65, style=rounded];
  node [fontname=monospace, fontsize=11, shape=box, height=0.28, margin="0.1,0.04", color=gray45];
  edge [arrowsize=0.6, color=gray30];
)";

enum class Look : uint8_t { Work, Data, Note };

class DotWriter {
 public:
  std::string write(std::span<const Program> programs) {
    for (const Program& program : programs) {
      open_cluster(signature(program.function));
      write_program(program);
      close_cluster();
    }
    return preamble + body_ + "}\n";
  }

 private:
  void line(const std::string& statement) { body_ += std::string(size_t{2} * depth_, ' ') + statement + "\n"; }

  void open_cluster(const std::string& label) {
    line(text("subgraph cluster_{} {{", next_id_++));
    ++depth_;
    line(text("label={};", dot_string(label)));
  }

  void close_cluster() {
    --depth_;
    line("}");
  }

  int vertex(const std::string& label, const char* colour, Look look = Look::Work) {
    constexpr std::array looks{"style=filled", "style=\"filled,rounded\"", "style=filled, shape=note"};
    line(text("n{} [label={}, fillcolor=\"{}\", {}];", next_id_, dot_string(label), colour,
              looks.at(static_cast<size_t>(look))));
    return next_id_++;
  }

  int vertex(const std::string& label, Place place, Look look = Look::Work) {
    return vertex(label, colour_of(place), look);
  }

  void edge(int from, int to) { line(text("n{} -> n{};", from, to)); }

  void write_program(const Program& program) {
    program.schedule ? write_steps(program) : write_nodes(program.function);
  }

  // Gives the vertex that stands for the region as a whole.
  int write_region(const Region& region, const std::string& label, Place place) {
    open_cluster(region.body.function.name);
    const int head = vertex(label, place);
    write_program(region.body);
    close_cluster();
    return head;
  }

  int write_node(Value node, const Function& function) {
    const std::string words = describe(node, function);
    if (node.op() == Op::Region) return write_region(region_of(node), describe(region_of(node)), node.place());
    if (node->operands.empty()) return vertex(text("{}: {}", words, node.type()), node.place(), Look::Data);
    return vertex(text("{}{}\n{}", node->name.empty() ? "" : node->name + " = ", words, node.type()),
                  node.op() == Op::Transfer ? transfer_colour : colour_of(node.place()));
  }

  void write_nodes(const Function& function) {
    NodeMap<int> vertices(*function.graph);
    for (const Value node : live_nodes(function)) {
      vertices[node] = write_node(node, function);
      for (const Value operand : node->operands) edge(vertices[operand], vertices[node]);
    }
    for (size_t i = 0; i < function.outputs.size(); ++i) {
      const Output& output = function.outputs[i];
      edge(vertices[output.value], vertex(output_name(function, i), output.place, Look::Data));
    }
    for (const Check& check : function.checks)
      edge(vertices[check.condition], vertex(text("assert\n{}", check.message), Place::Immediate, Look::Note));
    for (const Assertion& assertion : function.assertions)
      edge(vertices[assertion.holds], vertex("assert\n" + assertion.message, assertion.holds.place(), Look::Note));
  }

  void write_steps(const Program& program) {
    const StepText words(program);
    std::vector<int> buffers;
    for (const Buffer& buffer : program.schedule.value().buffers)
      buffers.push_back(
          vertex(text("{}: {}", buffer.name, Type{buffer.dtype, buffer.shape}), buffer.place, Look::Data));
    for (const std::string& scalar : words.scalars()) vertex(scalar, Place::Immediate, Look::Note);
    for (const Step& step : program.schedule.value().steps) {
      if (std::holds_alternative<KernelStep>(step.work)) {
        write_kernel(step, words, buffers);
        continue;
      }
      const auto* nested = std::get_if<RegionStep>(&step.work);
      const bool is_transfer = std::holds_alternative<TransferStep>(step.work);
      const std::string label = text("{}, {}", words.call(step), words.lines(step));
      const int call = nested != nullptr ? write_region(*nested->region, describe(*nested->region), step.place)
                                         : vertex(label, is_transfer ? transfer_colour : colour_of(step.place));
      for (const int read : step.reads()) edge(buffers[read], call);
      for (const int write : step.writes()) edge(call, buffers[write]);
    }
  }

  void write_kernel(const Step& step, const StepText& words, const std::vector<int>& buffers) {
    const TileProgram& tile = std::get<KernelStep>(step.work).program;
    const StepText::Body body = words.body(tile);
    std::vector<std::optional<int>> ops;
    std::vector<int> stores;
    open_cluster("");
    line("style=\"filled,rounded\"; fillcolor=gray96;");
    // Edges would run through a cluster's own label.
    line(text("n{} [label={}, shape=plain];", next_id_++,
              dot_string(text("{} {}\n{}\n{}", kind_of(step), step.name, words.lines(step), StepText::axes(tile)))));
    for (const std::string& op : body.ops)
      ops.push_back(op.empty() ? std::nullopt : std::optional(vertex(op, step.place)));
    for (const std::string& store : body.stores) stores.push_back(vertex(store, step.place));
    close_cluster();

    // An edge inside the cluster would draw its buffer in too.
    const auto connect = [&](std::optional<int> from, std::optional<int> to) {
      if (from && to) edge(*from, *to);
    };
    for (size_t i = 0; i < ops.size(); ++i) {
      if (tile.ops[i].kind == TileOp::Kind::Load) connect(buffers[tile.ops[i].buffer], ops[i]);
      for (const int operand : tile.ops[i].operands) connect(ops[operand], ops[i]);
    }
    for (size_t i = 0; i < stores.size(); ++i) {
      connect(ops[tile.stores[i].value], stores[i]);
      edge(stores[i], buffers[tile.stores[i].buffer]);
    }
  }

  std::string body_;
  int depth_ = 1;
  int next_id_ = 0;
};

}  // namespace

std::string print_dot(std::span<const Program> programs) { return DotWriter().write(programs); }

}  // namespace ingot::printing
