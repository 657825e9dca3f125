// The format of Graphviz. Each entry is a cluster, and so is each kernel; colours tell places apart.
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
      default: spelt += byte;
    }
  }
  return spelt + '"';
}

const char* colour_of(Place place) {
  if (place == Place::Device) return "palegreen";
  return place == Place::Host ? "lightskyblue" : "white";
}

class DotWriter {
 public:
  std::string write(std::span<const Program> programs) {
    for (const Program& program : programs) {
      open_cluster(signature(program.function));
      program.schedule ? write_steps(program) : write_nodes(program.function);
      close_cluster();
    }
    return "digraph ingot {\n  node [style=filled, fontname=monospace];\n" + body_ + "}\n";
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

  int vertex(const std::string& label, Place place, const char* shape = "box") {
    line(text("n{} [label={}, shape={}, fillcolor={}];", next_id_, dot_string(label), shape, colour_of(place)));
    return next_id_++;
  }

  void edge(int from, int to) { line(text("n{} -> n{};", from, to)); }

  void write_nodes(const Function& function) {
    NodeMap<int> vertices(*function.graph);
    for (const Value node : live_nodes(function)) {
      const bool is_leaf = node->operands.empty();
      const std::string name = is_leaf || node->name.empty() ? "" : node->name + " = ";
      vertices[node] = vertex(text("{}{}\n{}", name, describe(node, function), node.type()), node.place(),
                              is_leaf ? "ellipse" : "box");
      for (const Value operand : node->operands) edge(vertices[operand], vertices[node]);
    }
    for (size_t i = 0; i < function.outputs.size(); ++i) {
      const Output& output = function.outputs[i];
      edge(vertices[output.value], vertex(output_name(function, i), output.place, "ellipse"));
    }
    for (const Check& check : function.checks)
      edge(vertices[check.condition], vertex(text("assert\n{}", check.message), Place::Immediate, "note"));
    for (const Assertion& assertion : function.assertions)
      edge(vertices[assertion.holds], vertex("assert\n" + assertion.message, assertion.holds.place(), "note"));
  }

  void write_steps(const Program& program) {
    const StepText words(program);
    std::vector<int> buffers;
    for (const Buffer& buffer : program.schedule.value().buffers)
      buffers.push_back(vertex(text("{}\n{}", buffer.name, Type{buffer.dtype, buffer.shape}), buffer.place, "ellipse"));
    for (const std::string& scalar : words.scalars()) vertex(scalar, Place::Immediate, "note");
    for (const Step& step : program.schedule.value().steps) {
      if (std::holds_alternative<KernelStep>(step.work)) {
        write_kernel(step, words, buffers);
        continue;
      }
      const int call = vertex(words.call(step) + "\n" + words.lines(step), step.place);
      for (const int read : step.reads()) edge(buffers[read], call);
      for (const int write : step.writes()) edge(call, buffers[write]);
      if (const auto* nested = std::get_if<RegionStep>(&step.work)) {
        open_cluster(step.name);
        write_steps(nested->region->body);
        close_cluster();
      }
    }
  }

  void write_kernel(const Step& step, const StepText& words, const std::vector<int>& buffers) {
    const TileProgram& tile = std::get<KernelStep>(step.work).program;
    const StepText::Body body = words.body(tile);
    std::vector<std::optional<int>> ops;
    std::vector<int> stores;
    open_cluster(text("{}, {}\n{}", step.name, words.lines(step), StepText::axes(tile)));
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
