#include "load/diagnosis.h"

#include <fmt/core.h>

#include "base/text.h"
#include "io/archive.h"
#include "readers/chrome/trace_head.h"

namespace opscope {
namespace {

// The name of a well-known format that is not read.
std::string_view foreign_format(const Sample& sample) {
  const std::string_view name = sample.file.base_name(), bytes = sample.bytes;
  if (bytes.starts_with("NVIDIA Tegra Profiler Report") || name.ends_with(".nsys-rep") || name.ends_with(".qdrep")) {
    return "an Nsight Systems report";
  }
  if (bytes.starts_with("SQLite format 3") &&
      (contains(bytes, "CUPTI_ACTIVITY_KIND") || contains(bytes, "StringIds"))) {
    return "an Nsight Systems SQLite export";
  }
  if (name.ends_with(".ncu-rep")) return "an Nsight Compute report";
  const std::string_view start = bytes.substr(0, 64);
  if (name.ends_with(".xplane.pb") ||
      (start.starts_with('\n') && (contains(start, "/host:") || contains(start, "/device:")))) {
    return "an XPlane profile of TensorFlow or JAX";
  }
  if (bytes.starts_with('\x80') && (contains(bytes, "segments") || contains(bytes, "device_traces"))) {
    return "a PyTorch memory snapshot";
  }
  if (name.ends_with(".pftrace") || name.ends_with(".perfetto-trace")) return "a Perfetto protobuf trace";
  if (contains(sample.text, "\"nodes\"") && contains(sample.text, "\"ctrl_deps\"")) return "a PyTorch execution trace";
  return {};
}

// Whether the key of a trace's events is there, but too far in for the readers.
bool has_late_events(const InputFile& file) {
  constexpr std::string_view kKey = "\"traceEvents\"";
  constexpr size_t kBlock = 1 << 20;
  const std::unique_ptr<ByteSource> source = file.open_text();
  std::string text;
  for (size_t read = 0; true; text.erase(0, text.size() - kKey.size())) {
    const std::string more = source->take(kBlock);
    text += more;
    read += more.size();
    if (read >= chrome::kLongestPart && contains(text, kKey)) return true;
    if (more.size() < kBlock) return false;
  }
}

}  // namespace

Diagnosis diagnose(const Sample& sample, std::string_view damage) {
  if (const std::string_view foreign = foreign_format(sample); !foreign.empty()) {
    return {fmt::format("it is {}, which opscope does not read yet", foreign), true};
  }
  const std::string name = lower(sample.file.base_name());
  if (name.starts_with("qnn-profiling-data") && name.ends_with(".log")) {
    return {fmt::format("it is QNN's raw profiling log, which only the SDK can decode; convert it with "
                        "`qnn-profile-viewer --input_log {} --output profile.csv`, or for an optrace add `--reader "
                        "libQnnHtpOptraceProfilingReader.so --schematic GRAPH_schematic.bin` and write a .json",
                        sample.file.base_name()),
            true};
  }
  const bool named_like_one = name.ends_with(".json") && (contains(name, "trace") || contains(name, "rank"));
  const std::string_view text = trim(sample.text);
  if (!damage.empty()) return {fmt::format("it is damaged: {}", damage), true};
  if ((text.empty() || text.starts_with('{')) && has_late_events(sample.file)) {
    return {"the text before its traceEvents array is over the limit of 64 MiB", true};
  }
  if (text.empty()) return {"the file is empty", named_like_one};
  if (is_archive(sample.bytes)) return {"it is an archive; open it by itself", false};
  if (text.starts_with("version https://git-lfs")) return {"it is a Git LFS pointer; run `git lfs pull`", true};
  if (text.starts_with('{') && contains(text, "\"schemaVersion\"")) {
    return {"it starts like a trace but has no traceEvents array; it may be cut off", true};
  }
  if (!text.starts_with('{') && !text.starts_with('[') && contains(text, "\"ph\":")) {
    return {"it holds trace events, but other text stands before the JSON; remove that text", named_like_one};
  }
  if (text.starts_with('{')) return {"not a profile: it is a JSON object without a traceEvents array", named_like_one};
  if (text.starts_with('[')) return {"not a profile: it is no array of trace events", named_like_one};
  if (lower(text.substr(0, 14)) == "<!doctype html" || text.starts_with("<html")) {
    return {"not a profile: it is a web page, as a failed download leaves", named_like_one};
  }
  return {"not a profile: its content is in no format that opscope reads", named_like_one};
}

}  // namespace opscope
