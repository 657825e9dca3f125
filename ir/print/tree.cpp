// The tree format, after Theano's debugprint: from each output down to the parameters.
#include <algorithm>
#include <deque>

#include "ir/print/distinct_names.h"
#include "ir/print/formats.h"
#include "ir/print/step_text.h"
#include "ir/region.h"

namespace ingot::printing {
namespace {

// A deeper branch continues as a tree of its own, lest the margins outgrow the text.
constexpr int deepest = 32;

// A to Z, then AA.
std::string letters(size_t number) {
  return (number < 26 ? "" : letters(number / 26 - 1)) + static_cast<char>('A' + number % 26);
}

struct Edge {
  size_t vertex;
  std::string label;  // goes before the vertex
};

struct Vertex {
  std::string title, details;
  std::vector<Edge> operands;
  std::string id;  // from its first mention on
};

struct Tree {
  std::vector<Vertex> vertices;
  std::string drawing;

  void draw(const Edge& root) {
    draw_branch(root, 0);
    for (; !postponed_.empty(); postponed_.pop_front()) expand({postponed_.front()}, 0);
  }

 private:
  static std::string margin(int depth) { return depth == 0 ? "" : margin(depth - 1) + " |"; }

  void draw_branch(const Edge& edge, int depth) {
    Vertex& vertex = vertices[edge.vertex];
    if (vertex.id.empty()) {
      vertex.id = letters(mentioned_++);
      if (depth < deepest || vertex.operands.empty()) return expand(edge, depth);
      postponed_.push_back(edge.vertex);
    }
    drawing += text("{}{}[id {}]\n", margin(depth), edge.label, vertex.id);
  }

  void expand(const Edge& edge, int depth) {
    const Vertex& vertex = vertices[edge.vertex];
    drawing += text("{}{}{} [id {}] {}\n", margin(depth), edge.label, vertex.title, vertex.id, vertex.details);
    for (const Edge& operand : vertex.operands) draw_branch(operand, depth + 1);
  }

  size_t mentioned_ = 0;
  std::deque<size_t> postponed_;
};

std::string draw_nodes(const Function& function) {
  Tree tree;
  tree.vertices.resize(function.graph->size());
  int order = 0;
  for (const Value node : live_nodes(function)) {
    Vertex& vertex = tree.vertices[node.id()];
    vertex = {describe(node, function), type_and_place(node.type(), node.place())};
    if (node->operands.empty()) continue;
    vertex.details = text("{}#{} {}", node->name.empty() ? "" : "'" + node->name + "' ", order++, vertex.details);
    for (const Value operand : node->operands) vertex.operands.push_back({static_cast<size_t>(operand.id())});
  }
  const auto draw = [&](Value root, const std::string& label) { tree.draw({static_cast<size_t>(root.id()), label}); };
  for (size_t i = 0; i < function.outputs.size(); ++i)
    draw(function.outputs[i].value, output_name(function, i) + " = ");
  for (const DerivedSize& derived : function.derived_sizes) draw(derived.value, to_string(derived.variable) + " = ");
  for (const Check& check : function.checks) draw(check.condition, "assert ");
  for (const Assertion& assertion : function.assertions) draw(assertion.holds, "assert ");
  for (const Value effect : function.effects) draw(effect, "");
  for (const Value node : live_nodes(function))
    if (node.op() == Op::Region)
      tree.drawing += text("\nBody of [id {}]:\n{}", tree.vertices[node.id()].id,
                           indented(print_tree(with_distinct_names(region_of(node).body)), " >"));
  return tree.drawing;
}

std::string draw_steps(const Program& program) {
  const Schedule& schedule = program.schedule.value();
  const StepText words(program);
  Tree tree;
  std::vector<Edge> contents;  // of each buffer, after the steps so far
  for (const Buffer& buffer : schedule.buffers) {
    contents.push_back({tree.vertices.size()});
    tree.vertices.push_back({buffer.name, type_and_place(buffer)});
  }
  const size_t first_step = tree.vertices.size();
  for (const Step& step : schedule.steps) {
    const auto type_of = [&](int buffer) { return type_and_place(schedule.buffers[buffer]); };
    Vertex vertex{words.call(step), text("#{} {}", tree.vertices.size() - first_step, join(step.writes(), type_of))};
    for (const int read : StepText::operands(step)) vertex.operands.push_back(contents[read]);
    for (const int write : step.writes())
      contents[write] = {tree.vertices.size(), schedule.buffers[write].name + " = "};
    tree.vertices.push_back(std::move(vertex));
  }
  for (const Buffer::Storage storage :
       {Buffer::Storage::Result, Buffer::Storage::Parameter, Buffer::Storage::Assertion})
    for (size_t i = 0; i < contents.size(); ++i)
      if (schedule.buffers[i].storage == storage && contents[i].vertex >= first_step) tree.draw(contents[i]);

  if (!words.scalars().empty()) tree.drawing += "\nScalars:\n";
  for (const std::string& scalar : words.scalars()) tree.drawing += " >" + scalar + "\n";
  for (size_t i = 0; i < schedule.steps.size(); ++i)
    if (const auto* kernel = std::get_if<KernelStep>(&schedule.steps[i].work))
      tree.drawing += text("\nBody of [id {}]:\n{}", tree.vertices[first_step + i].id, words.listing(*kernel, " >"));
    else if (const auto* nested = std::get_if<RegionStep>(&schedule.steps[i].work))
      tree.drawing += text("\nBody of [id {}]:\n{}", tree.vertices[first_step + i].id,
                           indented(print_tree(nested->region->body), " >"));
  return tree.drawing;
}

}  // namespace

std::string print_tree(const Program& program) {
  return signature(program.function) + "\n" + (program.schedule ? draw_steps(program) : draw_nodes(program.function));
}

}  // namespace ingot::printing
