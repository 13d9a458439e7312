#include "support/support.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "load/open_run.h"

namespace opscope::test {

namespace fs = std::filesystem;

namespace {

// scripts/fuzz takes the fixtures as seeds. Its findings become part of the project, so none may come from the corpus.
bool keeps_fixtures() { return std::getenv("KEEP_FIXTURES") != nullptr; }

}  // namespace

std::string project_file(std::string_view relative) { return fmt::format("{}/{}", OPSCOPE_SOURCE_DIR, relative); }

std::string corpus(std::string_view relative) {
  const std::string root = project_file("../shared/corpus/");
  return fs::is_directory(root) && !keeps_fixtures() ? root + std::string(relative) : "";
}

std::string read_text(const std::string& path) {
  return InputFile(path, static_cast<int64_t>(fs::file_size(path))).open_bytes()->take(SIZE_MAX);
}

Json read_json(const std::string& path) { return Json::parse(read_text(path)).value(); }

TempFolder::TempFolder() : path_(fs::temp_directory_path() / "opscope-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  if (!keeps_fixtures()) fs::remove_all(path_, ignored);
}

std::string TempFolder::write(std::string_view name, std::string_view content) const {
  const fs::path file = fs::path(path_) / name;
  fs::create_directories(file.parent_path());
  write_file(file, content);
  return file;
}

std::shared_ptr<const Profile> load_path(const std::string& path, const ReadOptions& options) {
  return open_run({path}, {.read = options}).entries.front().load();
}

std::shared_ptr<const Profile> load_text(std::string_view content, const ReadOptions& options) {
  const TempFolder folder;
  return load_path(folder.write("input", content), options);
}

SpanId span_named(const Profile& profile, std::string_view name) {
  for (const SpanId id : profile.timeline.spans.all()) {
    if (profile.name_of(id) == name) return id;
  }
  throw std::out_of_range(std::string(name));
}

std::string codes(const std::vector<Warning>& warnings) {
  std::vector<std::string> parts;
  parts.reserve(warnings.size());
  for (const Warning& warning : warnings) parts.push_back(fmt::format("{}:{}", warning.code, warning.count));
  return join(parts, " ");
}

Outcome run_program(std::vector<std::string> arguments, size_t width) {
  Outcome outcome;
  const Console console{.out = [&](std::string_view text) { outcome.out += text; },
                        .err = [&](std::string_view text) { outcome.err += text; },
                        .width = width};
  outcome.status = run_cli(std::move(arguments), console);
  return outcome;
}

Json run_json(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--format", "json"});
  const Outcome outcome = run_program(std::move(arguments));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out).value_or(Json());
}

std::string cells(const Json& output, std::string_view table, const std::vector<std::string_view>& columns) {
  std::string text;
  for (const Json& row : output["tables"][table]["rows"].items) {
    std::vector<std::string> values;
    for (const std::string_view column : columns) {
      EXPECT_EQ(row[column].key, column) << "no such column";
      values.push_back(row[column].type == Json::Type::kArray ? row[column].dump() : row[column].text);
    }
    text += join(values, ",") + '\n';
  }
  return text;
}

std::string host_event(std::string_view category, std::string_view name, double start, double duration,
                       std::string_view arguments, int thread) {
  return fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 900, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})",
      category, name, thread, start, duration, arguments);
}

std::string op_event(std::string_view name, double start, double duration, std::string_view arguments) {
  return host_event("cpu_op", name, start, duration, arguments);
}

std::string step_event(int number, double start, double duration) {
  return host_event("user_annotation", fmt::format("ProfilerStep#{}", number), start, duration);
}

std::string launch_event(int correlation, double start, int thread) {
  return host_event("cuda_runtime", "cudaLaunchKernel", start, 1, fmt::format(R"("correlation": {})", correlation),
                    thread);
}

std::string kernel_event(std::string_view name, double start, double duration, int correlation, int stream,
                         std::string_view category, int device) {
  return fmt::format(R"({{"ph": "X", "cat": "{0}", "name": "{1}", "pid": {2}, "tid": {3}, "ts": {4}, "dur": {5}, )"
                     R"("args": {{"device": {2}, "stream": {3}, "correlation": {6}}}}})",
                     category, name, device, stream, start, duration, correlation);
}

std::string trace_of(const std::vector<std::string>& events, std::string_view keys) {
  return fmt::format("{{{}\"traceEvents\": [\n{}\n]}}\n", keys, join(events, ",\n"));
}

}  // namespace opscope::test
