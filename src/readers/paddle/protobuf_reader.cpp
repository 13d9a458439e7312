#include "readers/paddle/protobuf_reader.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "readers/common/repair_problems.h"
#include "readers/paddle/protobuf_arguments.h"
#include "readers/paddle/recording.h"

// The file is one NodeTreesProto of Paddle's nodetree.proto. Fields go by their numbers there.

namespace opscope::paddle {
namespace {

constexpr Problem kDamagedMessage{"trace.damaged_message",
                                  "The file is damaged from here on. Every record before this place was kept."};

enum TraceField : uint32_t { kVersion = 1, kSpanIndex, kThreadTree, kExtraInfo, kDeviceProperty };
enum NodeField : uint32_t { kParentId = 2, kHostEvent, kRuntimeNodes, kMemoryNodes, kSupplementNodes };
constexpr uint32_t kHostNode = 2;  // Of a thread's tree.
constexpr int64_t kFirstReservationType = 2;

Device device_from(const Message& properties, int64_t position) {
  const std::optional<int64_t> major = properties.integer(4);
  return {properties.integer(1).value_or(position), valid_utf8(properties.bytes(2)),
          major ? fmt::format("{}.{}", *major, properties.integer(5).value_or(0)) : "", properties.integer(3),
          properties.integer(13)};
}

class TreeReader {
 public:
  TreeReader(const InputFile& file, const ReadOptions& options, Profile& profile)
      : file_(file),
        source_(file.open_bytes(options.progress)),
        fields_(*source_),
        profile_(profile),
        recording_(profile) {}

  void read() {
    bool whole = true;
    try {
      while (!fields_.at_end()) read_top_field();
    } catch (const BadMessage&) {
      whole = false;
      profile_.warnings.report(fields_.ran_out() ? kTruncated : kDamagedMessage, offset_);
    }
    if (whole || !contains(source_->damage(), "stops early")) report_damage(source_->damage(), profile_.warnings);
    if (!whole && profile_.timeline.spans.size() == 0) {
      throw FileError(file_.name(), fmt::format("it is a Paddle trace that is {} at byte {}, before its first event",
                                                fields_.ran_out() ? "cut off" : "damaged", offset_));
    }
    recording_.finish(header_, file_);
  }

 private:
  FieldStream::Field next_field() {
    offset_ = fields_.offset();
    return fields_.next();
  }

  void read_top_field() {
    const FieldStream::Field field = next_field();
    if (!field.has_content) {
      if (field.number == kSpanIndex) header_.span = static_cast<uint32_t>(field.value);
      return;
    }
    if (field.number == kThreadTree) return read_thread(field.value);
    const std::string_view content = fields_.take(field.value);
    if (field.number == kVersion) header_.version = valid_utf8(content);
    if (field.number == kDeviceProperty) {
      header_.devices.push_back(device_from(Message(content), std::ssize(header_.devices)));
    } else if (field.number == kExtraInfo) {
      const Message entry(content);
      header_.extra[std::string(entry.bytes(1))] = valid_utf8(entry.bytes(2));
    }
  }

  void read_thread(uint64_t size) {
    for (const int64_t start = fields_.offset(); static_cast<uint64_t>(fields_.offset() - start) < size;) {
      const FieldStream::Field field = next_field();
      if (!field.has_content) {
        if (field.number == 1) thread_id_ = static_cast<int64_t>(field.value);
        continue;
      }
      const std::string_view content = fields_.take(field.value);
      if (field.number == kHostNode) guarded([&] { read_node(Message(content)); });
    }
  }

  // One bad record costs only itself.
  template <typename Read>
  void guarded(Read read_record) {
    try {
      read_record();
    } catch (const BadMessage&) {
      profile_.warnings.report(kBadRecord, offset_);
    }
  }

  // A thread's first node is no event. It carries the calls and allocations that are outside every range.
  void read_node(const Message& node) {
    SpanId owner = kNoSpan;
    if (node.integer(kParentId) != -1) guarded([&] { owner = read_host_event(node); });
    for (const std::string_view call : node.all_bytes(kRuntimeNodes)) guarded([&] { read_call(Message(call)); });
    for (const std::string_view change : node.all_bytes(kMemoryNodes)) {
      guarded([&] { read_memory_event(Message(Message(change).bytes(1)), owner); });
    }
  }

  SpanId read_host_event(const Message& node) {
    const Message event(node.bytes(kHostEvent));
    Record record = timed(event, 3, category(event.integer(2).value_or(0)));
    if (is_device_work(recording_.meaning(record.category, record.name).kind)) throw BadMessage();
    record.track = thread_of(event, 5);
    if (node.has_bytes(kSupplementNodes)) {
      const Message supplement(Message(node.bytes(kSupplementNodes)).bytes(1));
      record.arguments = arguments(supplement, {5, 6, 7}, operator_arguments);
    }
    return recording_.add(record);
  }

  void read_call(const Message& node) {
    const Message call(node.bytes(1));
    guarded([&] {
      Record record = timed(call, 2, category(3));
      record.track = thread_of(call, 4);
      record.correlation = call.integer(6).value_or(kUnknown);
      recording_.add(record);
    });
    for (const std::string_view work : node.all_bytes(2)) {
      guarded([&] { read_device_event(Message(Message(work).bytes(1)), call.integer(6)); });
    }
  }

  void read_device_event(const Message& event, std::optional<int64_t> correlation) {
    // What it carries tells its type, even where the number is one that is not known.
    Record record = timed(event, 3, category(event.has_bytes(10) ? 5 : event.has_bytes(11) ? 6 : 4));
    const int64_t type = event.integer(2).value_or(0);
    if (type == 5 || type == 6) record.category = category(type);
    record.arguments = arguments(event, {5, 6, 7, 9, 10, 11}, device_arguments);
    record.track = recording_.stream(event.integer(5).value_or(0), event.integer(7).value_or(0));
    record.correlation = correlation.value_or(kUnknown);
    recording_.add(record);
  }

  void read_memory_event(const Message& event, SpanId owner) {
    const auto figure = [&](uint32_t field) { return event.integer(field).value_or(kUnknown); };
    if (figure(1) < 0 || figure(1) > kLatestTime || figure(6) == kUnknown) throw BadMessage();
    recording_.add(text(event.bytes(7)), {.time = figure(1),
                                          .bytes = figure(6),
                                          .address = figure(3),
                                          .total_allocated = figure(8),
                                          .total_reserved = figure(9),
                                          .owner = owner,
                                          .is_reservation = figure(2) >= kFirstReservationType,
                                          .peak_allocated = figure(10),
                                          .peak_reserved = figure(11)});
  }

  // Every event has its name first, and its end after its start.
  Record timed(const Message& event, uint32_t start_field, StringId category) {
    const int64_t start = event.integer(start_field).value_or(-1), end = event.integer(start_field + 1).value_or(-1);
    if (start < 0 || start > kLatestTime || end < start || end - start > kLongestDuration) throw BadMessage();
    return {.start = start, .duration = end - start, .name = text(event.bytes(1)), .category = category};
  }

  TrackId thread_of(const Message& event, uint32_t process_field) {
    return recording_.thread(event.integer(process_field).value_or(0),
                             event.integer(process_field + 1).value_or(thread_id_));
  }

  StringId category(int64_t type) {
    StringId& known = categories_[type];
    if (known == StringId::kEmpty) known = profile_.strings.intern(category_name(type));
    return known;
  }

  StringId text(std::string_view bytes) {
    const std::optional<StringId> known = profile_.strings.find(bytes);
    return known ? *known : profile_.strings.intern(valid_utf8(bytes));
  }

  // Arguments repeat, so they are written out once for each distinct content of the fields that they come from.
  StringId arguments(const Message& message, std::initializer_list<uint32_t> fields,
                     std::string (*write)(const Message&)) {
    key_.clear();
    for (const uint32_t field : fields) {
      const int64_t mark = message.integer(field).value_or(-1 - std::ssize(message.bytes(field)));
      key_.append(reinterpret_cast<const char*>(&mark), sizeof mark).append(message.bytes(field));
    }
    const auto known = arguments_.find(key_);
    if (known != arguments_.end()) return known->second;
    // A kernel's record may hold times of its own, and then none repeats.
    constexpr size_t kMostKept = 1 << 16;
    if (arguments_.size() == kMostKept) arguments_.clear();
    const StringId written = profile_.strings.intern(write(message));
    return arguments_[key_] = written;
  }

  const InputFile& file_;
  std::unique_ptr<ByteSource> source_;
  FieldStream fields_;
  Profile& profile_;
  Recording recording_;
  Header header_;
  int64_t offset_ = 0;
  int64_t thread_id_ = 0;
  absl::flat_hash_map<int64_t, StringId> categories_;
  absl::flat_hash_map<std::string, StringId> arguments_;
  std::string key_;
};

}  // namespace

// There is no magic number, but the version comes first, such as "1.0.2", and the span's index next.
bool is_protobuf_trace(const Sample& sample) {
  const std::string_view bytes = sample.bytes;
  if (bytes.size() < 2 || bytes[0] != '\x0A' || bytes[1] < 5 || bytes[1] > 8) return false;
  const size_t after = 2 + bytes[1];
  if (bytes.size() <= after || (bytes[after] != '\x10' && bytes[after] != '\x1A')) return false;
  const std::string_view version = bytes.substr(2, bytes[1]);
  return version.find_first_not_of("0123456789.") == version.npos && split(version, '.').size() == 3;
}

std::optional<Identity> identify_protobuf_trace(const std::vector<InputFile>& files) try {
  const std::unique_ptr<ByteSource> source = files.front().open_bytes();
  FieldStream fields(*source);
  fields.take(fields.next().value);
  const FieldStream::Field span = fields.next();
  if (span.number != kSpanIndex) return std::nullopt;
  return identity_of(files.front(), static_cast<uint32_t>(span.value));
} catch (const BadMessage&) {
  return std::nullopt;
}

void read_protobuf_trace(const InputFile& file, const ReadOptions& options, Profile& profile) {
  TreeReader(file, options, profile).read();
}

}  // namespace opscope::paddle
