#include "sql/aggregate_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql/connection.h"

namespace opscope::sql {
namespace {

struct Token {
  std::string_view text;  // In the query.
  std::string word;       // The same in lower case.
};

// With the marks of parameters, so that ":sum" is no "sum".
bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || static_cast<unsigned char>(c) > 127 ||
         contains("_$:@#", {&c, 1});
}

// A doubled quote gives two tokens of quoted text, which serves as well as one.
size_t token_size(std::string_view text) {
  const auto until = [&](std::string_view end, size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("--")) return until("\n", 2);
  if (text.starts_with("/*")) return until("*/", 2);
  if (text.starts_with('[')) return until("]", 1);
  if (contains("'\"`", text.substr(0, 1))) return until(text.substr(0, 1), 1);
  return std::max<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin(), 1);
}

// Without spaces, comments and semicolons.
std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_size(text));
    text.remove_prefix(token.size());
    if (!contains(" \t\n\f\r;", token) && !token.starts_with("--") && !token.starts_with("/*"))
      tokens.push_back({token, lower(token)});
  }
  return tokens;
}

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

// What may stand before a bracket: operators, and functions whose result depends on their arguments alone.
constexpr std::string_view kHarmlessCallers =
    "( , + - * / % = < > | & ~ select distinct where by having limit and or not in is between like glob regexp case "
    "when then else cast abs coalesce format ifnull iif instr json_extract length lower ltrim nullif printf replace "
    "round rtrim substr substring trim upper";

class Rewriter {
 public:
  Rewriter(std::string_view query, const Relation& table) : table_(table), tokens_(tokens_of(query)), rest_(query) {}

  std::optional<AggregateQuery> rewrite() {
    const auto count = [&](std::string_view word) { return std::ranges::count(tokens_, word, &Token::word); };
    if (word(0) != "select" || count("select") != 1 || count("from") != 1) return std::nullopt;
    bool aggregates = word(1) == "distinct" || count("group") > 0;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (word(at) == "from" && !replace_table(at + 1)) return std::nullopt;
      if (word(at + 1) != "(" || is_one_of(word(at), kHarmlessCallers)) continue;
      if (!is_one_of(word(at), "count sum total avg min max")) return std::nullopt;
      if (replace_call(at) || word(at + 2) == "distinct") {
        aggregates = true;
      } else if (!is_one_of(word(at), "min max")) {
        return std::nullopt;  // It would count a merged row once.
      }
    }
    query_.of_merged_rows += rest_;
    query_.of_keys += rest_;
    return aggregates ? std::optional(query_) : std::nullopt;
  }

 private:
  std::string_view word(size_t at) const { return at < tokens_.size() ? tokens_[at].word : std::string_view(); }

  void replace(size_t first, size_t last, std::string_view for_merged_rows, std::string_view for_keys) {
    const std::string_view before(rest_.begin(), tokens_[first].text.begin());
    query_.of_merged_rows.append(before).append(for_merged_rows);
    query_.of_keys.append(before).append(for_keys);
    rest_ = {tokens_[last].text.end(), rest_.end()};
  }

  // False unless the table stands alone, with or without an alias.
  bool replace_table(size_t at) {
    const auto ends_clause = [&](size_t next) {
      return next == tokens_.size() || is_one_of(word(next), "where group having order limit");
    };
    const bool has_alias = !ends_clause(at + 1);
    if (word(at) != table_.name || (has_alias && !ends_clause(at + (word(at + 1) == "as" ? 3 : 2)))) return false;
    replace(at, at, quoted_name(kMergedTable) + (has_alias ? "" : " AS " + table_.name), table_.name);
    return true;
  }

  // False unless the function takes just a column that has partial aggregates, or counts rows.
  bool replace_call(size_t at) {
    const std::string_view function = word(at);
    const size_t argument = word(at + 3) == "." ? at + 4 : at + 2;
    if (word(argument + 1) != ")") return false;
    std::optional<size_t> column;
    if (function != "count" || argument != at + 2 || !is_one_of(word(argument), "* 1")) {
      column = std::ranges::find(table_.columns, word(argument), &Column::name) - table_.columns.begin();
      if (column == table_.columns.size()) return false;
      const Storage storage = table_.storage[*column];
      if (storage != Storage::kInteger && (storage != Storage::kText || function != "count")) return false;
    }
    replace(at, argument + 1, call_of_partials(function, column), "count(*)");
    return true;
  }

  std::string call_of_partials(std::string_view function, std::optional<size_t> column) {
    using enum PartialAggregate::Kind;
    const auto partial = [&](PartialAggregate::Kind kind) {
      std::vector<PartialAggregate>& all = query_.partials;
      const size_t index = std::ranges::find(all, PartialAggregate{kind, column}) - all.begin();
      if (index == all.size()) all.push_back({kind, column});
      return quoted_name(partial_column_name(index));
    };
    if (function == "count") return fmt::format("coalesce(sum({}), 0)", partial(kCount));
    if (function == "avg") return fmt::format("(total({}) / sum({}))", partial(kSum), partial(kCount));
    return fmt::format("{}({})", function, partial(function == "min" ? kMin : function == "max" ? kMax : kSum));
  }

  const Relation& table_;
  std::vector<Token> tokens_;
  std::string_view rest_;  // Of the query, after what is copied or replaced.
  AggregateQuery query_;
};

}  // namespace

std::optional<AggregateQuery> as_aggregate_query(std::string_view query, const Relation& table) {
  constexpr size_t kLongestQuery = 1 << 16;
  return query.size() <= kLongestQuery ? Rewriter(query, table).rewrite() : std::nullopt;
}

}  // namespace opscope::sql
