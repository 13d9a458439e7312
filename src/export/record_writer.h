#pragma once

#include <algorithm>
#include <cmath>

#include <span>
#include <utility>
#include "analysis/scope/scope.h"
#include "export/event_stream.h"
#include "export/private_text.h"
#include "readers/exported/records.h"
#include "sql/row_selection.h"

namespace opscope::exported {

// Writes the rows that records.h describes, leaving out those that lie outside the scope.
class RecordWriter {
 public:
  // `origin` is the profile's time that becomes 0.
  RecordWriter(EventStream& events, const Scope& scope, Nanos origin, int64_t process)
      : events_(events), scope_(scope), origin_(origin), process_(process) {}

  template <typename Rows>
  void list(std::string_view name, const Rows& rows) {
    constexpr size_t kRowsInAnEvent = 500;
    size_t written = 0;
    for (const auto& row : rows) {
      if (!is_selected(row)) continue;
      if (written++ % kRowsInAnEvent == 0) {
        close_event();
        out_ = &events_.begin("M", std::string(kListPrefix).append(name), process_);
        out_->key("args").begin_object().key("rows").begin_array();
      }
      write(row);
    }
    close_event();
  }

  void span_list(std::string_view name, const std::vector<SpanId>& ids) {
    std::vector<SpanReference> rows(ids.size());
    std::ranges::transform(ids, rows.begin(), [](SpanId id) { return SpanReference{id}; });
    list(name, rows);
  }

  template <typename Part>
  void facet(const std::string& name, const std::shared_ptr<const Part>& part) {
    if (!part) return;
    member(name, true);
    decltype(auto) sent = as_sent(*part);
    member_lists(*this, name, std::as_const(sent));
  }

  template <typename Row>
  void member(const std::string& name, const std::vector<Row>& rows) {
    list(name, rows);
  }
  void member(const std::string& name, const std::map<SpanId, int64_t>& by_span) {
    std::vector<std::pair<SpanReference, int64_t>> rows;
    rows.reserve(by_span.size());
    for (const auto& [id, value] : by_span) rows.emplace_back(SpanReference{id}, value);
    list(name, rows);
  }
  template <typename Single>
  void member(const std::string& name, const Single& value) {
    list(name, std::span(&value, 1));
  }

  template <typename... Fields>
  RecordWriter& operator()(const Fields&... values) {
    (write(values), ...);
    return *this;
  }
  RecordWriter& time(Nanos value) { return (*this)(value == kUnknown ? kUnknown : value - origin_); }
  RecordWriter& time(Interval window) { return time(window.start).time(window.end); }
  RecordWriter& span(SpanId id) { return (*this)(id == kNoSpan ? kUnknown : int64_t{id}); }
  void clock_origin(std::optional<Nanos> origin) { write(origin ? *origin + origin_ : kUnknown); }

 private:
  void close_event() {
    if (out_ != nullptr) out_->end_array().end_object().end_object();
    out_ = nullptr;
  }

  // Texts are redacted as they are written. These parts are private as a whole.
  MemoryMap as_sent(const MemoryMap& whole) const {
    MemoryMap map = whole;
    for (MappedOperation& operation : map.operations) {
      if (events_.redactor().is_on()) operation.source = StringId::kEmpty;
    }
    return map;
  }
  CommunicationLog as_sent(const CommunicationLog& whole) const {
    CommunicationLog log = whole;
    if (events_.redactor().is_on()) log.host_id.clear();
    log.database.clear();
    return log;
  }
  template <typename Part>
  const Part& as_sent(const Part& part) const {
    return part;
  }

  bool is_selected(const OperatorCall& one) const { return sql::is_call_in_scope(scope_, one); }
  bool is_selected(const CommunicationLog::Call& one) const { return sql::has_selected_step(scope_, one.step); }
  bool is_selected(const CommunicationLog::Path& one) const { return sql::has_selected_step(scope_, one.step); }
  bool is_selected(const StageMark& mark) const { return sql::overlaps_scope(scope_, mark.window); }
  bool is_selected(const Flow& flow) const { return scope_.contains(flow.from) && scope_.contains(flow.to); }
  bool is_selected(const Collective& one) const { return one.span != kNoSpan && scope_.contains(one.span); }
  bool is_selected(const Transfer& one) const { return sql::has_selected_step(scope_, one.step); }
  bool is_selected(const ReportedStep& one) const { return sql::has_selected_step(scope_, one.step); }
  template <typename Row>
  bool is_selected(const Row& /*row*/) const {
    return true;
  }

  void write(bool value) { out_->boolean(value); }
  void write(int64_t value) { value == kUnknown ? out_->null() : out_->integer(value); }
  void write(double value) { std::isnan(value) ? out_->null() : out_->number(value); }
  void write(const std::string& value) { out_->text(events_.redactor().text(value)); }
  void write(StringId value) { out_->text(events_.redactor().text(scope_.profile().strings[value])); }
  // The profile's properties, or its environment.
  void write(const std::vector<std::pair<std::string, std::string>>& pairs) {
    out_->begin_array();
    for (const auto& pair : pairs) {
      const bool is_private = &pairs == &scope_.profile().environment || is_private_label(pair.first);
      if (!is_private || !events_.redactor().is_on()) write(pair);
    }
    out_->end_array();
  }
  template <typename Known>
  void write(const std::optional<Known>& value) {
    value ? write(*value) : void(out_->null());
  }
  template <typename Field>
  void write(const Field& value) {
    if constexpr (std::is_integral_v<Field>) {
      out_->integer(value);
    } else if constexpr (requires { value.begin(); }) {
      out_->begin_array();
      for (const auto& row : value) write(row);
      out_->end_array();
    } else if constexpr (std::is_enum_v<Field>) {
      const auto known = codes(value);
      out_->integer(std::ranges::find(known, value) - known.begin());
    } else {
      out_->begin_array();
      fields(*this, value);
      out_->end_array();
    }
  }

  EventStream& events_;
  const Scope& scope_;
  Nanos origin_;
  int64_t process_;
  JsonWriter* out_ = nullptr;
};

}  // namespace opscope::exported
