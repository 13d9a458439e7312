#include "catalog/kernel_names.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace opscope {
namespace {

// One demangler writes these, and another does not.
constexpr std::string_view kOptionalWords[] = {"void", "const", "anonymous", "namespace", "unnamed", "instance"};

bool is_in_identifier(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string_view without_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (size_t at = name.size(); at-- > 0;) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

// The length of a cast such as "(unsigned int)" before a number, or 0.
size_t cast_length(std::string_view text) {
  constexpr size_t kLongestCast = 200;
  const size_t close = text.starts_with('(') ? text.substr(0, kLongestCast).find_first_of("()", 1) : text.npos;
  if (close == text.npos || text[close] != ')' || close + 1 == text.size()) return 0;
  return is_digit(text[close + 1]) || text[close + 1] == '-' ? close + 1 : 0;
}

}  // namespace

std::string comparable_kernel_name(std::string_view name) {
  std::vector<std::string> words;
  for (std::string_view rest = without_parameters(trim(name)); !rest.empty();) {
    std::string_view word = rest.substr(0, std::ranges::find_if_not(rest, is_in_identifier) - rest.begin());
    rest.remove_prefix(std::max({word.size(), cast_length(rest), size_t{1}}));
    if (word.empty() || rest.starts_with("::") || std::ranges::count(kOptionalWords, word) > 0) continue;
    if (is_digit(word.front())) word = word.substr(0, word.find_last_not_of("ulUL") + 1);
    words.emplace_back(word == "true" ? "1" : word == "false" ? "0" : word);
  }
  return join(words, " ");
}

}  // namespace opscope
