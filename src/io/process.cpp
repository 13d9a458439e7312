#include "io/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "io/descriptor.h"

namespace opscope {
namespace {

constexpr size_t kKeptErrorBytes = 64 << 10;
constexpr size_t kPipeBytes = 64 << 10;
constexpr int kCancelCheckMs = 50;
constexpr int kSignalledStatus = 128;

void close_stream(int& number) {
  if (number >= 0) close(number);
  number = -1;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_for(const Program& program) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  // The launcher points this at the bundled C library's converters, which do not suit the machine's programs.
  std::erase_if(entries, [](const std::string& entry) { return entry.starts_with("GCONV_PATH="); });
  for (const auto& setting : program.environment) {
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(setting.first + '='); });
    entries.push_back(setting.first + '=' + setting.second);
  }
  return entries;
}

// Returns 0 or an errno. A stream of -1 is /dev/null.
int spawn_program(const Program& program, const std::array<int, 3>& streams, bool own_group, pid_t& id) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    streams[stream] < 0 ? posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0)
                        : posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);  // The server's sockets must not live on in it.
  if (!program.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, program.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (own_group ? POSIX_SPAWN_SETPGROUP : 0));
  std::vector<std::string> arguments = program.arguments, environment = environment_for(program);
  const int error = posix_spawnp(&id, arguments.front().c_str(), &actions, &attributes, pointers_to(arguments).data(),
                                 pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// A program that stops reading must not end us with SIGPIPE.
ssize_t write_without_signal(int stream, std::string_view bytes) {
  sigset_t broken_pipe, before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = write(stream, bytes.data(), bytes.size());
  const int error = errno;
  const timespec at_once{};
  if (written != std::ssize(bytes)) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

bool is_executable_file(const std::string& path) {
  struct stat about {};
  return stat(path.c_str(), &about) == 0 && S_ISREG(about.st_mode) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string ProgramResult::failure() const {
  constexpr size_t kShownLines = 4, kLongestLine = 300;
  if (cancelled) return "it was cancelled";
  if (timed_out) return "it did not finish in time";
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(errors).empty() ? output : errors, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line).substr(0, kLongestLine));
  }
  if (lines.size() > kShownLines) lines.erase(lines.begin(), lines.end() - kShownLines);
  return fmt::format("exit status {}{}{}", status, lines.empty() ? "" : ": ", join(lines, " / "));
}

Process::Process(Program program) : program_(std::move(program)) {
  const std::string& name = program_.arguments.at(0);
  std::array<int, 2> input{-1, -1}, output{-1, -1}, errors{-1, -1};
  const bool piped = pipe2(input.data(), O_CLOEXEC) == 0 && pipe2(output.data(), O_CLOEXEC) == 0 &&
                     pipe2(errors.data(), O_CLOEXEC) == 0;
  const int error = piped ? spawn_program(program_, {input[0], output[1], errors[1]}, false, id_) : errno;
  for (int* theirs : {&input[0], &output[1], &errors[1]}) close_stream(*theirs);
  input_ = input[1];
  output_ = output[0];
  errors_ = errors[0];
  for (int* ours : {&input_, &output_, &errors_}) {
    error == 0 ? void(fcntl(*ours, F_SETFL, O_NONBLOCK)) : close_stream(*ours);
  }
  if (error == ENOENT && !find_program(name)) {
    throw FileError(name, contains(name, "/") ? "there is no such program" : "it is not installed, or not in PATH");
  }
  errno = error;
  if (error != 0) throw_system_error(name, "cannot start it");
}

Process::~Process() {
  stop();
  close_stream(errors_);
}

size_t Process::read(char* into, size_t most) {
  while (output_ >= 0) {
    // What it left running, such as ssh's shared connection, may keep the pipe open after it has ended.
    const bool ended = has_ended();
    if (!pump(ended ? 0 : kCancelCheckMs)) {
      if (ended) close_stream(output_);
      continue;
    }
    const ssize_t got = ::read(output_, into, most);
    if (got > 0) {
      last_output_ = std::chrono::steady_clock::now();
      return got;
    }
    if (got == 0 || (errno != EAGAIN && errno != EINTR)) close_stream(output_);
  }
  return 0;
}

ProgramResult Process::finish() {
  std::string buffer(kPipeBytes, '\0');
  while (const size_t got = read(buffer.data(), buffer.size())) result_.output.append(buffer, 0, got);
  for (int wait_ms = 1; !has_ended(); wait_ms = std::min(2 * wait_ms, kCancelCheckMs)) pump(wait_ms);
  take_errors();
  return std::move(result_);
}

bool Process::is_overdue() const {
  const auto is_past = [](std::chrono::steady_clock::time_point from, std::optional<std::chrono::milliseconds> limit) {
    return limit && std::chrono::steady_clock::now() - from > *limit;
  };
  return is_past(started_, program_.time_limit) || (last_output_ ? is_past(*last_output_, program_.silence_limit)
                                                                 : is_past(started_, program_.first_output_limit));
}

// Serves its input and its errors, and tells whether there is output to read.
bool Process::pump(int wait_ms) {
  result_.cancelled |= program_.cancelled != nullptr && *program_.cancelled;
  result_.timed_out |= id_ != 0 && is_overdue();
  if (result_.cancelled || result_.timed_out) {
    stop();
    return false;
  }
  std::array<pollfd, 3> streams = {{{input_, POLLOUT, 0}, {output_, POLLIN, 0}, {errors_, POLLIN, 0}}};
  while (poll(streams.data(), streams.size(), wait_ms) < 0 && errno == EINTR) {
  }
  if (streams[0].revents != 0) feed();
  if (streams[2].revents != 0) take_errors();
  return streams[1].revents != 0;
}

void Process::feed() {
  const std::string_view next = std::string_view(program_.input).substr(fed_, kPipeBytes);
  const ssize_t written = next.empty() ? 0 : write_without_signal(input_, next);
  if (written > 0) fed_ += written;
  if (fed_ == program_.input.size() || (written < 0 && errno != EAGAIN && errno != EINTR)) close_stream(input_);
}

void Process::take_errors() {
  if (errors_ < 0) return;
  std::string buffer(kPipeBytes, '\0');
  const ssize_t got = ::read(errors_, buffer.data(), buffer.size());
  if (got == 0) close_stream(errors_);
  if (got <= 0) return;
  std::string& kept = result_.errors.append(buffer, 0, got);
  if (kept.size() > kKeptErrorBytes) kept.erase(0, kept.size() - kKeptErrorBytes);
}

bool Process::has_ended() {
  if (id_ == 0) return true;
  int status = 0;
  if (waitpid(id_, &status, WNOHANG) == 0) return false;
  result_.status = WIFSIGNALED(status) ? kSignalledStatus + WTERMSIG(status) : WEXITSTATUS(status);
  id_ = 0;
  return true;
}

void Process::stop() {
  close_stream(input_);
  close_stream(output_);
  if (has_ended()) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
  result_.status = kSignalledStatus + SIGKILL;
  id_ = 0;
}

ProgramResult run_program(Program program) { return Process(std::move(program)).finish(); }

bool start_detached(const std::vector<std::string>& arguments) {
  pid_t id = 0;
  if (spawn_program({.arguments = arguments}, {-1, -1, -1}, true, id) != 0) return false;
  std::thread([id] { waitpid(id, nullptr, 0); }).detach();
  return true;
}

std::optional<std::string> find_program(const std::string& name) {
  if (contains(name, "/")) return is_executable_file(name) ? std::optional(name) : std::nullopt;
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_executable_file(path)) return path;
  }
  return std::nullopt;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char letter) {
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           std::string_view("_-./:,+@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string_view("'\\''") : std::string_view(&letter, 1);
  return quoted + '\'';
}

std::string shell_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

}  // namespace opscope
