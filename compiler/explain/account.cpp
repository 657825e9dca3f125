#include "compiler/explain/account.h"

#include <algorithm>
#include <filesystem>

#include "ir/print/distinct_names.h"
#include "ir/print/print.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::explaining {
namespace {

// A copy computes no node, and is put down to its function or region.
std::vector<Location> lines_of(const Step& step, const Function& function) {
  std::map<std::pair<std::string, int>, Location> found;
  for (const Value node : step.nodes)
    if (const Location& at = node->location) found.emplace(std::pair(at.source->path, at.line), at);
  if (found.empty()) return {function.location};
  std::vector<Location> lines;
  lines.reserve(found.size());
  for (const auto& [key, at] : found) lines.push_back(at);
  return lines;
}

void list_steps(const Program& program, const Item* parent, std::deque<Item>& items) {
  for (const Step& step : program.schedule.value().steps) {
    const int number = static_cast<int>(items.size()) + 1;
    const Item& item = items.emplace_back(Item{number, &step, &program, parent, lines_of(step, program.function)});
    if (const auto* nested = item.as<RegionStep>()) list_steps(nested->region->body, &item, items);
  }
}

}  // namespace

bool Item::has(Remark::Kind kind) const { return std::ranges::count(remarks, kind, &Remark::kind) > 0; }

std::string Item::noun() const {
  const std::string_view kind = kind_of(*step);
  if (kind == "transfer") return step->name;
  if (kind == "library") return "library call";
  return std::string(kind == "host" ? "CPU kernel" : kind);
}

Account::Account(const Function& entry, const CompileOptions& options)
    : written(entry), options(options), program(printing::with_distinct_names(run_passes(entry, options.passes()))) {
  list_steps(program, nullptr, items);
}

std::string Account::spell_lines(std::span<const Location> lines) const {
  std::map<std::string, std::set<int>> by_file;  // the entry's own has no name, and so comes first
  for (const Location& at : lines) {
    const std::filesystem::path path = at.source->path;
    by_file[path == written.location.source->path ? "" : " of " + path.filename().string()].insert(at.line);
  }
  return join(by_file, [](const auto& file) { return printing::numbered("line", file.second) + file.first; }, "; ");
}

void count_bytes(Account& account, const KnownSizes& sizes) {
  try {
    ByteCounter counter(account.program, sizes);
    for (Item& item : account.items) {
      item.traffic = counter.traffic(*item.step, *item.owner);
      if (const auto* kernel = item.as<KernelStep>())
        item.takes_shortcut = counter.evaluate(kernel->takes_shortcut) == 1;
    }
    account.traffic = counter.traffic_of_call();
    account.device_workspace = counter.workspace(Place::Device);
    account.host_workspace = counter.workspace(Place::Host);
    for (const std::string& name : counter.unknown_sizes())
      if (is_bindable(account.written, name)) account.missing_sizes.insert(name);
  } catch (const Error&) {
    throw Error(account.written.location, "at these sizes, the bytes of {} do not fit in 64 bits",
                account.written.name);
  }
}

void for_each_body(const Function& function, const std::function<void(const Function&)>& visit) {
  visit(function);
  for (const Value node : live_nodes(function))
    if (node.op() == Op::Region) for_each_body(region_of(node).body.function, visit);
}

bool is_bindable(const Function& entry, const std::string& name) {
  const auto is_it = [&](const Size& extent) { return extent.is_variable() && extent.atom()->name == name; };
  return std::ranges::any_of(entry.parameters, [&](const Parameter& parameter) {
    return parameter.is_size() ? parameter.name == name : std::ranges::any_of(parameter.type.shape, is_it);
  });
}

std::string render_warning(const Location& at, const std::string& message, const std::string& hint) {
  return text("{}hint: {}\n", render_diagnostic(at, "warning", message), hint);
}

}  // namespace ingot::explaining
