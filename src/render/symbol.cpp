#include "render/symbol.h"

#include <algorithm>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr int kDeepestTemplate = 24;

struct Symbol {
  std::string name;
  std::vector<Symbol> arguments;
};

void skip_brackets(std::string_view& text) {
  int depth = 0;
  do {
    depth += contains("({[", text.substr(0, 1)) ? 1 : contains(")}]", text.substr(0, 1)) ? -1 : 0;
    text.remove_prefix(1);
  } while (depth > 0 && !text.empty());
}

// Of "a::f<T>(int)::{lambda()#1}::operator()() const" only the last real name and its arguments remain: "f<T>".
Symbol take_symbol(std::string_view& text, int depth) {
  Symbol result, part;
  const auto end_part = [&] {
    part.name = trim(part.name);
    if (part.name.ends_with(" const")) part.name.resize(part.name.size() - 6);
    if (!part.name.empty() && part.name != "operator" && part.name != "const") result = std::move(part);
    part = {};
  };
  while (!text.empty() && (depth == 0 || (text.front() != ',' && text.front() != '>'))) {
    if (text.starts_with("::")) {
      end_part();
      text.remove_prefix(2);
    } else if (contains("({[", text.substr(0, 1))) {
      skip_brackets(text);
    } else if (text.front() == '<' && depth < kDeepestTemplate) {
      while (!text.empty() && text.front() != '>') {
        text.remove_prefix(1);
        part.arguments.push_back(take_symbol(text, depth + 1));
      }
      text.remove_prefix(text.empty() ? 0 : 1);
    } else {
      part.name += text.front();
      text.remove_prefix(1);
    }
  }
  end_part();
  return result;
}

// Sizes, flags, scalar types and containers say little about what a kernel does; functors say much.
bool says_little(const Symbol& symbol) {
  static const std::vector<std::string_view> kWords = {"true", "false",    "int",    "long",  "short", "char",
                                                       "bool", "float",    "double", "void",  "Array", "array",
                                                       "Half", "BFloat16", "__half", "tuple", "pair"};
  const std::string_view name = symbol.name;
  return name.empty() || is_digit(name.front()) || name.front() == '-' || name.starts_with("unsigned") ||
         name.ends_with('*') || std::ranges::find(kWords, name) != kWords.end();
}

enum class SymbolDetail { kAllArguments, kTellingArguments, kFirstTellingArgument, kInnermostOnly };

std::string written(const Symbol& symbol, SymbolDetail detail, bool outermost) {
  std::vector<std::string> arguments;
  for (const Symbol& argument : symbol.arguments) {
    if (argument.name.empty() || (detail > SymbolDetail::kAllArguments && says_little(argument))) continue;
    arguments.push_back(written(argument, detail, false));
    if (detail >= SymbolDetail::kFirstTellingArgument) break;
  }
  if (arguments.empty()) return symbol.name;
  if (detail == SymbolDetail::kInnermostOnly && !outermost) return arguments.front();
  return symbol.name + "<" + join(arguments, ", ") + ">";
}

// "_ZN3foo3barI..." is foo::bar<...>.
std::string_view last_mangled_name(std::string_view mangled) {
  std::string_view name = mangled, rest = mangled.substr(std::min(mangled.find_first_of("0123456789"), mangled.size()));
  while (!rest.empty() && is_digit(rest.front())) {
    const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    const auto length = static_cast<size_t>(parse_integer(rest.substr(0, digits)).value_or(0));
    if (length == 0 || length > rest.size() - digits) break;
    name = rest.substr(digits, length);
    rest.remove_prefix(digits + length);
  }
  return name;
}

bool is_cpp_signature(std::string_view name) {
  const size_t parenthesis = name.find('(');
  const bool has_parameters = parenthesis != name.npos && parenthesis > 0 && name[parenthesis - 1] != ' ';
  return name.starts_with("void ") || (has_parameters && (name.ends_with(')') || name.ends_with(']')));
}

}  // namespace

std::string short_symbol(std::string_view name, size_t wanted) {
  if (name.starts_with("_Z") && name.size() > wanted) return std::string(last_mangled_name(name));
  if (!is_cpp_signature(name)) return std::string(name);
  std::string_view rest = name.substr(name.starts_with("void ") ? 5 : 0);
  const Symbol symbol = take_symbol(rest, 0);
  std::string text;
  for (const SymbolDetail detail : {SymbolDetail::kAllArguments, SymbolDetail::kTellingArguments,
                                    SymbolDetail::kFirstTellingArgument, SymbolDetail::kInnermostOnly}) {
    text = written(symbol, detail, true);
    if (text.size() <= wanted) break;
  }
  return text.empty() ? std::string(name) : text;
}

}  // namespace opscope
