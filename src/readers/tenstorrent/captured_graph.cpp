#include "readers/tenstorrent/captured_graph.h"

#include <absl/container/flat_hash_map.h>
#include <simdjson.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "readers/tenstorrent/spellings.h"

namespace opscope::ttnn {
namespace {

namespace ondemand = simdjson::ondemand;

// Its texts point into the parser's buffers.
struct GraphRecord {
  int64_t id = kUnknown;
  std::string_view type;
  std::vector<std::pair<std::string_view, std::string_view>> params;
  std::vector<int64_t> connections;
  std::vector<int64_t> inputs;
  std::string arguments;
  Nanos duration = kUnknown;

  std::string_view text(std::string_view key) const {
    const auto found = std::ranges::find(params, key, [](const auto& param) { return param.first; });
    return found == params.end() ? "" : found->second;
  }
  int64_t integer(std::string_view key) const { return parse_scaled(text(key), 0).value_or(kUnknown); }
  int64_t size(std::string_view key) const { return std::max<int64_t>(integer(key), 0); }
  bool is_set(std::string_view key) const { return text(key) == "1" || lower(text(key)) == "true"; }
};

// Numbers are strings in old files. Anything else that is no scalar reads as empty.
std::string_view scalar_text(ondemand::value value) {
  const ondemand::json_type type = value.type();
  if (type == ondemand::json_type::number || type == ondemand::json_type::boolean) return trim(value.raw_json_token());
  std::string_view text;
  return type == ondemand::json_type::string && value.get_string().get(text) == simdjson::SUCCESS ? text : "";
}

template <typename Take>
void for_each_scalar(ondemand::value list, Take take) {
  if (list.type() != ondemand::json_type::array) return;
  for (ondemand::value element : list.get_array()) take(scalar_text(element));
}

void read_field(std::string_view key, ondemand::value value, GraphRecord& node) {
  if (key == "node_type") {
    node.type = scalar_text(value);
  } else if (key == "counter" || (key == "id" && node.id == kUnknown)) {
    node.id = parse_integer(scalar_text(value)).value_or(kUnknown);
  } else if (key == "duration_ns") {
    node.duration = parse_scaled(scalar_text(value), 0).value_or(kUnknown);
  } else if (key == "connections" || key == "input_tensors") {
    std::vector<int64_t>& ids = key == "connections" ? node.connections : node.inputs;
    for_each_scalar(value, [&](std::string_view id) { ids.push_back(parse_integer(id).value_or(kUnknown)); });
  } else if (key == "arguments") {
    for_each_scalar(value,
                    [&](std::string_view one) { node.arguments.append(node.arguments.empty() ? "" : "\n") += one; });
  } else if (key == "params" && value.type() == ondemand::json_type::object) {
    for (ondemand::field param : value.get_object()) {
      const std::string_view name = param.unescaped_key();
      node.params.emplace_back(name, scalar_text(param.value()));
    }
  }
}

class EventMaker {
 public:
  explicit EventMaker(std::vector<GraphRecord>& nodes) : nodes_(nodes) {
    for (const GraphRecord& node : nodes) {
      by_id_.emplace(node.id, &node);
      if (node.type == "tensor") add_tensor(node);
    }
  }

  CapturedGraph make() && {
    for (GraphRecord& node : nodes_) {
      const std::string_view type = node.type;
      if (type == "function_start" || type == "function_end") {
        add_function(node);
      } else if (type == "buffer_allocate" || type == "buffer_deallocate") {
        add_buffer(node);
      } else if (type == "circular_buffer_deallocate_all") {
        graph_.events.push_back({.kind = CapturedKind::kFreeScratch, .device = node.integer("device_id")});
      } else if (type == "circular_buffer_allocate" || type == "dataflow_buffer_allocate" ||
                 type == "scratchpad_allocate") {
        const bool is_view = node.is_set("globally_allocated") || node.is_set("borrows_memory");
        graph_.events.push_back({.kind = is_view ? CapturedKind::kView : CapturedKind::kScratch,
                                 .text = std::string(node.text("core_range_set")),
                                 .device = node.integer("device_id"),
                                 .address = node.integer("address"),
                                 .type = kL1,
                                 .bytes = node.size("size")});
      }
    }
    return std::move(graph_);
  }

 private:
  void add_tensor(const GraphRecord& node) {
    tensor_places_.emplace(node.id, graph_.tensors.size());
    for (const int64_t reader : node.connections) inputs_by_link_[reader].push_back(node.id);
    graph_.tensors.push_back({node.integer("tensor_id"), std::string(node.text("shape")),
                              std::string(node.text("dtype")), std::string(node.text("layout")),
                              std::string(node.text("memory_config")), node.integer("device_id"),
                              node.integer("address")});
  }

  std::vector<size_t> tensors_among(const std::vector<int64_t>& ids) const {
    std::vector<size_t> places;
    for (const int64_t id : ids) {
      const auto found = tensor_places_.find(id);
      if (found != tensor_places_.end() && std::ranges::count(places, found->second) == 0)
        places.push_back(found->second);
    }
    return places;
  }

  void add_function(GraphRecord& node) {
    const bool is_call = node.type == "function_start";
    const std::vector<int64_t>& inputs = node.inputs.empty() ? inputs_by_link_[node.id] : node.inputs;
    graph_.events.push_back({.kind = is_call ? CapturedKind::kCall : CapturedKind::kReturn,
                             .text = std::string(node.text("name")),
                             .arguments = std::move(node.arguments),
                             .tensors = tensors_among(is_call ? inputs : node.connections),
                             .duration = node.duration});
  }

  // A `buffer` node stands for an object in the host's memory, which later buffers may take over. So a free belongs to
  // the node's latest allocation, and an allocation holds only the tensors that come after it.
  void add_buffer(const GraphRecord& node) {
    const bool allocates = node.type == "buffer_allocate";
    const int64_t handle = node.connections.empty() ? kUnknown : node.connections.front();
    const int64_t exact_type = node.integer("buffer_type"), address = node.integer("address");
    CapturedEvent event{.kind = allocates ? CapturedKind::kAllocate : CapturedKind::kFree,
                        .text = std::string(last_word(node.text("layout"))),
                        .device = node.integer("device_id"),
                        .address = address > 0 ? address : kUnknown,
                        .type = exact_type != kUnknown ? exact_type : space_type(node.text("type")).value_or(kUnknown),
                        .type_is_exact = exact_type != kUnknown,
                        .bytes = node.size("size"),
                        .bank_bytes = node.integer("max_size_per_bank"),
                        .page_bytes = node.size("page_size"),
                        .cores = node.size("num_cores")};
    if (const auto buffer = by_id_.find(handle); buffer != by_id_.end() && buffer->second->type == "buffer") {
      std::vector<int64_t> held = buffer->second->connections;
      if (allocates) std::erase_if(held, [&](int64_t id) { return id < node.id; });
      event.tensors = tensors_among(held);
      if (event.type == kUnknown) event.type = space_type(buffer->second->text("type")).value_or(kUnknown);
    }
    if (allocates) {
      if (event.address == kUnknown) event.address = -1 - std::ssize(graph_.events);
      allocations_[handle] = allocations_[node.id] = graph_.events.size();
    } else if (const auto made = allocations_.find(handle); made != allocations_.end() && event.address == kUnknown) {
      const CapturedEvent& allocation = graph_.events[made->second];
      event.address = allocation.address;
      event.device = allocation.device;
      event.type = allocation.type;
      event.type_is_exact = allocation.type_is_exact;
    }
    graph_.events.push_back(std::move(event));
  }

  std::vector<GraphRecord>& nodes_;
  CapturedGraph graph_;
  absl::flat_hash_map<int64_t, const GraphRecord*> by_id_;
  absl::flat_hash_map<int64_t, size_t> tensor_places_;
  absl::flat_hash_map<int64_t, std::vector<int64_t>> inputs_by_link_;
  absl::flat_hash_map<int64_t, size_t> allocations_;
};

}  // namespace

std::optional<CapturedGraph> parse_captured_graph(std::string json) try {
  json.reserve(json.size() + simdjson::SIMDJSON_PADDING);
  ondemand::parser parser;
  ondemand::document document = parser.iterate(json.data(), json.size(), json.capacity());
  std::vector<GraphRecord> nodes;
  for (ondemand::value element : document.get_array()) {
    GraphRecord& node = nodes.emplace_back();
    for (ondemand::field field : element.get_object()) {
      const std::string_view key = field.unescaped_key();
      read_field(key, field.value(), node);
    }
    if (node.id == kUnknown) node.id = std::ssize(nodes) - 1;
  }
  return EventMaker(nodes).make();
} catch (const simdjson::simdjson_error&) {
  return std::nullopt;
}

}  // namespace opscope::ttnn
