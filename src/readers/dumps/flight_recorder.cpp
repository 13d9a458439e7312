#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/encoding.h"
#include "io/pickle.h"
#include "io/whole_text.h"
#include "model/flight_record.h"
#include "readers/common/repair_problems.h"
#include "readers/dumps/dumps.h"
#include "readers/dumps/stacks.h"

namespace opscope {
namespace dumps {
namespace {

class FlightDecoder {
 public:
  FlightDecoder(Pickle& dump, Profile& profile)
      : dump_(dump), data_(dump.data), profile_(profile), stacks_(data_, profile.strings) {}

  FlightRecord decode() && {
    const std::span<const Datum> groups = data_.members(data_.member(dump_.root, "pg_config"));
    for (size_t index = 0; index + 1 < groups.size(); index += 2) {
      group(word(groups[index]), word(data_.member(groups[index + 1], "desc"))).members =
          word(data_.member(groups[index + 1], "ranks"));
    }
    const Datum list = data_.member(dump_.root, "entries");
    std::span<const Datum> entries = data_.elements(list);
    const std::span<const Datum> top = data_.members(dump_.root);
    // Entries are not the last member of a JSON dump.
    record_.lacks_newer_calls = !dump_.damage.empty() && (list == Datum::kNull || top.back() == list);
    if (record_.lacks_newer_calls && !entries.empty()) entries = entries.first(entries.size() - 1);
    record_.lacks_older_calls = !entries.empty() && data_.integer(data_.member(entries.front(), "record_id")) > 0;
    record_.calls.reserve(entries.size());
    for (const Datum entry : entries) add_call(data_.members(entry));
    return std::move(record_);
  }

 private:
  // A string or a number, in the profile's pool.
  StringId word(Datum datum) {
    const auto found = words_.try_emplace(datum);
    if (found.second) found.first->second = intern_line(flat_text(datum), profile_.strings);
    return found.first->second;
  }

  // As "[[2,3],[4]]".
  std::string flat_text(Datum datum, int depth = 0) {
    if (const std::optional<int64_t> number = data_.integer(datum)) return std::to_string(*number);
    if (PlainData::type_of(datum) != PlainData::Type::kList || depth > 2) return std::string(data_.text(datum));
    std::string text = "[";
    for (const Datum item : data_.elements(datum))
      text.append(text.size() > 1 ? "," : "") += flat_text(item, depth + 1);
    return text + "]";
  }

  FlightGroup& group(StringId name, StringId description) {
    const auto found = group_places_.try_emplace(name, record_.groups.size());
    if (found.second) record_.groups.push_back({.name = name});
    FlightGroup& known = record_.groups[found.first->second];
    if (known.description == StringId::kEmpty) known.description = description;
    // Gloo lists the ranks of the default group under no name.
    known.has_all_ranks |= profile_.strings[description] == "default_pg" || name == StringId::kEmpty;
    return known;
  }

  // "nccl:send 0->3" and "nccl:recv 3<-0" end with the peer.
  void read_operation(Datum name, FlightCall& call) {
    const auto found = operations_.try_emplace(name);
    if (found.second) {
      std::string_view text = data_.text(name);
      text.remove_prefix(text.find(':') + 1);
      const size_t arrow = std::min(text.find("->"), text.find("<-"));
      const int64_t peer = arrow == text.npos ? -1 : parse_integer(trim(text.substr(arrow + 2))).value_or(-1);
      found.first->second = {intern_line(text.substr(0, text.find(' ')), profile_.strings),
                             peer >= 0 && peer <= INT32_MAX ? peer : -1};
    }
    std::tie(call.operation, call.peer) = found.first->second;
  }

  void add_call(std::span<const Datum> entry) {
    const auto get = [&](Datum key) { return PlainData::find(entry, key); };
    FlightCall call;
    read_operation(get(name_key_), call);
    const std::string_view operation = profile_.strings[call.operation];
    call.is_between_pair = data_.integer(get(is_pair_key_)) == 1 || operation == "send" || operation == "recv";
    // Versions 1.x have one counter, and the earliest only a number for the group.
    std::optional<int64_t> sequence = data_.integer(get(call.is_between_pair ? pair_sequence_key_ : sequence_key_));
    if (!sequence) sequence = data_.integer(get(old_sequence_key_));
    if (!sequence || *sequence < 0 || *sequence > kLatestTime || operation.empty())
      return profile_.warnings.report(kBadRecord);
    call.sequence = *sequence;
    const std::span<const Datum> names = data_.elements(get(group_key_));
    call.group = word(names.empty() ? get(group_id_key_) : names.front());
    group(call.group, names.size() > 1 ? word(names[1]) : StringId::kEmpty);
    call.sizes = intern_line(flat_text(get(sizes_key_)), profile_.strings);
    const std::string types = flat_text(get(types_key_));
    call.types = intern_line(types.size() < 2 ? "" : types.substr(1, types.size() - 2), profile_.strings);
    call.stack = stacks_.stacks()[stacks_.read(get(frames_key_))].text;
    call.state = get(state_key_) == completed_           ? CallState::kCompleted
                 : data_.integer(get(retired_key_)) == 1 ? CallState::kRetired
                                                         : CallState::kUnfinished;
    record_.calls.push_back(call);
  }

  Pickle& dump_;
  PlainData& data_;
  Profile& profile_;
  StackReader stacks_;
  FlightRecord record_;
  Datum name_key_ = data_.key("profiling_name"), is_pair_key_ = data_.key("is_p2p"),
        sequence_key_ = data_.key("collective_seq_id"), pair_sequence_key_ = data_.key("p2p_seq_id"),
        old_sequence_key_ = data_.key("seq_id"), group_key_ = data_.key("process_group"),
        group_id_key_ = data_.key("pg_id"), sizes_key_ = data_.key("input_sizes"),
        types_key_ = data_.key("input_dtypes"), frames_key_ = data_.key("frames"), state_key_ = data_.key("state"),
        retired_key_ = data_.key("retired"), completed_ = data_.key("completed");
  absl::flat_hash_map<Datum, StringId> words_;
  absl::flat_hash_map<Datum, std::pair<StringId, int32_t>> operations_;
  absl::flat_hash_map<StringId, size_t> group_places_;
};

Pickle read_json_dump(ByteSource& source, const InputFile& file) {
  const std::string text = read_to_end(source, file);
  Pickle dump{.data = PlainData(file.name()), .bytes_read = std::ssize(text)};
  std::optional<Json> json = Json::parse(text);
  if (!json) {
    json = Json::parse(close_cut_json(text));
    dump.damage = "it stops early";
  }
  if (!json) throw FileError(file.name(), "it is damaged: it is not valid JSON");
  dump.root = dump.data.add_json(*json);
  dump.data.allow_for(dump.bytes_read);
  return dump;
}

// A dump does not say who wrote it, but PyTorch ends its name with the rank.
std::optional<Identity> identify_dump(const std::vector<InputFile>& files) {
  constexpr std::string_view kDigits = "0123456789";
  Identity identity{.worker = files.front().name()};
  const std::string_view name = files.front().base_name();
  const size_t last = name.find_last_of(kDigits);
  if (last == name.npos) return identity;
  const size_t first = name.find_last_not_of(kDigits, last) + 1;
  identity.rank = parse_integer(name.substr(first, last + 1 - first));
  return identity;
}

std::vector<Profile> read_dump(const std::vector<InputFile>& files, const ReadOptions& options) {
  const InputFile& file = files.front();
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  profile.format = "flight-recorder";
  profile.framework = "PyTorch flight recorder";
  profile.file = file.name();
  profile.identity = identify_dump(files).value_or(Identity());
  profile.warnings.set_file(file.name());
  profile.recording_hints = {{Facet::kTimeline, "profile the job with `opscope.profile`"}};

  auto peeked = std::make_unique<PeekedSource>(file.open_bytes(options.progress), 3);
  const bool is_pickle = starts_like_pickle(peeked->head());
  const std::unique_ptr<ByteSource> source = is_pickle ? std::move(peeked) : as_utf8(std::move(peeked));
  Pickle dump = is_pickle ? read_pickle(*source, file) : read_json_dump(*source, file);
  report_damage(source->damage(), profile.warnings);
  profile.flight_record = std::make_shared<FlightRecord>(FlightDecoder(dump, profile).decode());
  if (profile.flight_record->lacks_newer_calls) {
    if (profile.flight_record->calls.empty()) throw FileError(file.name(), "it is damaged: " + dump.damage);
    profile.warnings.report({kTruncated.code, fmt::format("The file is damaged: {}. The rank's latest calls are lost, "
                                                          "so it is not known where it stopped.",
                                                          dump.damage)});
  }
  if (!profile.identity.rank) {
    profile.warnings.report({"hang.rank_not_named",
                             "A dump's rank is the last number in its file's name, and this has none. Rename it, or "
                             "the wrong rank may be blamed."});
  }
  return profiles;
}

bool is_dump(const Sample& sample) {
  const bool is_pickle = starts_like_pickle(sample.bytes);
  if (!is_pickle && !trim(sample.text).starts_with('{')) return false;
  const auto has = [&](std::string_view key) {
    return is_pickle ? contains(sample.bytes, key) : contains(sample.text, fmt::format("\"{}\"", key));
  };
  return !has("traceEvents") &&
         ((has("entries") && has("profiling_name")) ||
          (has("pg_config") && (has("pg_status") || has("version") || has("comm_lib_version") || has("nccl_version"))));
}

}  // namespace
}  // namespace dumps

const Format kFlightRecorderFormat{
    .name = "flight-recorder", .sniff = dumps::is_dump, .read = dumps::read_dump, .identify = dumps::identify_dump};

}  // namespace opscope
