#include "server/memory/memory_picture.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "views/memory/segments.h"

namespace opscope {
namespace {

// A Fenwick tree of the sizes of blocks that lie on top of each other.
class StackedSizes {
 public:
  explicit StackedSizes(size_t blocks) : sums_(blocks + 1) {}

  int64_t height() const { return height_; }
  void add(size_t block, int64_t bytes) {
    height_ += bytes;
    for (size_t node = block + 1; node < sums_.size(); node += node & -node) sums_[node] += bytes;
  }
  // `height` is below height().
  size_t block_at(int64_t height) const {
    size_t below = 0;
    for (size_t step = std::bit_floor(sums_.size()); step > 0; step /= 2) {
      if (below + step < sums_.size() && sums_[below + step] <= height) height -= sums_[below += step];
    }
    return below;
  }

 private:
  std::vector<int64_t> sums_;
  int64_t height_ = 0;
};

void extend_runs(std::vector<CellRun>& runs, int64_t block, int64_t end) {
  if (end <= (runs.empty() ? 0 : runs.back().end)) return;
  if (runs.empty() || runs.back().block != block) runs.push_back({block});
  runs.back().end = end;
}

}  // namespace

MemoryPicture::MemoryPicture(std::shared_ptr<const Profile> profile, size_t space)
    : profile_(std::move(profile)),
      space_(profile_->memory[space]),
      scope_(*profile_, Selection()),
      owners_(scope_, false),
      parts_(*profile_, space_),
      lives_(space_, {}, nullptr) {}

std::vector<std::string_view> MemoryPicture::stack_of(size_t block) const {
  const Allocation& one = space_.allocations[block];
  if (one.stack != StringId::kEmpty) return split(profile_->strings[one.stack], '\n');
  std::vector<std::string_view> frames;
  const Timeline& timeline = profile_->timeline;
  for (SpanId frame = BlockFrames(timeline).frame_of(one); frame != kNoSpan; frame = timeline.spans.parent[frame])
    frames.push_back(profile_->name_of(frame));
  return frames;
}

StackedPicture MemoryPicture::stacked(size_t first, size_t last, size_t columns, int64_t rows) const {
  StackedPicture picture{.top = 1};
  columns = std::min(columns, last - first);
  std::vector<size_t> shown;
  for (size_t column = 0; column < columns; ++column) {
    const auto edge = [&](size_t index) { return space_.levels.begin() + first + (last - first) * index / columns; };
    const auto highest = std::ranges::max_element(edge(column), edge(column + 1), {}, &MemoryLevel::allocated);
    shown.push_back(highest - space_.levels.begin());
    picture.top = std::max({picture.top, highest->allocated, highest->reserved});
  }

  // Most blocks live and die between two columns, and are never touched again.
  std::vector<size_t> drawn;
  std::vector<std::vector<std::pair<size_t, int64_t>>> changes(columns + 1);
  for (size_t block = 0; block < space_.allocations.size(); ++block) {
    const Allocation& one = space_.allocations[block];
    const auto from = std::ranges::lower_bound(shown, lives_.from(block));
    if (from == shown.end() || *from >= lives_.until(block) ||
        (space_.levels_are_relative && one.allocated_at == kUnknown))
      continue;
    changes[from - shown.begin()].emplace_back(drawn.size(), one.bytes);
    changes[std::lower_bound(from, shown.end(), lives_.until(block)) - shown.begin()].emplace_back(drawn.size(),
                                                                                                   -one.bytes);
    drawn.push_back(block);
  }
  StackedSizes pile(drawn.size());
  for (size_t column = 0; column < columns; ++column) {
    for (const auto& [block, bytes] : changes[column]) pile.add(block, bytes);
    const int64_t total = std::max<int64_t>(space_.levels[shown[column]].allocated, 0);
    const int64_t unlisted = std::max<int64_t>(total - pile.height(), 0);
    std::vector<CellRun>& runs = picture.columns.emplace_back(StackedColumn{shown[column]}).runs;
    for (int64_t row = 0; row < rows; ++row) {
      const auto height = static_cast<int64_t>((row + 0.5) / rows * picture.top);
      if (height >= total) break;
      extend_runs(
          runs, height < unlisted ? CellRun::kUnlisted : static_cast<int64_t>(drawn[pile.block_at(height - unlisted)]),
          row + 1);
    }
  }
  return picture;
}

SegmentPicture MemoryPicture::segments(size_t level, int64_t cells) const {
  const std::vector<ReservedSegment> segments = segments_at(space_, space_.levels[level].time);
  SegmentPicture picture{.segments = std::ssize(segments)};
  for (const ReservedSegment& segment : segments) {
    picture.reserved += segment.addresses.length();
    picture.allocated += segment.allocated;
    picture.largest_free = std::max(picture.largest_free, segment.largest_free);
  }
  int64_t before = 0;
  for (const ReservedSegment& segment : segments) {
    const auto cell_of = [&](int64_t address) -> int64_t {
      const int64_t offset = before + std::min(address, segment.addresses.end) - segment.addresses.start;
      return std::llround(static_cast<double>(offset) / std::max<int64_t>(picture.reserved, 1) * cells);
    };
    const int64_t start = cell_of(segment.addresses.start);
    if (picture.starts.empty() || picture.starts.back() < start) picture.starts.push_back(start);
    for (const size_t block : segment.blocks) {
      const Allocation& one = space_.allocations[block];
      extend_runs(picture.runs, CellRun::kFree, cell_of(one.address));
      extend_runs(picture.runs, static_cast<int64_t>(block), cell_of(one.address + one.bytes));
    }
    extend_runs(picture.runs, CellRun::kFree, cell_of(segment.addresses.end));
    before += segment.addresses.length();
  }
  return picture;
}

}  // namespace opscope
