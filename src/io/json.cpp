#include "io/json.h"

#include <simdjson.h>

#include "base/json_writer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/json_scan.h"

namespace opscope {
namespace {

void fill_tree(simdjson::ondemand::value value, Json& tree) {
  using simdjson::ondemand::json_type;
  const json_type type = value.type();
  if (type == json_type::object) {
    tree.type = Json::Type::kObject;
    tree.items.reserve(4);  // Most objects are the few arguments of an event.
    for (simdjson::ondemand::field field : value.get_object()) {
      tree.items.emplace_back().key = field.unescaped_key().value();
      fill_tree(field.value(), tree.items.back());
    }
  } else if (type == json_type::array) {
    tree.type = Json::Type::kArray;
    for (simdjson::ondemand::value element : value.get_array()) fill_tree(element, tree.items.emplace_back());
  } else if (type == json_type::string) {
    tree.type = Json::Type::kString;
    tree.text = value.get_string().value();
  } else if (type != json_type::null) {
    tree.type = type == json_type::number ? Json::Type::kNumber : Json::Type::kBoolean;
    tree.text = value.raw_json_token();
  }
}

void write_tree(const Json& tree, JsonWriter& out) {
  if (tree.type == Json::Type::kObject) {
    out.begin_object();
    for (const Json& member : tree.items) write_tree(member, out.key(member.key));
    out.end_object();
  } else if (tree.type == Json::Type::kArray) {
    out.begin_array();
    for (const Json& element : tree.items) write_tree(element, out);
    out.end_array();
  } else if (tree.type == Json::Type::kString) {
    out.text(tree.text);
  } else {
    out.raw(tree.is_null() ? "null" : tree.text);
  }
}

}  // namespace

std::optional<Json> Json::parse(std::string_view json) {
  // The scan checks all that On-Demand would skip. The brackets let a lone number or string be read like any value.
  std::string checked = "[";
  checked.reserve(json.size() + 2 + simdjson::SIMDJSON_PADDING);
  const JsonScan scan = scan_json(json, checked);
  if (scan.status != ScanStatus::kComplete || !trim(json.substr(scan.size)).empty()) return std::nullopt;
  checked += ']';
  checked.reserve(checked.size() + simdjson::SIMDJSON_PADDING);
  // A parser keeps the room that it needed, which for short texts costs more to get than to use.
  constexpr size_t kShortText = 4 << 10;
  thread_local simdjson::ondemand::parser kept;
  simdjson::ondemand::parser own;
  simdjson::ondemand::parser& parser = checked.size() <= kShortText ? kept : own;
  simdjson::ondemand::document document = parser.iterate(checked.data(), checked.size(), checked.capacity());
  Json tree;
  for (simdjson::ondemand::value value : document.get_array()) fill_tree(value, tree);
  return tree;
}

const Json& Json::operator[](std::string_view member) const {
  static const Json kNull;
  if (type != Type::kObject) return kNull;
  for (const Json& item : items) {
    if (item.key == member) return item;
  }
  return kNull;
}

std::optional<int64_t> Json::integer() const { return text.empty() ? std::nullopt : parse_scaled(text, 0); }

std::optional<double> Json::number() const { return text.empty() ? std::nullopt : parse_double(text); }

std::string Json::dump() const {
  std::string out;
  JsonWriter writer(out);
  write_tree(*this, writer);
  return out;
}

}  // namespace opscope
