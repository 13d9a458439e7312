#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/timeline_builder.h"
#include "readers/chrome/event.h"

namespace opscope::ascend {

// Slots of chrome::Event::hot.
enum HotSlot : size_t { kConnection, kSequenceNumber, kTotalCycles };

chrome::Syntax trace_syntax();

// What a process of a trace shows. Only its name tells: the numbers differ from version to version.
enum class Process : uint8_t { kUnnamed, kFramework, kCann, kHardware, kCommunication, kOverlap, kSteps, kOther };
Process process_named(std::string_view name);
// For a file that stops before it names the process of this event.
Process process_by_content(std::string_view name, std::string_view arguments);

// Turns counter events into samples. Most have one number, and there are many, so no tree is built for them.
class CounterReader {
 public:
  CounterReader(StringPool& strings, TimelineBuilder& builder) : strings_(strings), builder_(builder) {}

  // Returns false for arguments of any other form.
  bool read(const chrome::Event& event, std::string_view arguments);

 private:
  struct Series {
    std::string key;
    std::string suffix;
    StringId name{};
  };

  StringId series_name(std::string_view counter, std::string_view key, std::string_view suffix);

  StringPool& strings_;
  TimelineBuilder& builder_;
  std::string name_;
  absl::flat_hash_map<std::pair<StringId, int64_t>, Series> latest_;  // By the name of the event, and its unit.
};

}  // namespace opscope::ascend
