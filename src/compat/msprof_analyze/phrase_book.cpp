#include "compat/msprof_analyze/phrase_book.h"

#include <fmt/args.h>
#include <fmt/core.h>

#include <map>
#include <vector>

#include "base/pattern.h"

namespace opscope {
namespace {

bool is_figure(std::string_view text) {
  static const Pattern kFigure(R"(^[<>+-]?\d[\d.,]*(e[+-]\d+)?(%| [nµm]?s| min| h| [kKMGT]?i?B(/s)?)?$)", "a figure");
  return kFigure.found_in(text);
}

class Translator {
 public:
  explicit Translator(std::span<const Phrase> phrases) : phrases_(phrases) {}

  // Each part of the text is tried once. A part that is being tried counts as failed, which ends any cycle.
  const std::optional<std::string>& translate(std::string_view text) {
    const auto [known, is_new] = known_.try_emplace(text);
    if (!is_new || text.empty()) return known->second;
    if (is_figure(text)) return known->second = text;
    for (const Phrase& phrase : phrases_) {
      std::vector<std::string> parts;
      if (!fits(phrase.english, text, parts)) continue;
      fmt::dynamic_format_arg_store<fmt::format_context> arguments;
      for (const std::string& part : parts) arguments.push_back(part);
      return known->second = fmt::vformat(phrase.translation, arguments);
    }
    return known->second;
  }

 private:
  bool fits(std::string_view pattern, std::string_view text, std::vector<std::string>& parts) {
    const size_t open = pattern.find('{');
    if (open == pattern.npos) return pattern == text;
    if (--tries_left_ < 0 || !text.starts_with(pattern.substr(0, open)) ||
        !text.ends_with(pattern.substr(pattern.rfind('}') + 1)))
      return false;
    const bool is_name = pattern[open + 1] == '}';
    text.remove_prefix(open);
    pattern.remove_prefix(pattern.find('}') + 1);
    const std::string_view next = pattern.substr(0, pattern.find('{'));
    for (size_t end = pattern.empty() ? text.size() : text.find(next); end != text.npos;
         end = text.find(next, end + 1)) {
      const std::optional<std::string> part =
          is_name ? std::string(text.substr(0, end)) : translate(text.substr(0, end));
      if (!part) continue;
      parts.push_back(*part);
      if (fits(pattern, text.substr(end), parts)) return true;
      parts.pop_back();
    }
    return false;
  }

  std::span<const Phrase> phrases_;
  std::map<std::string_view, std::optional<std::string>> known_;
  int64_t tries_left_ = 1'000'000;  // A name from a profile may hold any number of commas.
};

}  // namespace

std::optional<std::string> translated(std::string_view text, std::span<const Phrase> phrases) {
  return Translator(phrases).translate(text);
}

}  // namespace opscope
