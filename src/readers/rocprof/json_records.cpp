#include "readers/rocprof/json_records.h"

#include <simdjson.h>

#include <cstring>

#include "base/numbers.h"
#include "base/text.h"
#include "io/json_scan.h"
#include "readers/rocprof/record_layout.h"

namespace opscope::rocprof {
namespace {

namespace od = simdjson::ondemand;

// Calls `take` with each member's key and value.
template <typename Take>
simdjson_inline void each_field(od::object object, Take take) {
  for (auto member : object) {
    if (member.error() != simdjson::SUCCESS) throw simdjson::simdjson_error(member.error());
    const char* key = member.value_unsafe().key().raw();
    // The padding makes it safe to look that far.
    const auto is = [key]<size_t kSize>(const char(&name)[kSize]) {
      return std::memcmp(key, name, kSize - 1) == 0 && key[kSize - 1] == '"';
    };
    take(is, member.value_unsafe().value());
  }
}

simdjson_inline int64_t integer_of(od::value& value) {
  int64_t number = 0;
  if (value.get_int64().get(number) == simdjson::SUCCESS) return number;
  // As a script may have rewritten it: 7.0 or "7".
  std::string_view token = trim(value.raw_json_token());
  if (token.size() >= 2 && token.front() == '"') token = token.substr(1, token.size() - 2);
  return parse_integer(token).value_or(kUnknown);
}

// An id is bare, or wrapped as {"handle": 7}. A correlation id is {"internal": 7, ...}.
simdjson_inline int64_t id_in(od::value& value) {
  if (value.type() != od::json_type::object) return integer_of(value);
  int64_t id = kUnknown;
  each_field(value.get_object(), [&](auto is, od::value& inner) {
    if (is("handle") || is("internal")) id = integer_of(inner);
  });
  return id;
}

simdjson_inline void read_sizes(od::value& value, gpu::LaunchShape::Sizes& sizes) {
  each_field(value.get_object(), [&](auto is, od::value& size) {
    if (is("x") || is("y") || is("z")) sizes[is("x") ? 0 : is("y") ? 1 : 2] = integer_of(size);
  });
}

void read_counter_values(od::value& list, JsonRecord& record) {
  for (od::object entry : list.get_array()) {
    std::pair<int64_t, double> counter(kUnknown, 0);
    each_field(entry, [&](auto is, od::value& value) {
      if (is("counter_id")) counter.first = id_in(value);
      if (is("value")) counter.second = value.get_double();
    });
    record.counters.push_back(counter);
  }
}

// The members of nested objects count as the record's own.
void read_members(od::object object, JsonRecord& record, int levels_left) {
  Activity& activity = record.activity;
  each_field(object, [&](auto is, od::value& value) {
    if (is("size")) return;
    if (is("kind")) return void(record.kind = integer_of(value));
    if (is("operation")) return void(record.operation = integer_of(value));
    if (is("thread_id")) return void(activity.thread = integer_of(value));
    if (is("correlation_id")) return void(activity.correlation = id_in(value));
    if (is("start_timestamp")) return void(activity.time.start = integer_of(value));
    if (is("end_timestamp")) return void(activity.time.end = integer_of(value));
    if (is("agent_id") || is("src_agent_id")) return void(activity.agent = id_in(value));
    if (is("queue_id")) return void(activity.queue = id_in(value));
    if (is("stream_id")) return void(activity.stream = id_in(value));
    if (is("kernel_id") || is("key")) return void(record.id = id_in(value));
    if (is("dispatch_id")) return void(activity.dispatch = integer_of(value));
    if (is("group_segment_size")) return void(activity.shape.shared_bytes = integer_of(value));
    if (is("workgroup_size")) return read_sizes(value, activity.shape.block);
    if (is("grid_size")) return read_sizes(value, activity.shape.grid);
    if ((is("dispatch_info") || is("dispatch_data")) && levels_left > 0)
      return read_members(value.get_object(), record, levels_left - 1);
    if (is("dst_agent_id")) return void(activity.destination = id_in(value));
    if (is("bytes")) return void(activity.bytes = integer_of(value));
    if (is("arch_vgpr_count") || is("accum_vgpr_count"))
      return void(activity.shape.registers = gpu::known_sum(activity.shape.registers, integer_of(value)));
    if (is("records")) return read_counter_values(value, record);
    if (is("formatted_kernel_name") || is("value") || (is("kernel_name") && record.text.empty()))
      record.text = std::string_view(value.get_string());
  });
}

}  // namespace

struct JsonRecordDecoder::Parser {
  // Adds all of its records or none.
  bool add(std::string& array, std::vector<JsonRecord>& records) {
    const size_t size = array.size(), known = records.size();
    array.resize(size + simdjson::SIMDJSON_PADDING);
    try {
      od::document document = parser.iterate(array.data(), size, array.size());
      for (od::object object : document.get_array()) read_members(object, records.emplace_back(), 2);
      return true;
    } catch (const simdjson::simdjson_error&) {
      records.resize(known);
      array.resize(size);
      return false;
    }
  }

  bool parse_one(std::string array, JsonRecord& record) {
    std::vector<JsonRecord> records;
    if (!add(array, records) || records.size() != 1) return false;
    record = std::move(records.front());
    return true;
  }

  od::parser parser;
  RecordLayout layout;
};

JsonRecordDecoder::JsonRecordDecoder() : parser_(std::make_unique<Parser>()) {}
JsonRecordDecoder::~JsonRecordDecoder() = default;

int64_t JsonRecordDecoder::decode(std::string& piece, std::vector<JsonRecord>& records) {
  records.clear();
  if (parser_->layout.read(piece, records)) return 0;
  records.clear();
  parser_->layout.learn(piece,
                        [&](std::string array, JsonRecord& one) { return parser_->parse_one(std::move(array), one); });
  if (parser_->add(piece, records)) return 0;
  // One by one, so that a bad record costs only itself.
  int64_t bad = 0;
  for (size_t at = 0; (at = piece.find('{', at)) != piece.npos;) {
    std::string one = "[";
    const JsonScan scan = repair_json(std::string_view(piece).substr(at), true, one);
    const bool is_whole = scan.status == ScanStatus::kComplete;
    bad += is_whole && parser_->add(one += ']', records) ? 0 : 1;
    at = is_whole ? at + scan.size : piece.find("},{", at);
  }
  return bad;
}

}  // namespace opscope::rocprof
