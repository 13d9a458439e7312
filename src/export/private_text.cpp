#include "export/private_text.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace opscope {
namespace {

constexpr std::string_view kFileEndings =
    "py|pyc|pyx|ipynb|sh|c|cc|cpp|cxx|cu|cuh|h|hpp|inl|cubin|so[.0-9]*|json|yaml|yml|csv|txt|log|db|sqlite|pt|pth|bin|"
    "safetensors|onnx|pte|pb|gz|zst";
constexpr std::string_view kTopFolders =
    "home|Users|root|tmp|usr|opt|mnt|var|srv|data[0-9]*|scratch|workspace|nfs|lustre|gpfs|fsx|localdev|proj_sw";

// Group 1 is a file and group 2 any other path.
std::string path_expression() {
  const std::string folder_word = R"([^\s\\/"<>|;:*?]+)", name = R"([^\s\\/"'<>|;:*?(),\[\]{}]+)", slash = R"([\\/]+)";
  const std::string start = R"((?:(?:file://)?/|[A-Za-z]:[\\/]+|\\\\|~\w*/|(?:\.\./)+))";
  const std::string folders = fmt::format("(?:{0}(?: {0})*{1})*?", folder_word, slash);
  // In a frame, the number of the line shows that it is a file.
  const std::string file = fmt::format(R"({}{}{}(?:\.(?:{})|\(\d+\)|", line))", start, folders, name, kFileEndings);
  const std::string other =
      fmt::format(R"((?:(?:file://)?/(?:{0})|[A-Za-z]:{1}Users)(?:{1}{2})+[\\/]*)", kTopFolders, slash, name);
  return fmt::format(R"((?:^|[^\w./\\~*-])(?:({})(?:$|[^\w./\\-]|\.(?:$|\s))|({})))", file, other);
}

}  // namespace

std::string with_paths_replaced(std::string_view text, const std::function<std::string(const std::string&)>& shorten) {
  static const RE2 kPath(path_expression(), RE2::Latin1);
  if (!contains(text, "/") && !contains(text, "\\")) return std::string(text);
  std::string out;
  size_t done = 0;
  std::array<re2::StringPiece, 3> found;
  while (kPath.Match({text.data(), text.size()}, done, text.size(), RE2::UNANCHORED, found.data(), found.size())) {
    const bool is_file = !found[1].empty();
    const re2::StringPiece match = found[is_file ? 1 : 2];
    std::string path(match.data(), match.size());
    std::ranges::replace(path, '\\', '/');
    out.append(text.data() + done, match.data()).append(is_file ? shorten(path) : "(path)");
    done = match.data() + match.size() - text.data();
  }
  return out.append(text.substr(done));
}

std::string without_quoted_source(std::string_view text) {
  constexpr std::string_view kFrame = "File \"";
  if (!contains(text, kFrame)) return std::string(text);
  std::vector<std::string> kept;
  bool is_under_frame = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool is_frame = trim(line).starts_with(kFrame);
    is_under_frame = is_frame || (is_under_frame && (line.empty() || is_space(line.front())));
    if (is_frame || !is_under_frame) kept.emplace_back(line);
  }
  return join(kept, "\n");
}

std::string without_embedded_names(std::string text) {
  static const RE2 kInductorCache(R"(\btorchinductor_[^\s/"]+/)", RE2::Latin1);
  static const RE2 kHcclGroup(R"(\b(?:\d{1,3}\.){3}\d{1,3}(%|_\d+_))", RE2::Latin1);
  RE2::GlobalReplace(&text, kInductorCache, "torchinductor/");
  RE2::GlobalReplace(&text, kHcclGroup, R"(host\1)");
  return text;
}

WorkerName worker_named_in(std::string_view path) {
  static const std::array<RE2, 6> kNames = {
      RE2(R"((?:^|/)(([^/]+)_\d+)\.\d{10,}\.pt\.trace\.json)", RE2::Latin1),  // PyTorch
      RE2(R"((?:^|/)(([^/]+)_\d+)_\d{14,}_ascend_(?:pt|ms))", RE2::Latin1),
      RE2(R"((?:^|/)(host_([^/]+?)_?pid_\d+))", RE2::Latin1),  // Paddle
      RE2(R"((?:^|/)(([^/]+)\.xplane)\.pb)", RE2::Latin1),
      RE2(R"(plugins/profile/[^/]+/(([^/]+)\.trace)\.json)", RE2::Latin1),
      RE2(R"((?:^|/)(([^/]+)/\d+)_(?:results\.|\w+_(?:trace|info|collection)\.csv))", RE2::Latin1),  // rocprofv3
  };
  WorkerName worker;
  for (const RE2& name : kNames) {
    if (RE2::PartialMatch({path.data(), path.size()}, name, &worker.text, &worker.host)) break;
  }
  return worker;
}

bool is_private_label(std::string_view label) {
  static constexpr std::array<std::string_view, 13> kLabels = {
      "host", "hostname", "host_name", "worker",  "user", "username",   "user_name",
      "cwd",  "command",  "git_url",   "environ", "env",  "environment"};
  return std::ranges::count(kLabels, lower(label)) > 0;
}

}  // namespace opscope
