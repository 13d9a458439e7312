#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/memory_builder.h"
#include "readers/paddle/categories.h"
#include "readers/paddle/header.h"

namespace opscope::paddle {

// A span as either form of the file has it.
struct Record {
  Nanos start = 0;
  Nanos duration = 0;
  StringId name{};
  StringId category{};
  StringId arguments{};
  TrackId track = 0;
  int64_t correlation = kUnknown;  // Shared by a runtime call and the device work that it launched.
};

// Makes a profile of the records of one file, whichever form they came in.
class Recording {
 public:
  explicit Recording(Profile& profile) : profile_(profile), builder_(profile) {}

  TrackId thread(int64_t process, int64_t id) { return track(TrackKind::kThread, process, id); }
  TrackId stream(int64_t device, int64_t id) { return track(TrackKind::kStream, device, id); }
  const Meaning& meaning(StringId category, StringId name);

  SpanId add(const Record& record);
  // `place` is Paddle's word for where the memory is, such as "Place(gpu:0)".
  void add(StringId place, const MemoryEvent& event);
  void finish(const Header& header, const InputFile& file);

  TimelineBuilder& builder() { return builder_; }

 private:
  TrackId track(TrackKind kind, int64_t process, int64_t id);

  Profile& profile_;
  TimelineBuilder builder_;
  MemoryBuilder memory_;
  absl::flat_hash_map<std::tuple<TrackKind, int64_t, int64_t>, TrackId> tracks_;
  absl::flat_hash_map<std::pair<StringId, StringId>, Meaning> meanings_;
  absl::flat_hash_map<std::pair<StringId, StringId>, DetailsId> details_;
  absl::flat_hash_map<StringId, std::pair<StringId, std::optional<int64_t>>> places_;
};

}  // namespace opscope::paddle
