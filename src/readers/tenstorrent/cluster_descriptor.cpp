#include "readers/tenstorrent/cluster_descriptor.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/whole_text.h"
#include "readers/tenstorrent/files.h"

namespace opscope::ttnn {
namespace {

// Null for what is not there, where yaml-cpp's own lookup gives a node that throws.
YAML::Node yaml_member(const YAML::Node& node, const char* key) {
  return node.IsMap() && node[key] ? node[key] : YAML::Node();
}

std::optional<int64_t> yaml_integer(const YAML::Node& node) {
  return node.IsScalar() ? parse_integer(node.Scalar()) : std::nullopt;
}

Chip& chip_numbered(Topology& topology, int64_t id) {
  const auto place = std::ranges::lower_bound(topology.chips, id, {}, &Chip::id);
  return place != topology.chips.end() && place->id == id ? *place : *topology.chips.insert(place, {id});
}

// Takes a map from chip to value, or a list of such maps.
void for_each_chip(const YAML::Node& node, Topology& topology,
                   const std::function<void(Chip&, const YAML::Node&)>& take) {
  const auto of_map = [&](const YAML::Node& map) {
    if (!map.IsMap()) return;
    for (const auto& entry : map) {
      if (const std::optional<int64_t> id = yaml_integer(entry.first)) take(chip_numbered(topology, *id), entry.second);
    }
  };
  of_map(node);
  for (size_t index = 0; node.IsSequence() && index < node.size(); ++index) {
    // The oldest files list bare chips, in the order of their slots.
    if (const std::optional<int64_t> id = yaml_integer(node[index]))
      take(chip_numbered(topology, *id), YAML::Node(index));
    of_map(node[index]);
  }
}

void take_place(Chip& chip, const YAML::Node& place) {
  chip.place.clear();
  for (size_t axis = 0; place.IsSequence() && axis < place.size(); ++axis)
    chip.place.push_back(yaml_integer(place[axis]).value_or(0));
}

void add_cables(const YAML::Node& list, Topology& topology) {
  for (size_t index = 0; list.IsSequence() && index < list.size(); ++index) {
    const YAML::Node ends = list[index];
    const std::optional<int64_t> chip =
        ends.IsSequence() && ends.size() > 1 ? yaml_integer(yaml_member(ends[0], "chip")) : std::nullopt;
    if (!chip) continue;
    topology.links.push_back(
        {*chip, yaml_integer(yaml_member(ends[0], "chan")), yaml_integer(yaml_member(ends[1], "chip")),
         yaml_member(ends[1], "remote_chip_id").Scalar(), yaml_integer(yaml_member(ends[1], "chan"))});
  }
}

// A board is a list of maps with one key each.
void add_boards(const YAML::Node& boards, Topology& topology) {
  for (size_t index = 0; boards.IsSequence() && index < boards.size(); ++index) {
    const YAML::Node board = boards[index];
    std::string type;
    for (size_t part = 0; board.IsSequence() && part < board.size(); ++part) {
      type += yaml_member(board[part], "board_type").Scalar();
      for_each_chip(yaml_member(board[part], "chips"), topology,
                    [&](Chip& chip, const YAML::Node&) { chip.board = type; });
    }
  }
}

// Cut apart here, because YAML::LoadAll never returns from a stray comma.
std::vector<YAML::Node> yaml_documents(const InputFile& file) {
  const std::string text = read_whole_text(file);
  std::vector<YAML::Node> documents;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::min(text.find("\n---", start + 1), text.size());
    try {
      documents.push_back(YAML::Load(text.substr(start, end - start)));
    } catch (const YAML::Exception& error) {
      const size_t line = count_of('\n', std::string_view(text).substr(0, start)) + error.mark.line + 1;
      throw FileError(file.name(), fmt::format("it is not valid YAML: line {}: {}", line, error.msg));
    }
  }
  return documents;
}

}  // namespace

Topology read_cluster_descriptor(const InputFile& file) {
  Topology topology;
  for (const YAML::Node& root : yaml_documents(file)) {
    const auto each = [&](const char* key, const auto& take) { for_each_chip(yaml_member(root, key), topology, take); };
    each("arch", [](Chip& chip, const YAML::Node& value) { chip.architecture = architecture_named(value.Scalar()); });
    each("chips", take_place);
    each("chip_unique_ids", [](Chip& chip, const YAML::Node& value) { chip.unique_id = value.Scalar(); });
    each("chips_with_mmio",
         [](Chip& chip, const YAML::Node& value) { chip.pcie_index = yaml_integer(value).value_or(0); });
    each("harvesting", [](Chip& chip, const YAML::Node& value) {
      chip.disabled_mask = yaml_integer(yaml_member(value, "harvest_mask"));
    });
    for (const char* key : {"boardtype", "chip_to_boardtype"}) {
      each(key, [](Chip& chip, const YAML::Node& value) { chip.board = value.Scalar(); });
    }
    add_boards(yaml_member(root, "boards"), topology);
    add_cables(yaml_member(root, "ethernet_connections"), topology);
    add_cables(yaml_member(root, "ethernet_connections_to_remote_devices"), topology);
  }
  if (topology.chips.empty() && topology.links.empty()) throw FileError(file.name(), "it lists no chips");
  return topology;
}

void read_mesh_places(const InputFile& file, Topology& topology) {
  for (const YAML::Node& root : yaml_documents(file)) for_each_chip(yaml_member(root, "chips"), topology, take_place);
}

}  // namespace opscope::ttnn
