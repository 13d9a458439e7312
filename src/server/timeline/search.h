#pragma once

#include "analysis/scope/scope.h"

namespace opscope {

// The spans in scope whose name equals `text` if `exact`, and otherwise contains it, ignoring case. Device work also
// goes by its `shortened` name. In order of id.
std::vector<SpanId> find_spans(const Scope& scope, std::string_view text, bool exact,
                               std::string (*shortened)(std::string_view));

}  // namespace opscope
