#include "compat/ttnn_visualizer/daemon.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/output_file.h"

namespace opscope {

int serve_as_daemon(const ServeOptions& options, const Console& console) {
  std::array<int, 2> ready{};
  const pid_t child = pipe2(ready.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Error(fmt::format("cannot start a daemon: {}", std::strerror(errno)));
  close(ready[child == 0 ? 0 : 1]);
  if (child == 0) {
    setsid();
    // The address is the last that the server prints. Whoever reads our output must then see it end.
    Console until_ready = console;
    until_ready.err_is_terminal = false;
    until_ready.out = [&](std::string_view address) {
      console.out(address);
      console.err(fmt::format("opscope: serving in the background; `kill {}` stops it\n", getpid()));
      const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
      for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
      write_all(ready[1], "!");
    };
    serve_workbench(options, until_ready);
  }
  char sign = 0;
  const bool is_serving = read(ready[0], &sign, 1) == 1;
  close(ready[0]);
  if (!is_serving) waitpid(child, nullptr, 0);  // It has said why.
  return is_serving ? kExitDone : kExitFailed;
}

}  // namespace opscope
