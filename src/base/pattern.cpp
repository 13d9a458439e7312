#include "base/pattern.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/error.h"

namespace opscope {

Pattern::Pattern(const std::string& expression, std::string_view option)
    : compiled_(std::make_shared<const RE2>(expression, RE2::Quiet)) {
  if (!compiled_->ok()) throw Error(fmt::format("{}: not a regular expression: {}", option, compiled_->error()));
}

bool Pattern::found_in(std::string_view text) const {
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), *compiled_);
}

}  // namespace opscope
