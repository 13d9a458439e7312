#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace opscope {

// A regular expression, in RE2 syntax, whose matching takes linear time on any name.
class Pattern {
 public:
  // Throws Error, naming `option`, when the expression is not valid.
  Pattern(const std::string& expression, std::string_view option);

  bool found_in(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace opscope
