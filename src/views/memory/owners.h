#pragma once

#include "analysis/scope/attribution.h"
#include "analysis/scope/sources.h"
#include "analysis/scope/stage_index.h"

namespace opscope {

inline constexpr std::string_view kNoOperator = "(no operator)";

// "model.py(12): forward": the innermost frame of a SourcePlace's text, without its folder.
std::string_view short_source(std::string_view source);

// Says who took or released a block of memory, and when in the run.
class BlockOwners {
 public:
  // Of nested operators the innermost is often only the allocator's own, such as `aten::empty`.
  BlockOwners(const Scope& scope, bool innermost);

  // Each is empty where that end of the block's life was not recorded.
  std::string_view allocator(const Allocation& block) const;
  std::string_view releaser(const Allocation& block) const;
  std::string_view module(const Allocation& block) const;
  std::string_view source(const Allocation& block) const { return source_texts_[sources_.place_of(block)]; }
  // Empty and null outside the steps.
  std::string_view stage(Nanos time) const;
  std::optional<int64_t> step(Nanos time) const;

 private:
  std::string_view name_around(SpanId span) const;

  const Profile& profile_;
  bool innermost_;
  ModuleMap modules_;
  SourceMap sources_;
  std::vector<std::string> source_texts_;  // By place.
  StageIndex stages_;
};

}  // namespace opscope
