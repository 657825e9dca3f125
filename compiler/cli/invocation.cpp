#include "compiler/cli/invocation.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <ranges>
#include <set>

#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/cli/number.h"

namespace ingot::cli {
namespace {

constexpr const char* overview = R"(Examples:
  ingot run model.ingot A=a.npy lr=0.1 -o results.npz
  ingot profile model.ingot --fn softmax rows=16384 columns=4096 --random
  ingot run model.ingot --in arguments.npz --check-nan
  ingot explain model.ingot --fn softmax rows=16384 columns=4096
  ingot print model.ingot --format tree
  ingot compile model.ingot -o out

`ingot COMMAND --help` lists a command's options.
Exit status: 0 done; 1 the program or its data is at fault; 2 wrong usage; 3 the machine is at fault.)";

constexpr const char* about_arguments =
    R"(NAME=VALUE gives a tensor (A=a.npy), a size (n=1000) or a scalar as Python spells it
(lr=0.1, on=True, z=1-2j, top=inf). The members of a tuple p are p.0, p.1.0 and so on.

)";

constexpr const char* about_sizes =
    R"(NAME=VALUE gives a size (n=1000) or a tensor to take sizes from (A=a.npy), and with those come the
bytes that each step moves and the workspace. The sizes stay symbolic unless they are given to --bind.

)";

// A word with a slash before its first equals sign is a path.
std::optional<Assignment> split_assignment(const std::string& word) {
  const size_t end = word.find_first_of("=/");
  if (end == 0 || end == std::string::npos || word[end] != '=') return std::nullopt;
  return Assignment{word.substr(0, end), word.substr(end + 1)};
}

std::vector<int> parse_architectures(const std::string& list) {
  std::set<int> architectures;
  for (const auto part : std::views::split(list, ',')) {
    std::string_view name(part.begin(), part.end());
    if (name.starts_with("sm_")) name.remove_prefix(3);
    int number = 0;
    if (std::from_chars(name.begin(), name.end(), number).ptr != name.end() || number <= 0)
      throw usage_error("--arch takes a list like sm_80,sm_90, but got '{}'", list);
    architectures.insert(number);
  }
  return {architectures.begin(), architectures.end()};
}

std::vector<std::pair<std::string, std::optional<std::string>>> pass_choices() {
  std::vector<std::pair<std::string, std::optional<std::string>>> choices;
  const auto offer = [&](std::string_view name) { choices.emplace_back(name, name); };
  offer(before_passes);
  for (const Pass& pass : pipeline()) offer(pass.name);
  offer("all");
  return choices;
}

template <class T>
void add_choice(CLI::App& command, const std::string& option, T& chosen,
                const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
  const std::string names = join(choices, [](const auto& choice) { return choice.first; }, "|");
  const auto choose = [=, &chosen](const std::string& word) {
    const auto found = std::ranges::find(choices, word, &std::pair<std::string, T>::first);
    if (found == choices.end()) throw usage_error("{} takes {}, but got '{}'", option, names, word);
    chosen = found->second;
  };
  command.add_option_function<std::string>(option, choose, help)->type_name(names);
}

CLI::Option* add_text(CLI::App& command, const std::string& option, std::optional<std::string>& value,
                      const std::string& placeholder, const std::string& help) {
  return command.add_option_function<std::string>(
                    option, [&](const std::string& word) { value = word; }, help)
      ->type_name(placeholder);
}

class CommandLine {
 public:
  CommandLine() {
    app_.get_formatter()->enable_footer_formatting(false);
    app_.set_version_flag("--version", text("ingot {}", ingot_version()));
    app_.require_subcommand(0, 1);
    app_.footer(overview);

    CLI::App& run = add_call("run", run_command, "Compile one entry and run it", "x=x.npy lr=0.1 -o results.npz");
    add_text(run, "-o,--output", invocation_.output, "OUT.npz",
             "Write results as out0, out1, ... and inout parameters by name; OUT.npy takes just one");

    CLI::App& compile = add_compilation("compile", compile_command, "Write the libraries, header and sources to embed",
                                        "--arch sm_80,sm_90 -o out");
    add_text(compile, "-o,--output", invocation_.output, "DIR", "The folder to write into")->required();
    add_text(compile, "--name", invocation_.module_name, "NAME",
             "For the files and the C symbols; by default the graph file's");
    add_text(compile, "--cpu", invocation_.processor, "native|x86-64-v3|...",
             "The processor to compile host code for; by default x86-64-v2");
    add_text(compile, "--depfile", invocation_.depfile, "PATH",
             "Write a Make rule with the files that the header depends on");

    CLI::App& print = add_compilation("print", print_command, "Show the optimized graph", "--after all --format tree");
    add_choice(print, "--after", invocation_.after, pass_choices(), "Show the graph as this pass leaves it");
    add_choice(print, "--format", invocation_.format,
               {{"list", Format::List}, {"tree", Format::Tree}, {"dot", Format::Dot}, {"json", Format::Json}},
               "Until fusion, the default list is itself a graph file");

    CLI::App& explain = add_compilation("explain", explain_command,
                                        "Say why each transfer, cast, library call and kernel is there", "n=1024");
    explain.footer(about_sizes + explain.get_footer());
    explain.get_option("FILE")->description("The graph file, and any NAME=VALUE");

    CLI::App& profile =
        add_call("profile", profile_command, "Show the time, bytes and bandwidth of each step", "n=2**24 --random");
    profile.add_option("--repeats", invocation_.repeats, "How many calls to take the median of")
        ->type_name("N")
        ->check(CLI::Range(1, 100'000).description(""))
        ->capture_default_str();
    add_choice(profile, "--format", invocation_.format, {{"table", Format::List}, {"json", Format::Json}},
               "For people, which is the default, or for tools");

    add_compilation("check", check_command, "Parse and type-check only", "--bind n=1024");
    add_command("info", info_command, "Show the version, and the devices and libraries found").footer("");
  }

  std::optional<Invocation> parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
      write_output(text("{}\n", version.what()));
      return std::nullopt;
    } catch (const CLI::Success&) {
      write_output(app_.help());
      return std::nullopt;
    } catch (const CLI::ExtrasError&) {
      throw usage_error("'{}' was not expected here", app_.remaining(true).at(0)).hint(where_to_look());
    } catch (const CLI::ParseError& error) {
      throw usage_error("{}", error.what()).hint(where_to_look());
    }
    if (invocation_.command == nullptr) throw usage_error("no command was given").hint(where_to_look());
    if (invocation_.command != info_command) sort_words();
    for (const std::string& word : bindings_) bind(word);
    if (architectures_) invocation_.architectures = parse_architectures(*architectures_);
    if (has_device_ && !invocation_.target) invocation_.target = Target::Cuda;
    invocation_.optimize = level_ > 0;
    return invocation_;
  }

 private:
  using Command = void (*)(const Invocation&);

  std::string where_to_look() const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    return text("see `ingot {}--help`", chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }

  CLI::App& add_command(const std::string& name, Command command, const std::string& summary) {
    return *app_.add_subcommand(name, summary)->callback([this, command] { invocation_.command = command; });
  }

  CLI::App& add_compilation(const std::string& name, Command action, const std::string& summary,
                            const std::string& example) {
    CLI::App& command = add_command(name, action, summary);
    command.footer(text("Example:\n  ingot {} model.ingot {}", name, example));
    command.add_option("FILE", words_, "The graph file")->type_name("");
    FrontendOptions& frontend = invocation_.frontend;
    add_text(command, "--fn", frontend.entry, "NAME", "Only this entry");
    add_choice(command, "--target", invocation_.target,
               {{"auto", std::nullopt}, {"cuda", Target::Cuda}, {"cpu", Target::Cpu}},
               "The default, auto, is cuda, but runs on the CPU where there is no GPU");
    add_text(command, "--arch", architectures_, "sm_80,sm_90", "GPUs to compile for; PTX is kept for later ones");
    command.add_option("--device", invocation_.device, "Which GPU to run on")
        ->type_name("N")
        ->check(CLI::Range(0, 1023).description(""))
        ->each([this](const std::string&) { has_device_ = true; });
    command.add_option("--bind", bindings_, "Fix a size or a scalar parameter at compile time; repeatable")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    add_choice(command, "--io", frontend.host_io, {{"device", false}, {"host", true}},
               "With host, every tensor parameter and result is host[...]");
    add_choice(command, "--float", frontend.default_float, {{"f32", DType::F32}, {"f64", DType::F64}},
               "The default float; otherwise f64 just where a tensor parameter is f64 or c128");
    command.add_flag("--fast-math", invocation_.fast_math, "Allow faster, less accurate arithmetic");
    command.add_flag("--tf32", invocation_.tf32, "Allow TF32 in matrix products");
    command.add_flag("--line-info", invocation_.has_line_info, "Let Nsight show the graph file's lines for kernels");
    command.add_flag("--check-nan", invocation_.checks_nan, "Fail at the first line that makes a NaN or an infinity");
    command.add_option("-O", level_, "-O0 neither simplifies nor fuses, for debugging; other levels are the default")
        ->type_name("N")
        ->check(CLI::Range(0, 3).description(""));
    return command;
  }

  CLI::App& add_call(const std::string& name, Command action, const std::string& summary, const std::string& example) {
    CLI::App& command = add_compilation(name, action, summary, example);
    command.footer(about_arguments + command.get_footer());
    command.get_option("FILE")->description("The graph file, and any NAME=VALUE");
    command.preparse_callback([this](size_t) { invocation_.frontend.single_entry = true; });
    add_text(command, "--in", invocation_.input, "IN.npz", "Read arguments by name from this archive");
    command.add_flag("--random", invocation_.random, "Fill the other tensors and scalars with seeded random numbers");
    return command;
  }

  void sort_words() {
    const bool takes_arguments = invocation_.frontend.single_entry || invocation_.command == explain_command;
    std::vector<std::string> files;
    for (const std::string& word : words_) {
      if (const auto assignment = split_assignment(word); assignment && takes_arguments)
        invocation_.assignments.push_back(*assignment);
      else
        files.push_back(word);
    }
    if (files.empty()) throw usage_error("no graph file was given").hint(where_to_look());
    if (files.size() > 1)
      throw usage_error("expected one graph file, but got '{}' and '{}'", files[0], files[1])
          .hint(takes_arguments ? "an argument is written NAME=VALUE" : "--bind NAME=VALUE fixes a size or a scalar");
    invocation_.file = files[0];
    invocation_.frontend.single_entry |= !invocation_.assignments.empty();
  }

  void bind(const std::string& word) {
    const std::optional<Assignment> binding = split_assignment(word);
    const std::optional<Literal> value = binding ? parse_number(binding->value) : std::nullopt;
    if (!binding || !value) throw usage_error("--bind takes NAME=NUMBER, but got '{}'", word);
    if (!invocation_.frontend.bindings.emplace(binding->name, *value).second)
      throw usage_error("{} is bound twice", binding->name);
  }

  CLI::App app_{"Ingot compiles graph files, written like NumPy, ahead of time to CUDA.", "ingot"};
  Invocation invocation_;
  std::vector<std::string> words_, bindings_;
  std::optional<std::string> architectures_;
  int level_ = 1;
  bool has_device_ = false;
};

}  // namespace

CompileOptions Invocation::compile_options() const {
  CodegenOptions codegen{.target = target.value_or(Target::Cuda),
                         .processor = processor.value_or(""),
                         .fast_math = fast_math,
                         .tf32 = tf32,
                         .has_line_info = has_line_info};
  if (!architectures.empty()) codegen.architectures = architectures;
  return {frontend, codegen, optimize, checks_nan};
}

std::optional<Invocation> parse_command_line(int argc, char** argv) { return CommandLine().parse(argc, argv); }

}  // namespace ingot::cli
