#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>

#include <absl/container/node_hash_map.h>
#include "base/error.h"
#include "readers/common/protobuf.h"
#include "readers/common/repair_problems.h"
#include "readers/xplane/capture.h"
#include "readers/xplane/forms.h"

// A plane names its events only after it has listed them. So the file is read twice, first for the names, and is never
// in memory as a whole.

namespace opscope::xplane {
namespace {

using Wire = protozero::pbf_wire_type;
using Field = FieldStream::Field;

constexpr uint32_t kPlanes = 1, kHostNames = 4;
constexpr uint32_t kPlaneName = 2, kLines = 3, kEventTypes = 4, kStatNames = 5, kPlaneStats = 6;
constexpr uint32_t kLineId = 1, kLineName = 2, kLineStart = 3, kEvents = 4, kLineDisplayName = 11;
constexpr uint32_t kTypeName = 2, kTypeDisplayName = 4, kTypeStats = 5;

constexpr Problem kCutPlane{
    "trace.truncated", "The file stops early. Its complete planes were kept, so devices or the host may be missing."};
constexpr Problem kDamagedPlane{"trace.damaged_message",
                                "The file is damaged. The planes before that were kept, so devices or the host may be "
                                "missing."};

struct LineHead {
  int64_t id = 0;
  Nanos start = 0;
  std::string name;
};

// All of a plane but its events.
struct PlaneHead {
  std::string name;
  std::vector<LineHead> lines;
  absl::flat_hash_map<int64_t, std::string> event_types;  // Still encoded, as are the stats.
  absl::flat_hash_map<int64_t, std::string> stat_names;
  std::vector<std::string> stats;
};

// Passes each field of the message that `parent` holds to `take`. Content that it leaves unread is skipped.
template <typename Take>
void each_field_in(FieldStream& in, const Field& parent, Take take) {
  if (parent.value > uint64_t{1} << 62) throw BadMessage();
  const int64_t end = in.offset() + static_cast<int64_t>(parent.value);
  while (in.offset() < end) {
    const Field field = in.next();
    const int64_t start = in.offset();
    if (start > end || (field.has_content && field.value > static_cast<uint64_t>(end - start))) throw BadMessage();
    take(field);
    if (field.has_content && in.offset() == start) in.skip(field.value);
  }
}

LineHead read_line_head(FieldStream& in, const Field& whole) {
  LineHead line;
  each_field_in(in, whole, [&](const Field& field) {
    if (field.number == kLineId) line.id = static_cast<int64_t>(field.value);
    if (field.number == kLineStart) line.start = static_cast<int64_t>(field.value);
    if (field.has_content && (field.number == kLineName || (field.number == kLineDisplayName && line.name.empty())))
      line.name = in.take(field.value);
  });
  return line;
}

PlaneHead read_plane_head(FieldStream& in, const Field& whole) {
  PlaneHead plane;
  each_field_in(in, whole, [&](const Field& field) {
    if (!field.has_content) return;
    if (field.number == kPlaneName) plane.name = in.take(field.value);
    if (field.number == kLines) plane.lines.push_back(read_line_head(in, field));
    if (field.number == kPlaneStats) plane.stats.emplace_back(in.take(field.value));
    if (field.number != kEventTypes && field.number != kStatNames) return;
    const Message entry(in.take(field.value));
    const int64_t key = entry.integer(1).value_or(0);
    if (field.number == kEventTypes) plane.event_types[key] = entry.bytes(2);
    if (field.number == kStatNames) plane.stat_names[key] = Message(entry.bytes(2)).bytes(kTypeName);
  });
  return plane;
}

std::string_view view_of(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

struct Stat {
  enum Type : uint8_t { kReal = 2, kUnsigned, kSigned, kText, kBytes, kReference };

  explicit Stat(std::string_view encoded) {
    for (protozero::pbf_reader reader(encoded.data(), encoded.size()); reader.next();) {
      if (reader.tag() != 1) type = reader.tag();
      if (reader.wire_type() == Wire::varint) {
        (reader.tag() == 1 ? name : integer) = reader.get_int64();
      } else if (reader.wire_type() == Wire::fixed64) {
        real = reader.get_double();
      } else if (reader.wire_type() == Wire::length_delimited) {
        bytes = view_of(reader);
      } else {
        reader.skip();
      }
    }
  }

  int64_t name = 0;
  uint32_t type = 0;
  int64_t integer = 0;
  double real = 0;
  std::string_view bytes;
};

// Rounded half up. kUnknown where it does not fit.
Nanos after_picoseconds(Nanos start, int64_t picoseconds) {
  const int64_t whole = picoseconds / 1000, rest = picoseconds % 1000;
  return start < -kLatestTime || start > kLatestTime ? kUnknown
                                                     : start + whole +
                                                           (rest >= 500   ? 1
                                                            : rest < -500 ? -1
                                                                          : 0);
}

class PlaneReader {
 public:
  PlaneReader(const PlaneHead& plane, Capture& capture) : plane_(plane), capture_(capture) {
    for (const auto& [id, name] : plane.stat_names) {
      const auto found = std::ranges::find(varying_stats(), name, &chrome::HotArgument::key);
      if (found != varying_stats().end()) varying_[id] = &*found;
    }
  }

  // Its own stats, and the compiled programs that it holds.
  void describe() {
    Json stats{Json::Type::kObject};
    for (const std::string& encoded : plane_.stats) put(Stat(encoded), stats);
    capture_.describe_plane(plane_.name, stats);
    if (!plane_.lines.empty()) return;
    for (const auto& entry : plane_.event_types) {
      const Message type(entry.second);
      for (const std::string_view encoded : type.all_bytes(kTypeStats)) {
        if (const Stat stat(encoded); name_of(stat.name) == "Hlo Proto")
          capture_.programs.add(std::string(type.bytes(kTypeName)), stat.bytes);
      }
    }
  }

  void read_events(FieldStream& in, const Field& whole) {
    size_t index = 0;
    each_field_in(in, whole, [&](const Field& of_plane) {
      if (of_plane.number != kLines || !of_plane.has_content) return;
      if (index == plane_.lines.size()) throw BadMessage();
      const LineHead& head = plane_.lines[index++];
      Line line = capture_.line(plane_.name, std::to_string(static_cast<uint64_t>(head.id)), head.name);
      each_field_in(in, of_plane, [&](const Field& field) {
        if (field.number != kEvents || !field.has_content) return;
        const int64_t offset = in.offset();
        if (!add_event(in.take(field.value), line, head.start))
          capture_.recording.profile.warnings.report(kBadRecord, offset);
      });
    });
  }

 private:
  struct KnownType {
    EventType type;
    EventIds shared_ids;
    bool has_shared_ids = false;
  };
  // Of one type of event on one kind of line, by the bytes of the events' own stats.
  struct Variants {
    absl::node_hash_map<std::string, KnownType> all;
    const std::pair<const std::string, KnownType>* latest = nullptr;
  };

  std::string_view name_of(int64_t stat) const {
    const auto found = plane_.stat_names.find(stat);
    return found == plane_.stat_names.end() ? std::string_view() : found->second;
  }

  [[gnu::noinline]] Json value_of(const Stat& stat) const {
    if (stat.type == Stat::kUnsigned)
      return {Json::Type::kNumber, "", std::to_string(static_cast<uint64_t>(stat.integer))};
    if (stat.type == Stat::kSigned) return {Json::Type::kNumber, "", std::to_string(stat.integer)};
    if (stat.type == Stat::kReal) return {Json::Type::kString, "", fmt::format("{}", stat.real)};
    const std::string_view text = stat.type == Stat::kText        ? stat.bytes
                                  : stat.type == Stat::kReference ? name_of(stat.integer)
                                                                  : "";
    return {Json::Type::kString, "", std::string(text)};
  }

  // A later stat overrules an earlier one.
  void put(const Stat& stat, Json& stats) const {
    constexpr size_t kMostStats = 256;
    Json value = value_of(stat);
    value.key = name_of(stat.name);
    std::erase_if(stats.items, [&](const Json& known) { return known.key == value.key; });
    if (stat.type != Stat::kBytes && stats.items.size() < kMostStats) stats.items.push_back(std::move(value));
  }

  // False for a stat that repeats from event to event.
  bool take_varying(const Stat& stat, EventIds& ids) const {
    const auto found = varying_.find(stat.name);
    if (found == varying_.end()) return false;
    const bool is_integer = stat.type == Stat::kUnsigned || stat.type == Stat::kSigned;
    if (found->second->slot < ids.size())
      ids[found->second->slot] = is_integer ? stat.integer : found->second->parse(value_of(stat).text);
    return true;
  }

  [[gnu::noinline]] KnownType describe_type(std::string_view encoded_type, const Line& line, bool has_correlation) {
    const Message type(encoded_type);
    std::vector<std::string_view> encoded = type.all_bytes(kTypeStats);
    encoded.insert(encoded.end(), own_stats_.begin(), own_stats_.end());
    KnownType known;
    Json stats{Json::Type::kObject};
    for (const std::string_view one : encoded) {
      if (const Stat stat(one); !take_varying(stat, known.shared_ids)) put(stat, stats);
    }
    known.has_shared_ids = std::ranges::any_of(known.shared_ids, [](const auto& id) { return id.has_value(); });
    const std::string_view full_name = type.bytes(kTypeName), shown = type.bytes(kTypeDisplayName);
    if (!shown.empty() && shown != full_name)
      stats.items.push_back({Json::Type::kString, "long_name", std::string(full_name)});
    known.type = capture_.type_of(line, {shown.empty() ? full_name : shown, full_name, stats,
                                         has_correlation || known.shared_ids[kCorrelation].has_value()});
    return known;
  }

  // Null if the plane does not list the type.
  const KnownType* type_of(int64_t id, const Line& line, bool has_correlation) {
    Variants& variants = types_[{id, 2 * static_cast<int64_t>(line.role) + (has_correlation ? 1 : 0)}];
    if (variants.latest != nullptr && variants.latest->first == key_) return &variants.latest->second;
    auto known = variants.all.find(key_);
    if (known == variants.all.end()) {
      const auto type = plane_.event_types.find(id);
      if (type == plane_.event_types.end()) return nullptr;
      known = variants.all.emplace(key_, describe_type(type->second, line, has_correlation)).first;
    }
    variants.latest = &*known;
    return &known->second;
  }

  [[gnu::flatten]] bool add_event(std::string_view encoded, Line& line, Nanos line_start) try {
    std::array<int64_t, 4> numbers{};  // By field: the type's id, the offset and the duration.
    EventIds ids;
    own_stats_.clear();
    key_.clear();
    for (protozero::pbf_reader reader(encoded.data(), encoded.size()); reader.next();) {
      if (reader.tag() == 5) return true;  // A total, which has no start.
      if (reader.tag() < numbers.size() && reader.wire_type() == Wire::varint) {
        numbers[reader.tag()] = reader.get_int64();
      } else if (reader.tag() != 4 || reader.wire_type() != Wire::length_delimited) {
        reader.skip();
      } else if (const std::string_view stat = view_of(reader); !take_varying(Stat(stat), ids)) {
        own_stats_.push_back(stat);
        key_ += stat;
      }
    }
    const KnownType* known = type_of(numbers[1], line, ids[kCorrelation].has_value());
    if (known == nullptr) return false;
    for (size_t slot = 0; known->has_shared_ids && slot < ids.size(); ++slot) {
      if (!ids[slot]) ids[slot] = known->shared_ids[slot];
    }
    const Nanos start = after_picoseconds(line_start, numbers[2]);
    capture_.add(line, known->type, {start, after_picoseconds(start, numbers[3])}, ids);
    return true;
  } catch (const protozero::exception&) {
    return false;
  } catch (const BadMessage&) {
    return false;
  }

  const PlaneHead& plane_;
  Capture& capture_;
  absl::flat_hash_map<int64_t, const chrome::HotArgument*> varying_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, Variants> types_;
  std::vector<std::string_view> own_stats_;
  std::string key_;
};

// The planes that are whole.
std::vector<PlaneHead> read_heads(const InputFile& file, Capture& capture) {
  Profile& profile = capture.recording.profile;
  const std::unique_ptr<ByteSource> source = file.open_bytes();
  FieldStream in(*source);
  std::vector<PlaneHead> planes;
  try {
    while (!in.at_end()) {
      const Field field = in.next();
      if (!field.has_content) continue;
      if (field.number == kPlanes) {
        PlaneHead plane = read_plane_head(in, field);
        PlaneReader(plane, capture).describe();
        planes.push_back(plane.lines.empty() ? PlaneHead() : std::move(plane));
      } else if (field.number == kHostNames) {
        profile.identity.host = in.take(field.value);
      } else {
        in.skip(field.value);
      }
    }
    report_damage(source->damage(), profile.warnings);
    return planes;
  } catch (const BadMessage&) {
    profile.warnings.report(in.ran_out() ? kCutPlane : kDamagedPlane, in.offset());
  } catch (const protozero::exception&) {
    profile.warnings.report(kDamagedPlane, in.offset());
  }
  if (std::ranges::any_of(planes, [](const PlaneHead& plane) { return !plane.lines.empty(); })) return planes;
  if (file.open_bytes()->take(4) == "\n\xEF\xBF\xBD")
    throw FileError(file.name(),
                    "this XPlane profile was saved as text, which replaced many of its bytes; copy it again as binary");
  throw FileError(file.name(), fmt::format("this XPlane profile is {} at byte {}, before any event has a name",
                                           in.ran_out() ? "cut off" : "damaged", in.offset()));
}

}  // namespace

Profile read_protobuf(const InputFile& file, const ReadOptions& options) {
  Capture capture(file);
  std::vector<PlaneHead> planes = read_heads(file, capture);
  const std::unique_ptr<ByteSource> source = file.open_bytes(options.progress);
  FieldStream in(*source);
  try {
    for (size_t index = 0; index < planes.size();) {
      const Field field = in.next();
      if (!field.has_content) continue;
      if (field.number == kPlanes && !planes[index++].lines.empty()) {
        const PlaneHead plane = std::move(planes[index - 1]);
        PlaneReader(plane, capture).read_events(in, field);
      } else {
        in.skip(field.value);
      }
    }
  } catch (const BadMessage&) {
    throw FileError(file.name(), "the file changed while it was being read");
  }
  capture.programs = {};
  return std::move(capture).finish();
}

}  // namespace opscope::xplane
