#pragma once

#include <string>
#include <string_view>

namespace opscope::test {

// Reads a bundle, in `folder`. If `to_the_end`, also puts it through every view, three formats and the trace export.
// Refusing it is right, so only other exceptions than Error come out.
void exercise(std::string_view bundle, const std::string& folder, bool to_the_end);

}  // namespace opscope::test
