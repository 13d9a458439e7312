#include "cli/common/serve.h"

#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/numbers.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/browser.h"
#include "cli/common/shared_options.h"
#include "server/listener.h"
#include "server/router.h"
#include "store/data_folder.h"

namespace opscope {
namespace {

// Long enough to tell of a wrong path in the terminal. A large archive takes longer, and its page shows the progress.
constexpr std::chrono::seconds kPatienceAtStart{3};
constexpr size_t kRunsLoadedAtStart = 2;

sem_t stop_requested;

void stop_on_signals() {
  sem_init(&stop_requested, 0, 0);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int) { sem_post(&stop_requested); });
    if (number == SIGHUP && before == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
}

std::string chosen_token() {
  const char* given = std::getenv("OPSCOPE_TOKEN");
  if (given == nullptr || *given == '\0') return random_hex(16);
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  const std::string_view token = given;
  if (token.size() < 16 || !std::ranges::all_of(token, is_plain)) {
    throw Error("OPSCOPE_TOKEN takes 16 or more letters, digits, dashes and underscores");
  }
  return given;
}

// "tools/opscope/" gives "/tools/opscope".
std::string normal_prefix(std::string_view given) {
  std::string prefix;
  for (const std::string_view part : split(given, '/')) {
    if (!part.empty()) prefix += fmt::format("/{}", part);
  }
  if (prefix.find_first_of("?#% ") != prefix.npos) throw Error("a path prefix cannot hold ?, #, % or spaces");
  return prefix;
}

int bind_port(Listener& listener, const ServeOptions& options) {
  if (options.port && (*options.port < 0 || *options.port > UINT16_MAX)) throw Error("--port takes 0 to 65535");
  const int wanted = static_cast<int>(options.port.value_or(options.usual_port));
  errno = 0;
  std::optional<int> port = listener.bind(options.host, wanted);
  if (!port && !options.port) port = listener.bind(options.host, 0);
  if (port) return *port;
  throw Error(fmt::format("cannot listen on {}, port {}: {}", options.host, wanted,
                          errno == EADDRINUSE ? "it is in use; --port 0 picks a free one"
                          : errno == EACCES   ? std::strerror(errno)
                                              : "that is no address of this machine"));
}

std::string address_of(const Access& access, int port) {
  std::string host = access.bound_host;
  if (host == "0.0.0.0" || host == "::") host = machine_name();
  return fmt::format("http://{}:{}{}/?token={}", contains(host, ":") ? '[' + host + ']' : host, port,
                     access.path_prefix, access.token);
}

void open_runs(Workbench& workbench, const std::vector<RunRequest>& wanted) {
  std::vector<std::shared_ptr<ServedRun>> runs;
  runs.reserve(wanted.size());
  for (const RunRequest& run : wanted) runs.push_back(workbench.open(run));
  runs.resize(std::min(runs.size(), kRunsLoadedAtStart));
  for (const std::shared_ptr<ServedRun>& run : runs) run->start_loading();
  for (const std::shared_ptr<ServedRun>& run : runs) run->check_readable(kPatienceAtStart);
}

}  // namespace

void serve_workbench(const ServeOptions& options, const Console& console) {
  const Access access{chosen_token(), options.host, options.allowed_hosts, normal_prefix(options.path_prefix)};
  Workbench workbench(data_folder() + "/uploads", options.settings);
  workbench.view_files = options.files;
  Listener listener([&](const HttpRequest& request) { return respond(workbench, access, request); });
  const std::string address = address_of(access, bind_port(listener, options));
  open_runs(workbench, options.runs);
  for (const std::string& folder : workbench.skipped_uploads()) {
    console.err(printable("opscope: warning: " + folder + ": a damaged upload or a newer version's; left alone") +
                '\n');
  }
  if (!is_loopback(options.host)) {
    console.err("opscope: warning: other machines can reach this server, and nothing is encrypted; ssh -L is safer\n");
  }
  stop_on_signals();
  console.out(address + '\n');
  if (console.err_is_terminal) console.err("The workbench is at that address. Ctrl-C stops it.\n");
  const std::string forwarding_page = options.open_browser ? launch_browser(address) : "";

  std::atomic<int> status = kExitDone;
  std::thread([&] {
    listener.serve();
    console.err("opscope: the server's socket failed\n");
    status = kExitFailed;
    sem_post(&stop_requested);
  }).detach();
  while (sem_wait(&stop_requested) != 0) {
  }
  // Only unfinished uploads need tidying. Waiting for idle connections and running analyses would take seconds.
  workbench.shut_down();
  unlink(forwarding_page.c_str());
  std::_Exit(status);
}

std::vector<Option> listening_options(std::string_view port_help) {
  return {{"port", OptionType::kInteger, port_help},
          {"host", OptionType::kText, "Listen on this address", {}, "127.0.0.1"},
          {"allow-host", OptionType::kText, "Further names to answer to, such as a proxy's: a,b"}};
}

ServeOptions serve_options_of(const Invocation& invocation) {
  ServeOptions options{.host = invocation.text("host"),
                       .port = parse_integer(invocation.text("port")),
                       .settings = invocation.settings,
                       .files = invocation.files};
  if (options.host.empty()) throw Error("--host takes a name or an address");
  const std::string allowed = invocation.text("allow-host");
  for (const std::string_view name : split(allowed, ',')) {
    if (!trim(name).empty()) options.allowed_hosts.emplace_back(trim(name));
  }
  return options;
}

Command open_command() {
  Command command{.name = "open",
                  .description = "Explore runs in the browser; each path is one run",
                  .operands = "[PATH...]",
                  .fewest_operands = 0,
                  .options = listening_options("Listen on this port; 0 picks a free one (default: 8765 if free)")};
  command.options.push_back({"path-prefix", OptionType::kText, "Serve under this path, for a proxy that passes it on"});
  command.options.push_back(recording_option());
  command.options.push_back(clock_option());
  command.options.push_back({"no-browser", OptionType::kFlag, "Only print the address"});
  command.run = [](const Invocation& invocation) -> int {
    ServeOptions options = serve_options_of(invocation);
    options.path_prefix = invocation.text("path-prefix");
    options.open_browser = invocation.text("no-browser") != "true";
    for (const std::string& path : invocation.operands) {
      options.runs.push_back({.path = path,
                              .recording = recording_of(invocation, options.runs.size(), invocation.operands.size()),
                              .clock_mhz = clock_of(invocation)});
    }
    serve_workbench(options, invocation.console);
  };
  return command;
}

}  // namespace opscope
