#include "load/diagnosis.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "io/archive.h"
#include "io/pickle.h"
#include "io/process.h"
#include "readers/chrome/trace_head.h"

namespace opscope {
namespace {

// The name of a well-known format that is not read.
std::string_view foreign_format(const Sample& sample) {
  const std::string_view name = sample.file.base_name();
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

// Only the head is read, since other pickles, such as checkpoints, can be huge.
std::string pickle_cause(const Sample& sample) try {
  struct Head : ByteSource {
    std::string_view left;
    size_t read(char* buffer, size_t size) override {
      const size_t count = left.copy(buffer, size);
      left.remove_prefix(count);
      return count;
    }
  } head;
  head.left = sample.bytes;
  const std::string damage = read_pickle(head, sample.file).damage;
  const bool is_damaged = !damage.empty() && sample.file.size() <= std::ssize(sample.bytes);
  return is_damaged ? "it is a damaged pickle: " + damage
                    : "not a profile: it is a pickle, but no memory snapshot or flight-recorder dump";
} catch (const FileError& error) {
  return error.cause();
}

}  // namespace

Diagnosis diagnose(const Sample& sample, std::string_view damage) {
  if (const std::string_view foreign = foreign_format(sample); !foreign.empty()) {
    return {fmt::format("it is {}, which opscope does not read yet", foreign), true};
  }
  const std::string name = lower(sample.file.base_name());
  // A rank that dies while it dumps its collectives leaves an empty "trace_3".
  const bool named_like_dump =
      !name.empty() && is_digit(name.back()) && (contains(name, "trace") || contains(name, "dump"));
  if (sample.bytes.starts_with({"NVR\0", 4}) || name.ends_with(".ncu-rep")) {
    return {fmt::format("it is an Nsight Compute report, which only ncu can read. Run `ncu -i {} --csv > kernels.csv`, "
                        "and open that file",
                        shell_word(sample.file.name())),
            true};
  }
  if (contains(sample.text.substr(0, sample.text.find('\n')), "TotalDurationNs"))
    return {"it is a summary by rocprofv3, without events; open the kernel_trace.csv of that run", false};
  if (contains(sample.text, "==PROF== "))
    return {"it is output of Nsight Compute without a table; run `ncu` with --csv", false};
  const bool named_like_one = name.ends_with(".nsys-rep") || name.ends_with(".xplane.pb") ||
                              (name.ends_with(".json") && (contains(name, "trace") || contains(name, "rank")));
  if (name.starts_with("qnn-profiling-data") && name.ends_with(".log")) {
    return {fmt::format("it is QNN's raw profiling log, which only the SDK can decode; convert it with "
                        "`qnn-profile-viewer --input_log {} --output profile.csv`, or for an optrace add `--reader "
                        "libQnnHtpOptraceProfilingReader.so --schematic GRAPH_schematic.bin` and write a .json",
                        sample.file.base_name()),
            true};
  }
  const std::string_view text = trim(sample.text);
  if (!damage.empty()) return {fmt::format("it is damaged: {}", damage), true};
  if (starts_like_pickle(sample.bytes)) return {pickle_cause(sample), named_like_dump || contains(name, "snapshot")};
  if ((text.empty() || text.starts_with('{')) && has_late_events(sample.file)) {
    return {"the text before its traceEvents array is over the limit of 64 MiB", true};
  }
  if (text.empty()) return {"the file is empty", named_like_one || named_like_dump};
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
