#include <cstring>

#include "base/numbers.h"
#include "readers/nsight/database.h"

namespace opscope::nsight {
namespace {

constexpr int64_t kMark = 34, kThreadName = 39, kNestedRange = 59, kFreeRange = 60;

constexpr Problem kOpenRanges{"trace.unfinished_span", "Spans that never end were ended where the trace does."};

// The arguments that NCCL attaches to its ranges.
class NcclPayloads {
 public:
  explicit NcclPayloads(const SqliteFile& database) {
    for (SqliteRows rows = database.rows("NVTX_PAYLOAD_SCHEMA_ENTRIES", {"schemaId", "name", "offset"}); rows.next();)
      offsets_[{rows.integer(0).value_or(0), std::string(rows.text(1))}] = rows.integer(2).value_or(0);
  }

  // The calls that make a communicator tell its size.
  gpu::CollectiveCall decode(std::string_view blob) {
    gpu::CollectiveCall call{.communicator = field<int64_t>(blob, "NCCL communicator ID"),
                             .bytes = field<int64_t>(blob, "Message size [bytes]"),
                             .peer = field<int32_t>(blob, "Peer rank")};
    if (!call.communicator) return call;
    if (const std::optional<int64_t> ranks = field<int32_t>(blob, "No. of ranks"); ranks > 0)
      sizes_[*call.communicator] = ranks;
    call.group_size = sizes_[*call.communicator];
    return call;
  }

 private:
  template <typename Integer>
  static std::optional<int64_t> integer_at(std::string_view bytes, uint64_t offset) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(Integer)) return std::nullopt;
    Integer value = 0;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
  }

  // The payload follows four words: domain, schema, size and offset.
  template <typename Integer>
  std::optional<int64_t> field(std::string_view blob, const char* name) const {
    constexpr size_t kHeaderBytes = 32;
    if (blob.size() < kHeaderBytes) return std::nullopt;
    const auto found = offsets_.find({integer_at<int64_t>(blob, 8).value_or(0), name});
    return found == offsets_.end() ? std::nullopt : integer_at<Integer>(blob.substr(kHeaderBytes), found->second);
  }

  std::map<std::pair<int64_t, std::string>, int64_t> offsets_;
  std::map<int64_t, std::optional<int64_t>> sizes_;
};

void name_thread(gpu::Recording& process, int64_t thread, std::string_view name) {
  constexpr std::string_view kRank = "MPI Rank ";
  process.name_thread(thread, name);
  const std::optional<int64_t> rank = name.starts_with(kRank) ? parse_integer(name.substr(kRank.size())) : std::nullopt;
  if (rank >= 0) process.profile.identity.rank = rank;
}

struct OpenRange {
  gpu::Recording* process;
  TrackId track;
  std::string text;
  Nanos start;
  bool may_be_users;
};

}  // namespace

void read_nvtx(Export& from) {
  enum : uint8_t { kStart, kEnd, kType, kThread, kDomain, kText, kTextId, kPayload };
  NcclPayloads payloads(from.database);
  std::vector<OpenRange> open;
  SqliteRows rows = from.database.rows(
      "NVTX_EVENTS", {"start", "end", "eventType", "globalTid", "domainId", "text", "textId", "binaryData"});
  while (rows.next()) {
    const int64_t type = rows.integer(kType).value_or(kNestedRange), id = rows.integer(kThread).value_or(0);
    if (type != kMark && type != kThreadName && type != kNestedRange && type != kFreeRange) continue;
    std::string_view text = rows.text(kText);
    if (text.empty()) text = from.strings[rows.integer(kTextId).value_or(kUnknown)];
    gpu::Recording& process = from.process(id);
    if (type == kThreadName) {
      name_thread(process, Export::thread_in(id), text);
      continue;
    }
    const TrackId track =
        process.thread(Export::thread_in(id), type == kFreeRange ? TrackKind::kAsync : TrackKind::kThread);
    const Nanos start = rows.integer(kStart).value_or(kUnknown);
    const std::optional<Nanos> end = type == kMark ? start : rows.integer(kEnd);
    // Libraries have domains of their own.
    const bool may_be_users = rows.integer(kDomain).value_or(0) == 0;
    if (!end) {
      open.push_back({&process, track, std::string(text), start, may_be_users});
      continue;
    }
    const SpanId span = process.add_range(track, text, {start, *end}, may_be_users);
    if (text.starts_with("nccl") && !rows.text(kPayload).empty())
      process.describe_call(span, payloads.decode(rows.text(kPayload)));
  }
  for (const OpenRange& range : open) {
    range.process->profile.warnings.report(kOpenRanges);
    range.process->add_range(range.track, range.text, {range.start, std::max(range.start, range.process->latest())},
                             range.may_be_users);
  }
}

}  // namespace opscope::nsight
