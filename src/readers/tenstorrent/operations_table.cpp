#include "readers/tenstorrent/operations_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/csv.h"
#include "readers/tenstorrent/files.h"
#include "readers/tenstorrent/operation_setup.h"

namespace opscope::ttnn {
namespace {

constexpr Problem kCorruptCapture{
    "tenstorrent.corrupt_times",
    "An operation lasts very long and follows a negative gap of about the same size, as in a corrupt trace capture. "
    "`opscope perf` marks it, and leaves it out of the device time, the gaps and the advice."};
constexpr Problem kUntimed{
    "tenstorrent.untimed_operations",
    "Operations have no device time, so the totals are too low. The device's profiler buffer fills in a long run: call "
    "ttnn.ReadDeviceProfiler between parts of the model."};

constexpr Problem kDeviceReport{"tenstorrent.device_report",
                                "The file has the device's times alone. For names, shapes and rates, open the "
                                "ops_perf_results*.csv that `python -m tracy -r` makes of it."};

// W, Z, Y, X, layout, type and memory.
using TensorColumns = std::array<CsvRows::Column, 7>;

std::vector<TensorColumns> tensor_columns(const CsvRows& rows, std::string_view side) {
  std::vector<TensorColumns> tensors;
  while (true) {
    const std::string prefix = fmt::format("{}_{}_", side, tensors.size());
    const auto size = [&](char axis) { return rows.column(fmt::format("{0}{1}_PAD[LOGICAL]|{0}{1}", prefix, axis)); };
    const TensorColumns columns = {size('W'),
                                   size('Z'),
                                   size('Y'),
                                   size('X'),
                                   rows.column(prefix + "LAYOUT"),
                                   rows.column(prefix + "DATATYPE"),
                                   rows.column(prefix + "MEMORY")};
    if (std::ranges::none_of(columns, &CsvRows::Column::has_value)) return tensors;
    tensors.push_back(columns);
  }
}

bool is_corrupt(const OperatorCall& dispatch) {
  constexpr Nanos kVeryLong = 100'000'000;
  return dispatch.time > kVeryLong && dispatch.gap && *dispatch.gap < -*dispatch.time / 2;
}

class OperationsReader {
 public:
  OperationsReader(CsvRows& rows, Profile& profile, OperationsTable& table)
      : rows_(rows), profile_(profile), table_(table) {
    for (size_t index = 0; index < processors_.size(); ++index) {
      processors_[index] = rows.column(fmt::format("DEVICE {} KERNEL DURATION [ns]", kCoreProcessors[index]));
    }
  }

  void read(int64_t first_device) {
    if (is_device_report()) profile_.warnings.report(kDeviceReport);
    while (rows_.next()) {
      if (is_device_report() ? !rows_.integer(call_) : rows_.text(name_).empty()) {
        rows_.reject();
        continue;
      }
      OperatorCall dispatch = read_dispatch();
      if (dispatch.device) *dispatch.device += first_device;
      if (dispatch.is_suspect) profile_.warnings.report(kCorruptCapture);
      if (dispatch.place == CallPlace::kDevice && !dispatch.time) profile_.warnings.report(kUntimed);
      table_.log.calls.push_back(dispatch);
      read_clock();
    }
    // Rounding makes single rows a little off, and clocks are whole multiples of 50 MHz.
    constexpr double kClockStep = 50;
    if (nanos_ > 0 && cycles_ / nanos_ > 0.1)
      table_.clock_mhz = std::round(1000 * cycles_ / nanos_ / kClockStep) * kClockStep;
  }

 private:
  bool is_device_report() const { return !type_; }

  std::optional<int64_t> within(CsvRows::Column column, int64_t least, int64_t most) {
    const std::optional<int64_t> value = rows_.integer(column);
    return value >= least && value <= most ? value : std::nullopt;
  }
  std::optional<Nanos> duration(CsvRows::Column column) { return within(column, 0, kLongestDuration); }
  // For the times that totals are made of.
  std::optional<Nanos> counted_time(CsvRows::Column column, Nanos least = 0) {
    const std::optional<Nanos> time = within(column, least, kLongestDuration);
    if (!time) rows_.reject_cell(column);
    return time;
  }
  std::optional<int64_t> instant(CsvRows::Column column) {
    const std::optional<int64_t> value = rows_.timestamp(column, 0);
    return value >= 0 && value < kLatestTime / 64 ? value : std::nullopt;
  }

  OperatorCall read_dispatch() {
    const std::string type = lower(rows_.text(type_)), cached = lower(rows_.text(cached_));
    OperatorCall one{.id = std::ssize(table_.log.calls) + 2,
                     .place = type == "signpost"                              ? CallPlace::kSignpost
                              : type == "tt_dnn_device" || is_device_report() ? CallPlace::kDevice
                                                                              : CallPlace::kHost,
                     .device = within(device_, 0, INT32_MAX),
                     .sub_device = rows_.integer(sub_device_),
                     .call = rows_.integer(call_),
                     .cores = within(cores_, 1, INT32_MAX),
                     .available_cores = within(available_cores_, 1, INT32_MAX),
                     .host_start = instant(host_start_),
                     .host_time = counted_time(host_time_),
                     .time = counted_time(time_),
                     .gap = counted_time(gap_, -kLongestDuration),
                     .ideal_time = within(ideal_time_, 2, kLongestDuration),  // 1 stands for none.
                     .program_hash = profile_.strings.intern(rows_.text(hash_)),
                     .is_replayed = !rows_.text(trace_).empty()};
    one.setup = setup_of(one.place);
    one.op = one.kernel = table_.log.setup_of(one).name;
    for (size_t index = 0; index < processors_.size(); ++index)
      one.processor_time[index] = duration(processors_[index]);
    if (!cached.empty()) one.program_was_cached = cached == "true" || cached == "1";
    one.is_suspect = is_corrupt(one);
    OperatorCalls& log = table_.log;
    if (!log.worker_cores) log.worker_cores = one.available_cores;
    if (!log.architecture_is_recorded && !rows_.text(architecture_).empty()) {
      log.architecture = architecture_named(rows_.text(architecture_));
      log.architecture_is_recorded = true;
    }
    return one;
  }

  void read_clock() {
    const std::optional<int64_t> start = instant(start_cycle_), end = instant(end_cycle_),
                                 time = duration(firmware_time_);
    table_.end_cycles.push_back(end);
    if (!start || !end || !time || *end <= *start) return;
    cycles_ += static_cast<double>(*end - *start);
    nanos_ += static_cast<double>(*time);
  }

  uint32_t setup_of(CallPlace kind) {
    key_.assign(",")  // Never empty.
        .append(rows_.text(name_))
        .append(rows_.text(type_))
        .append(rows_.text(attributes_))
        .append(rows_.text(fidelity_));
    for (const std::vector<TensorColumns>* side : {&inputs_, &outputs_}) {
      for (const TensorColumns& tensor : *side) {
        for (const CsvRows::Column column : tensor) key_.append(rows_.text(column)) += ',';
      }
    }
    std::vector<OperatorSetup>& setups = table_.log.setups;
    const size_t number = index_of(keys_.intern(key_));
    if (number < setup_of_key_.size()) return setup_of_key_[number];
    StringPool& strings = profile_.strings;
    setup_of_key_.push_back(setups.size());
    setups.push_back({.name = strings.intern(rows_.text(name_).empty() ? "(unnamed operation)" : rows_.text(name_)),
                      .attributes = strings.intern(rows_.text(attributes_)),
                      .fidelity = strings.intern(rows_.text(fidelity_)),
                      .inputs = tensors(inputs_),
                      .outputs = tensors(outputs_)});
    complete_setup(setups.back(), kind, strings);
    return setup_of_key_.back();
  }

  std::vector<PlacedTensor> tensors(const std::vector<TensorColumns>& side) {
    std::vector<PlacedTensor> all;
    for (const TensorColumns& columns : side) {
      const auto cell = [&](size_t index) { return rows_.text(columns[index]); };
      const auto size = [&](size_t index) { return rows_.plain_text(columns[index]); };
      all.push_back(dispatch_tensor({size(0), size(1), size(2), size(3)}, cell(4), cell(5), cell(6), profile_.strings));
    }
    while (!all.empty() && all.back().shape.empty() && all.back().dtype == StringId::kEmpty) all.pop_back();
    return all;
  }

  CsvRows& rows_;
  Profile& profile_;
  OperationsTable& table_;
  const CsvRows::Column name_ = rows_.column("OP CODE|OP NAME"), type_ = rows_.column("OP TYPE"),
                        call_ = rows_.column("GLOBAL CALL COUNT"), device_ = rows_.column("DEVICE ID"),
                        sub_device_ = rows_.column("SUB DEVICE ID"), architecture_ = rows_.column("DEVICE ARCH"),
                        attributes_ = rows_.column("ATTRIBUTES"), fidelity_ = rows_.column("MATH FIDELITY"),
                        cores_ = rows_.column("CORE COUNT"),
                        available_cores_ = rows_.column("AVAILABLE WORKER CORE COUNT"),
                        host_start_ = rows_.column("HOST START TS"), host_time_ = rows_.column("HOST DURATION [ns]"),
                        start_cycle_ = rows_.column("DEVICE FW START CYCLE"),
                        end_cycle_ = rows_.column("DEVICE FW END CYCLE"),
                        firmware_time_ = rows_.column("DEVICE FW DURATION [ns]"),
                        time_ = rows_.column("DEVICE KERNEL DURATION [ns]"),
                        gap_ = rows_.column("OP TO OP LATENCY [ns]"), ideal_time_ = rows_.column("PM IDEAL [ns]"),
                        hash_ = rows_.column("PROGRAM HASH"), cached_ = rows_.column("PROGRAM CACHE HIT"),
                        trace_ = rows_.column("METAL TRACE ID");
  std::array<CsvRows::Column, kCoreProcessors.size()> processors_;
  const std::vector<TensorColumns> inputs_ = tensor_columns(rows_, "INPUT"), outputs_ = tensor_columns(rows_, "OUTPUT");
  std::string key_;
  StringPool keys_;
  std::vector<uint32_t> setup_of_key_ = {0};  // The pool starts with the empty string.
  double cycles_ = 0;
  double nanos_ = 0;
};

}  // namespace

bool is_device_report_header(const CsvHeader& header) {
  return !header.has("OP CODE") && header.has("GLOBAL CALL COUNT") && header.has("DEVICE KERNEL DURATION [ns]");
}

bool is_operations_header(const CsvHeader& header) {
  return (header.has("OP CODE") && header.has("OP TYPE")) || is_device_report_header(header);
}

void read_operations(const InputFile& file, Progress* progress, int64_t first_device, Profile& profile,
                     OperationsTable& table) {
  CsvRows rows(file, is_operations_header, profile.warnings, progress);
  OperationsReader(rows, profile, table).read(first_device);
}

}  // namespace opscope::ttnn
