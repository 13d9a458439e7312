#include <deque>

#include "base/error.h"
#include "base/parallel.h"
#include "readers/common/repair_problems.h"
#include "readers/gpu/id_table.h"
#include "readers/rocprof/forms.h"
#include "readers/rocprof/json_records.h"
#include "readers/rocprof/json_stream.h"

namespace opscope::rocprof {
namespace {

constexpr Problem kBrokenStructure{"trace.damaged_message", "The JSON is damaged. Every record before that was kept."};

class JsonFileReader {
 public:
  JsonFileReader(const InputFile& file, const ReadOptions& options)
      : file_(file), options_(options), recordings_(kRocprofv3, file.name()), slots_(pipeline_slots()) {}

  std::vector<Profile> read() && {
    read_pass(options_.progress);
    // A script that sorts the keys puts records before the names and counters that they need.
    if (std::ranges::any_of(processes_, &Process::has_waiting_records)) {
      for (const char* records : {"callback_records", "buffer_records"}) {
        late_records_ = records;
        read_pass(nullptr);
      }
    }
    for (Process& process : processes_) {
      if (process.recording != nullptr) process.counted.finish(*process.recording, process.agents);
    }
    if (recordings_.all().empty() && is_broken_)
      throw FileError(file_.name(), "it is cut off or damaged before its first record");
    processes_.clear();
    return std::move(recordings_).finish();
  }

 private:
  enum NameKind : uint8_t { kSymbol, kOperation };

  struct Process {
    Json metadata;
    Json kinds;  // Each with its operations, by number.
    Agents agents;
    gpu::TextTable symbols, counter_names;
    gpu::RangeTable markers;
    gpu::IdTable<int64_t> registers;
    CountedKernels counted;
    gpu::Recording* recording = nullptr;
    bool has_strings = false, has_symbols = false, has_agents = false, has_waiting_records = false;
  };
  struct Slot {
    std::string piece;
    int64_t offset = 0;
    JsonRecordDecoder decoder;
    std::vector<JsonRecord> records;
    int64_t bad_records = 0;
  };

  void read_pass(Progress* progress) {
    const std::unique_ptr<ByteSource> source = file_.open_text(progress);
    JsonStream json(*source);
    size_t index = 0;
    const auto read_process = [&] {
      Process& process = index < processes_.size() ? processes_[index] : processes_.emplace_back();
      ++index;
      json.each_member([&](const std::string& key) { read_part(json, key, process); });
    };
    try {
      json.each_member([&](const std::string& key) {
        key == "rocprofiler-sdk-tool" ? json.each_element(read_process) : json.skip_value();
      });
    } catch (const BrokenJson& broken) {
      if (!is_broken_) recordings_.warnings.report(broken.is_cut_off ? kTruncated : kBrokenStructure, json.offset());
      is_broken_ = true;
    }
    if (late_records_.empty()) report_damage(source->damage(), recordings_.warnings);
  }

  template <typename Take>
  void each_record(JsonStream& json, Take take) {
    if (!json.enter_array()) return;
    run_pipeline({.slots = slots_.size(),
                  .produce =
                      [&](size_t slot) {
                        slots_[slot].offset = json.offset();
                        return json.next_piece(options_.piece_bytes, slots_[slot].piece);
                      },
                  .transform =
                      [&](size_t slot) {
                        Slot& own = slots_[slot];
                        own.bad_records = own.decoder.decode(own.piece, own.records);
                      },
                  .consume =
                      [&](size_t slot) {
                        recordings_.warnings.report(kBadRecord, slots_[slot].offset, slots_[slot].bad_records);
                        for (JsonRecord& record : slots_[slot].records) take(record);
                      }});
    if (json.is_cut_off()) throw BrokenJson{true};
  }

  void read_part(JsonStream& json, const std::string& key, Process& process) {
    const bool is_first_pass = late_records_.empty();
    if (key != "buffer_records" && key != "callback_records") {
      if (is_first_pass) return read_names(json, key, process);
      return key == "strings" ? json.each_member([&](const std::string&) { json.skip_value(); }) : json.skip_value();
    }
    if (is_first_pass)
      process.has_waiting_records |= !process.has_strings || !process.has_symbols || !process.has_agents;
    const bool is_due = process.has_waiting_records ? key == late_records_ : is_first_pass;
    json.each_member([&](const std::string& kind) { is_due ? read_records(json, kind, process) : json.skip_value(); });
  }

  void read_names(JsonStream& json, const std::string& key, Process& process) {
    if (key == "metadata") {
      process.metadata = json.value();
    } else if (key == "agents") {
      process.has_agents = true;
      json.each_element([&] {
        const Json agent = json.value();
        const int64_t id = agent["id"]["handle"].integer().value_or(kUnknown);
        agent["type"].integer() == 2 ? process.agents.add_gpu(id, agent["gpu_index"].integer(), agent)
                                     : process.agents.add_cpu(id);
      });
    } else if (key == "counters") {
      json.each_element([&] {
        const Json counter = json.value();
        process.counter_names.add(counter["id"]["handle"].integer().value_or(kUnknown), counter["name"].text);
      });
    } else if (key == "kernel_symbols") {
      process.has_symbols = true;
      each_record(json, [&](const JsonRecord& symbol) {
        process.symbols.add(symbol.id, symbol.text);
        process.registers.add(symbol.id, symbol.activity.shape.registers);
      });
    } else if (key == "strings") {
      process.has_strings = true;
      json.each_member([&](const std::string& kind) {
        if (kind == "buffer_records") return void(process.kinds = json.value());
        if (kind != "marker_api") return json.skip_value();
        each_record(json, [&](const JsonRecord& marker) { process.markers.add(marker.id, marker.text); });
      });
    } else {
      json.skip_value();
    }
  }

  gpu::Recording& recording_of(Process& process) {
    if (process.recording == nullptr) {
      process.recording =
          &recordings_.of(process.metadata["pid"].integer().value_or(kUnknown), std::ssize(recordings_.all()));
      process.recording->profile.hardware.devices = process.agents.devices();
      process.recording->profile.identity.host = process.metadata["node"]["hostname"].text;
    }
    return *process.recording;
  }

  static std::string_view operation_of(const Process& process, const JsonRecord& record) {
    if (record.kind < 0 || record.kind >= std::ssize(process.kinds.items)) return "unknown";
    const std::vector<Json>& operations = process.kinds.items[record.kind]["operations"].items;
    if (record.operation < 0 || record.operation >= std::ssize(operations)) return "unknown";
    return operations[record.operation].text;
  }

  StringId operation_name(Process& process, const JsonRecord& record) {
    const int64_t key = (record.kind & 0xFFFF) << 16 | (record.operation & 0xFFFF);
    return recording_of(process).name_for(kOperation, key, [&] { return operation_of(process, record); });
  }

  // Also gives the record the symbol's registers.
  StringId kernel_name(Process& process, JsonRecord& record) {
    record.activity.shape.registers = process.registers.find_or(record.id, kUnknown);
    return recording_of(process).name_for(kSymbol, record.id, [&] { return process.symbols[record.id]; });
  }

  void read_records(JsonStream& json, const std::string& kind, Process& process) {
    if (kind == "kernel_dispatch") {
      each_record(json, [&](JsonRecord& record) {
        const StringId name = kernel_name(process, record);
        const SpanId span = add_kernel(recording_of(process), process.agents, name, record.activity);
        process.counted.attach(recording_of(process), span, record.activity.dispatch);
      });
    } else if (kind == "counter_collection") {
      each_record(json, [&](JsonRecord& record) {
        const StringId name = kernel_name(process, record);
        gpu::CounterValues& values = process.counted.of(name, record.activity);
        for (const auto& [id, value] : record.counters) add_counter_value(values, process.counter_names[id], value);
      });
    } else if (kind == "memory_copy") {
      each_record(json, [&](const JsonRecord& record) {
        add_copy(recording_of(process), process.agents, operation_name(process, record), record.activity);
      });
    } else if (kind == "marker_api") {
      each_record(json, [&](const JsonRecord& record) {
        gpu::RangeText text = process.markers[record.activity.correlation];
        if (text.name.empty()) text.name = operation_of(process, record);
        add_marker(recording_of(process), text, record.activity);
      });
    } else if (kind.ends_with("_api")) {
      each_record(json, [&](const JsonRecord& record) {
        add_call(recording_of(process), operation_name(process, record), record.activity);
      });
    } else {
      json.skip_value();
    }
  }

  const InputFile& file_;
  const ReadOptions& options_;
  gpu::Recordings recordings_;
  std::deque<Process> processes_;
  std::deque<Slot> slots_;
  std::string_view late_records_;  // The key that a later pass is for.
  bool is_broken_ = false;
};

}  // namespace

std::vector<Profile> read_json(const InputFile& file, const ReadOptions& options) {
  return JsonFileReader(file, options).read();
}

}  // namespace opscope::rocprof
