#include "server/timeline/search.h"

#include "base/text.h"

namespace opscope {

std::vector<SpanId> find_spans(const Scope& scope, std::string_view text, bool exact,
                               std::string (*shortened)(std::string_view)) {
  const Profile& profile = scope.profile();
  const std::string lowered = lower(text);
  std::vector<std::optional<bool>> verdicts(profile.strings.size());
  std::vector<SpanId> found;
  for (const SpanId id : scope.spans().all()) {
    std::optional<bool>& matches = verdicts[index_of(scope.spans().name[id])];
    if (!matches) {
      const std::string_view name = profile.name_of(id);
      matches = exact ? name == text
                      : contains(lower(name), lowered) ||
                            (is_device_work(scope.spans().kind[id]) && contains(lower(shortened(name)), lowered));
    }
    if (*matches && scope.contains(id)) found.push_back(id);
  }
  // Some sources record no span for an operator, and only name it on its kernels.
  const std::optional<StringId> type = exact && found.empty() ? profile.strings.find(text) : std::nullopt;
  if (!type) return found;
  for (const SpanId id : scope.spans().all()) {
    if (profile.timeline.details_of(id).operator_type == *type && is_device_work(scope.spans().kind[id]) &&
        scope.contains(id))
      found.push_back(id);
  }
  return found;
}

}  // namespace opscope
