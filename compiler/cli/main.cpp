// The `ingot` tool: gives a command room to run, and turns its failure into a message and an exit status.
#include <pthread.h>
#include <sysexits.h>

#include <csignal>
#include <stdexcept>

#include "compiler/cli/console.h"
#include "compiler/cli/invocation.h"

namespace ingot::cli {
namespace {

// The compiler recurses as deep as the program that it reads.
constexpr size_t stack_bytes = size_t{256} << 20;

int out_of_memory() {
  write_diagnostic("ingot: error: out of memory\n");
  return static_cast<int>(Fault::Machine);
}

int execute(int argc, char** argv) {
  try {
    if (const std::optional<Invocation> invocation = parse_command_line(argc, argv)) invocation->command(*invocation);
    return 0;
  } catch (const Error& error) {
    write_diagnostic(error.render());
    return static_cast<int>(error.fault);
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::length_error&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    write_diagnostic(render_diagnostic({}, "internal error", error.what()));
    write_diagnostic("This is a bug in Ingot. Please report it, with the graph file and the command line.\n");
    return EX_SOFTWARE;
  }
}

// Where the process may not have such a stack, its own has to do.
void run_on_large_stack(std::function<void()> work) {
  const auto start = [](void* argument) -> void* {
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  if (pthread_t thread{}; pthread_create(&thread, &attributes, start, &work) == 0)
    pthread_join(thread, nullptr);
  else
    work();
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
  // A write that fails should return, so that it can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  int status = 0;
  ingot::cli::run_on_large_stack([&] { status = ingot::cli::execute(argc, argv); });
  return status;
}
