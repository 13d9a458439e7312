#pragma once

#include <vector>

#include <mutex>
#include "analysis/scope/attribution.h"
#include "analysis/scope/scope.h"
#include "analysis/scope/sources.h"
#include "report/table.h"

namespace opscope::sql {

// An id holds its profile's index above these bits, so that a join on ids never pairs rows of different ranks.
inline constexpr int kLocalIdBits = 32;

// The module and the user's function of each span of a profile. They are worked out when first asked for.
class SpanPlaces {
 public:
  explicit SpanPlaces(const Profile& profile) : profile_(profile) {}

  std::string_view module(SpanId id) const;
  std::string_view source(SpanId id) const;

 private:
  const Profile& profile_;
  mutable std::once_flag has_modules_, has_sources_;
  mutable ModuleMap modules_;
  mutable std::optional<SourceMap> sources_;
};

// One row of one profile. A table whose rows lie in several lists, such as one for each memory space, has groups.
struct At {
  const Scope& scope;
  const Profile& profile;
  const SpanPlaces& places;
  int64_t profile_index = 0;
  size_t group = 0;
  size_t row = 0;
  mutable std::optional<size_t> latest_step;  // Of the rows before, when many are read in turn.

  const Timeline& timeline() const { return profile.timeline; }
  std::string_view text(StringId id) const { return profile.strings[id]; }
  int64_t id(size_t local) const { return profile_index << kLocalIdBits | static_cast<int64_t>(local); }
  int64_t span_id(SpanId span) const { return span == kNoSpan ? kUnknown : id(span); }
  Nanos time(Nanos when) const { return when == kUnknown ? kUnknown : when - timeline().extent.start; }
};

struct Field {
  using ReadValue = Value (*)(const At&);
  using ReadInteger = int64_t (*)(const At&);
  using ReadText = std::string_view (*)(const At&);

  Field(std::string_view own_name, Unit own_unit, ReadValue reader, std::string_view own_meaning = {})
      : name(own_name), unit(own_unit), meaning(own_meaning), read(reader) {}
  // kUnknown is null.
  Field(std::string_view own_name, Unit own_unit, ReadInteger reader, std::string_view own_meaning = {})
      : name(own_name), unit(own_unit), meaning(own_meaning), read_integer(reader) {}
  // For text that lasts as long as the profile does, so that it is never copied. Empty text is null.
  Field(std::string_view own_name, Unit own_unit, ReadText reader, std::string_view own_meaning = {})
      : name(own_name), unit(own_unit), meaning(own_meaning), read_text(reader) {}

  std::string_view name;
  Unit unit = Unit::kText;
  std::string_view meaning;  // For the listing and the docs. Empty where the name says it all.
  ReadValue read = nullptr;  // Just one of these is set.
  ReadInteger read_integer = nullptr;
  ReadText read_text = nullptr;
  bool (*is_all_null)(const Profile&) = nullptr;  // Set where that can be told without reading each row.
};

// A part of the model as a table. A column `id` counts the rows of a profile; one named `..._id` holds such an id.
struct ModelTable {
  std::string_view name;
  std::string_view description;
  std::vector<size_t> (*group_sizes)(const Profile&) = nullptr;
  bool (*is_selected)(const At&) = nullptr;  // Null if every row always is.
  std::vector<Field> fields;
  bool selects_by_scope = false;  // Only a choice of steps or of a range leaves rows out.

  std::vector<Column> columns() const;
};

// Each ends with the columns `rank` and `profile`.
const std::vector<ModelTable>& model_tables();

std::vector<ModelTable> timeline_tables();
std::vector<ModelTable> communication_tables();

template <typename Group, typename Size>
std::vector<size_t> sizes_of(const std::vector<Group>& groups, Size size) {
  std::vector<size_t> sizes;
  sizes.reserve(groups.size());
  for (const Group& group : groups) sizes.push_back(size(group));
  return sizes;
}

}  // namespace opscope::sql
