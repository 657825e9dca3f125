// The account as a page: a summary, the source with the steps that each line went into, then the steps.
#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::explaining {
namespace {

using printing::counted;
using printing::spell_bytes;

constexpr size_t page_width = 110;
constexpr size_t widest_gutter = 22;

// Breaks at spaces. The first line starts in the column `margin`, and the others are indented to it.
std::string wrapped(std::string_view words, size_t margin) {
  const size_t room = page_width - std::min(margin, page_width / 2);
  std::string lines;
  while (words.size() > room) {
    const size_t end = words.rfind(' ', room);
    if (end == 0 || end == std::string_view::npos) break;
    lines += text("{}\n{:{}}", words.substr(0, end), "", margin);
    words.remove_prefix(end + 1);
  }
  return text("{}{}\n", lines, words);
}

std::vector<std::string> lines_of(const Source& source) {
  std::vector<std::string> lines;
  for (const auto piece : std::views::split(source.text, '\n')) {
    std::string& line = lines.emplace_back(piece.begin(), piece.end());
    // A terminal would obey a control character.
    std::ranges::replace_if(line, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; }, ' ');
    line.erase(line.find_last_not_of(" \t") + 1);
  }
  return lines;
}

// The lines, from 1, of the top-level statements that hold any of these.
std::set<int> whole_statements(const std::vector<std::string>& lines, const std::set<int>& wanted) {
  const auto starts_statement = [&](int number) {
    return !lines[number - 1].empty() && lines[number - 1].find_first_of(" \t#)]") != 0;
  };
  const auto is_filler = [&](int number) { return lines[number - 1].empty() || lines[number - 1][0] == '#'; };
  std::set<int> all;
  for (const int number : wanted) {
    if (all.contains(number) || number > std::ssize(lines)) continue;
    int first = number;
    int last = number;
    while (first > 1 && !starts_statement(first)) --first;
    while (last < std::ssize(lines) && !starts_statement(last + 1)) ++last;
    while (last > number && is_filler(last)) --last;
    while (first <= last) all.insert(first++);
  }
  return all;
}

std::string gutter(const std::set<int>& steps) {
  const std::string all = printing::ranges(steps);
  return all.size() <= widest_gutter ? all : all.substr(0, all.rfind(',', widest_gutter - 4)) + ",...";
}

bool is_repeated(const Item& item) {
  if (item.parent == nullptr) return false;
  const bool runs_once = item.parent->as<RegionStep>()->region->is_branch || makes_all_trips(*item.step) ||
                         copies_from_twin(*item.step, item.schedule());
  return !runs_once || is_repeated(*item.parent);
}

class Page {
 public:
  Page(const Account& account, const Palette& paint) : account_(account), paint_(paint) {}

  std::string write(const KnownSizes& sizes) {
    page_ = paint_(Ink::Bold, signature(account_.written)) + '\n';
    page_ += wrapped(tally(), 0) + (is_for_gpu() ? wrapped(waits(), 0) : "") + wrapped(totals(sizes), 0);
    write_derived_sizes(account_.program);
    if (!account_.advice.empty()) page_ += paint_(Ink::Green, wrapped(account_.advice, 0));
    write_sources();
    for (const Item& item : account_.items) write_step(item);
    return std::move(page_);
  }

 private:
  using StepsByLine = std::map<int, std::set<int>>;

  bool is_for_gpu() const { return account_.options.codegen.target == Target::Cuda; }

  std::string tally() const {
    std::vector<std::string> counts;
    for (const char* noun : {"kernel", "CPU kernel", "library call", "upload", "download", "loop", "branch"})
      if (const auto count = std::ranges::count(account_.items, noun, &Item::noun))
        counts.push_back(counted(count, noun));
    return text("For {}: {}.", is_for_gpu() ? "CUDA" : "the CPU",
                counts.empty() ? "no steps" : printing::listed(counts));
  }

  std::string waits() const {
    std::set<int> steps;
    for (const Item& item : account_.items)
      if (item.has(Remark::Kind::Waits)) steps.insert(item.number);
    if (steps.empty()) return "A call does not wait for the GPU.";
    return text("A call can wait for the GPU at {}.", printing::numbered("step", steps));
  }

  std::string totals(const KnownSizes& sizes) const {
    const auto assignment = [](const auto& size) { return text("{}={}", size.first, size.second); };
    if (!account_.missing_sizes.empty())
      return text("Add {} to see the bytes moved and the workspace.",
                  join(account_.missing_sizes, [](const std::string& name) { return name + "=N"; }, " "));
    const auto amount = [](std::optional<int64_t> bytes) {
      return bytes == 0 ? "no" : bytes ? spell_bytes(static_cast<double>(*bytes)) + " of" : "a varying amount of";
    };
    std::string workspace = amount(is_for_gpu() ? account_.device_workspace : account_.host_workspace) + " workspace";
    if (is_for_gpu() && account_.host_workspace != 0)
      workspace += text(" on the GPU and {} it on the host", amount(account_.host_workspace));
    return text("{} call moves {}{}, and its temporaries take {}.",
                sizes.empty() ? "A" : text("With {}, a", join(sizes, assignment, " ")),
                account_.traffic.is_complete ? "" : "at least ", spell_bytes(account_.traffic.bytes), workspace);
  }

  // The user has no name for these, and meets them in shapes and reasons.
  void write_derived_sizes(const Program& program) {
    for (const auto& [variable, value] : program.function.derived_sizes) {
      const Location& at = value->location ? value->location : program.function.location;
      page_ += text("{} is a size that the call works out for {}.\n", variable, account_.spell_lines({&at, 1}));
    }
    for (const Step& step : program.schedule.value().steps)
      if (const auto* nested = std::get_if<RegionStep>(&step.work)) write_derived_sizes(nested->region->body);
  }

  void write_sources() {
    const Location& entry = account_.written.location;
    std::vector<std::pair<const Source*, StepsByLine>> files{{entry.source.get(), {{entry.line, {}}}}};
    for (const Item& item : account_.items) {
      for (const Location& at : item.lines) {
        auto file = std::ranges::find(files, at.source.get(), &decltype(files)::value_type::first);
        if (file == files.end()) file = files.insert(file, {at.source.get(), {}});
        file->second[at.line].insert(item.number);
      }
    }
    for (auto& [source, steps] : files) write_source(*source, steps);
  }

  void write_source(const Source& source, StepsByLine& steps) {
    const std::string heading = "steps";
    size_t width = heading.size();
    std::set<int> used;
    for (const auto& [line, numbers] : steps) {
      width = std::max(width, gutter(numbers).size());
      used.insert(line);
    }
    const std::vector<std::string> lines = lines_of(source);
    const std::set<int> shown = whole_statements(lines, used);
    const size_t digits = text("{}", shown.empty() ? 0 : *shown.rbegin()).size();
    page_ += '\n' + paint_(Ink::Faint, text("{:>{}} {:{}} | {}", heading, width, "", digits, source.path)) + '\n';
    for (const int number : shown) {
      if (number != *shown.begin() && !shown.contains(number - 1))
        page_ += paint_(Ink::Faint, text("{:{}} :", "", width + 1 + digits)) + '\n';
      const std::string& line = lines[number - 1];
      page_ += text("{} {}{}{}\n", paint_(Ink::Cyan, text("{:>{}}", gutter(steps[number]), width)),
                    paint_(Ink::Faint, text("{:{}} |", number, digits)), line.empty() ? "" : " ", line);
    }
  }

  void write_step(const Item& item) {
    constexpr auto labels = std::to_array<std::pair<const char*, Ink>>({{"does ", Ink::Faint},
                                                                        {"over ", Ink::Faint},
                                                                        {"data ", Ink::Faint},
                                                                        {"or   ", Ink::Faint},
                                                                        {"cast ", Ink::Magenta},
                                                                        {"why  ", Ink::Blue},
                                                                        {"waits", Ink::Yellow},
                                                                        {"fix  ", Ink::Green}});
    size_t indent = 0;
    for (const Item* outer = item.parent; outer != nullptr; outer = outer->parent) indent += 4;
    const size_t digits = text("{}", account_.items.size()).size();
    std::string facts = account_.spell_lines(item.lines);
    if (item.traffic.is_complete && account_.missing_sizes.empty())
      facts += text(", {}{}", spell_bytes(item.traffic.bytes), is_repeated(item) ? " each time" : "");
    const bool has_name = item.as<RegionStep>() == nullptr && item.as<TransferStep>() == nullptr;
    page_ += text("\n{:{}}{}  {}, {}\n", "", indent, paint_(Ink::Cyan, text("{:{}}", item.number, digits)),
                  paint_(Ink::Bold, has_name ? text("{} {}", item.noun(), item.step->name) : item.noun()), facts);
    std::vector<Remark> remarks = item.remarks;
    std::ranges::stable_sort(remarks, {}, &Remark::kind);
    const size_t margin = indent + digits + 2;
    for (const Remark& remark : remarks) {
      const auto& [label, ink] = labels.at(static_cast<size_t>(remark.kind));
      page_ += text("{:{}}{}  {}", "", margin, paint_(ink, label), wrapped(remark.words, margin + 7));
    }
  }

  const Account& account_;
  const Palette& paint_;
  std::string page_;
};

}  // namespace

std::string write_page(const Account& account, const KnownSizes& sizes, const Palette& palette) {
  return Page(account, palette).write(sizes);
}

}  // namespace ingot::explaining
