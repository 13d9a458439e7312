#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "io/json.h"
#include "model/run.h"
#include "readers/common/format.h"
#include "report/report.h"

// Skips the test, visibly, where the corpus is not beside the project.
#define REQUIRE_CORPUS() \
  if (opscope::test::corpus("").empty()) GTEST_SKIP() << "no ../shared/corpus"

namespace opscope::test {

// The path of a sample, or empty without the corpus.
std::string corpus(std::string_view relative);
std::string project_file(std::string_view relative);
// Decompressed.
std::string read_text(const std::string& path);
Json read_json(const std::string& path);

// A folder that is removed with this object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  // Makes the file and any folders above it, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// The first profile at a path; and that of a file with this content and a name that tells nothing.
std::shared_ptr<const Profile> load_path(const std::string& path, const ReadOptions& options = {});
std::shared_ptr<const Profile> load_text(std::string_view content, const ReadOptions& options = {});

// The first of that name. It throws if there is none.
SpanId span_named(const Profile& profile, std::string_view name);

// "code:count" for each warning, with spaces between.
std::string codes(const std::vector<Warning>& warnings);

// What the whole program does with these arguments.
struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};
Outcome run_program(std::vector<std::string> arguments, size_t width = 120);
// Its JSON output. The test fails unless it exits with 0.
Json run_json(std::vector<std::string> arguments);

// Some columns of a table of JSON output: a line for each row, cells joined by commas, null as nothing.
std::string cells(const Json& output, std::string_view table, const std::vector<std::string_view>& columns);

// Synthetic PyTorch events. Times are microseconds, and `arguments` is the inside of the args object.
std::string host_event(std::string_view category, std::string_view name, double start, double duration,
                       std::string_view arguments = "", int thread = 1);
std::string op_event(std::string_view name, double start, double duration, std::string_view arguments = "");
std::string step_event(int number, double start, double duration);
std::string launch_event(int correlation, double start, int thread = 1);  // Lasts 1.
std::string kernel_event(std::string_view name, double start, double duration, int correlation = -1, int stream = 7,
                         std::string_view category = "kernel", int device = 0);
// `keys` go before the events, each with its comma.
std::string trace_of(const std::vector<std::string>& events, std::string_view keys = "");

}  // namespace opscope::test
