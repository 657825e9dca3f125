// Times each step, and sets its bandwidth against that of a plain copy on the same device.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "compiler/cli/call.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::cli {
namespace {

// A shorter copy on a GPU would measure its cache and its launch, and on a CPU the clock.
constexpr int64_t least_gpu_copy = int64_t{256} << 20;
constexpr int64_t least_cpu_copy = int64_t{1} << 20;

struct Measurement {
  double seconds = 0;
  int64_t bytes = 0;  // read plus written
  bool is_counted = true;

  double gigabytes_per_second() const { return seconds > 0 ? static_cast<double>(bytes) / seconds / 1e9 : 0; }
};

struct Row {
  std::string kind, name;
  std::set<int> lines;
  Measurement measured;
};

struct Profile {
  std::string entry, device;
  int repeats = 0;
  std::vector<Row> steps;
  Measurement total, copy;

  double share(const Measurement& part) const { return total.seconds > 0 ? 100 * part.seconds / total.seconds : 0; }
  double percent_of_copy(const Measurement& part) const {
    return copy.seconds > 0 ? 100 * part.gigabytes_per_second() / copy.gigabytes_per_second() : 0;
  }
};

// With those of a region's steps.
std::set<int> lines_of(const Step& step, const Function& entry) {
  const std::vector<int> own = step.lines(entry);
  std::set<int> lines(own.begin(), own.end());
  if (const auto* nested = std::get_if<RegionStep>(&step.work))
    for (const Step& inner : nested->region->body.schedule.value().steps)
      if (!inner.nodes.empty()) lines.merge(lines_of(inner, entry));
  return lines;
}

Profile compare_with_copy(const Call& call, std::span<const ingot_step_profile> steps, int repeats) {
  const auto& [function, schedule] = call.program();
  const Context& context = call.context();
  Profile profile{function.name, call.device_name(), repeats};
  profile.copy.bytes = context.is_gpu() ? least_gpu_copy : least_cpu_copy;
  explaining::ByteCounter counter(call.program(), call.sizes());
  for (const auto [seconds, bytes] : steps) {
    const Step& step = schedule.value().steps.at(profile.steps.size());
    Measurement measured{seconds, bytes};
    if (std::holds_alternative<RegionStep>(step.work)) {
      // The runtime times a region as a whole, and does not count what its trips move.
      const auto [predicted, is_complete] = counter.traffic(step, call.program());
      measured = {seconds, is_complete ? static_cast<int64_t>(predicted) : 0, is_complete};
    } else {
      profile.copy.bytes = std::max(profile.copy.bytes, bytes);
    }
    profile.steps.push_back({std::string(kind_of(step)), step.name, lines_of(step, function), measured});
    profile.total = {profile.total.seconds + seconds, profile.total.bytes + measured.bytes,
                     profile.total.is_counted && measured.is_counted};
  }
  context.check(ingot_profile_copy(context.get(), profile.copy.bytes / 2, repeats, &profile.copy.seconds));
  return profile;
}

using Cells = std::array<std::string, 8>;

std::string align(const std::vector<Cells>& rows) {
  constexpr size_t columns_of_words = 3;
  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& row : rows)
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string table;
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      table += (i < columns_of_words ? row[i] + padding : padding + row[i]) + (i + 1 < row.size() ? "  " : "\n");
    }
  }
  return table;
}

std::string spell_time(double seconds) {
  if (seconds >= 1) return text("{:.2f} s", seconds);
  return seconds >= 1e-3 ? text("{:.2f} ms", seconds * 1e3) : text("{:.1f} us", seconds * 1e6);
}

std::string as_table(const Profile& profile) {
  using printing::spell_bytes;
  std::vector<Cells> rows{{"kind", "name", "lines", "time", "share", "bytes", "GB/s", "of copy"}};
  const auto add = [&](const Row& row) {
    const Measurement& measured = row.measured;
    const auto if_counted = [&](const std::string& cell) { return measured.is_counted ? cell : "-"; };
    rows.push_back({row.kind, row.name, printing::ranges(row.lines), spell_time(measured.seconds),
                    text("{:.1f}%", profile.share(measured)),
                    if_counted(spell_bytes(static_cast<double>(measured.bytes))),
                    if_counted(text("{:.1f}", measured.gigabytes_per_second())),
                    if_counted(text("{:.1f}%", profile.percent_of_copy(measured)))});
  };
  std::ranges::for_each(profile.steps, add);
  add({.kind = "total", .measured = profile.total});
  return text("{} on {}, median of {} calls\n\n{}\nA copy that reads and writes {} in all runs at {:.1f} GB/s.\n",
              profile.entry, profile.device, profile.repeats, align(rows),
              spell_bytes(static_cast<double>(profile.copy.bytes)), profile.copy.gigabytes_per_second());
}

std::string as_json(const Profile& profile) {
  using Json = nlohmann::ordered_json;
  const auto numbers = [&](const Measurement& measured) {
    if (!measured.is_counted) return Json{{"seconds", measured.seconds}};
    return Json{{"seconds", measured.seconds},
                {"bytes", measured.bytes},
                {"gigabytes_per_second", measured.gigabytes_per_second()},
                {"percent_of_copy", profile.percent_of_copy(measured)}};
  };
  Json steps = Json::array();
  for (const Row& row : profile.steps) {
    steps.push_back({{"kind", row.kind}, {"name", row.name}, {"lines", row.lines}});
    steps.back().update(numbers(row.measured));
    steps.back()["percent_of_time"] = profile.share(row.measured);
  }
  const Json document{{"function", profile.entry},       {"device", profile.device},
                      {"repeats", profile.repeats},      {"steps", steps},
                      {"total", numbers(profile.total)}, {"copy", numbers(profile.copy)}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void warn(const Error& failure, const std::string& excuse) {
  write_diagnostic(render_diagnostic(failure.location, "warning", failure.message));
  write_note(excuse);
}

}  // namespace

void profile_command(const Invocation& invocation) {
  Call call(read_module(invocation), invocation);
  // Only the first call sees the arguments as they were given.
  const std::optional<Error> failure = call.attempt();
  if (failure && !invocation.random) throw Error(*failure);
  const auto [steps, later_failure] = call.profile(invocation.repeats);
  const Profile profile = compare_with_copy(call, steps, invocation.repeats);
  write_output(invocation.format == Format::Json ? as_json(profile) : as_table(profile));
  if (failure)
    warn(*failure, "random values need not suit the function; these times are of calls that fail");
  else if (later_failure)
    warn(*later_failure, "the first call succeeded; later ones ran on what it left in inout and donated arguments");
}

}  // namespace ingot::cli
