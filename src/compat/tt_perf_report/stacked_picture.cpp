#include "compat/tt_perf_report/stacked_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/utf8.h"
#include "io/process.h"

namespace opscope {
namespace {

// Rectangles and lines of text at given places, in points from the lower left, as a graph that needs no layout.
class Drawing {
 public:
  void fill(double left, double bottom, double right, double top, uint32_t colour) {
    shapes_ += fmt::format("c 9 -#00000000 C 7 -#{:06x} P {}", colour, corners(left, bottom, right, top));
  }
  void frame(double left, double bottom, double right, double top) {
    shapes_ += "c 5 -black p " + corners(left, bottom, right, top);
  }
  // Centred on the point.
  void text(double x, double y, std::string_view words, double size, std::string_view colour = "black") {
    std::string label;
    for (const char c : printable(words)) {
      const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\\' || c == ']';
      label += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    texts_ += fmt::format("t{} [pos=\"{:.2f},{:.2f}\", fontsize={:.1f}, fontcolor={}, label=<{}>]\n", ++count_, x, y,
                          size, colour, label);
  }
  std::string dot(double width, double height, int dots_per_inch) const {
    return fmt::format(
        "graph {{ layout=nop2; notranslate=true; pad=0; dpi={}; viewport=\"{},{},1,{},{}\"; _background=\"{}\"\n"
        "node [shape=plain, fontname=\"sans-serif\"]\n{}}}",
        dots_per_inch, width, height, width / 2, height / 2, shapes_, texts_);
  }

 private:
  static std::string corners(double left, double bottom, double right, double top) {
    return fmt::format("4 {0:.2f} {1:.2f} {2:.2f} {1:.2f} {2:.2f} {3:.2f} {0:.2f} {3:.2f} ", left, bottom, right, top);
  }

  std::string shapes_, texts_;
  size_t count_ = 0;
};

struct CategoryShades {
  std::string_view name;
  uint32_t darkest = 0;
  uint32_t lightest = 0;
};

// From the bottom of the bar up.
constexpr std::array<CategoryShades, 4> kCategoryShades = {
    {{"Compute", 0x3f007d, 0x9e9ac8}, {"TM", 0x00441b, 0x5db96b}, {"DM", 0xc54102, 0xfd9a4e}, {"Other", 0, 0x969696}}};

// The groups of a category get lighter towards the top.
uint32_t shade_of(const CategoryShades& shades, size_t place) {
  constexpr uint32_t kShades = 10;
  const auto step = static_cast<uint32_t>(place % (kShades + 1));
  uint32_t colour = 0;
  for (const int shift : {16, 8, 0}) {
    const uint32_t dark = (shades.darkest >> shift) & 0xff, light = (shades.lightest >> shift) & 0xff;
    colour |= (dark * (kShades - step) + light * step) / kShades << shift;
  }
  return colour;
}

class StackedChart {
 public:
  StackedChart(const Table& stacked, bool colours_each_row) : stacked_(stacked), colours_each_row_(colours_each_row) {
    for (size_t row = 0; row < stacked.rows.size(); ++row) {
      const int64_t* device = stacked.at(row, "device").integer();
      Bar& bar = bars_[device == nullptr ? std::nullopt : std::optional(*device)];
      bar.rows[colours_each_row ? 0 : category_of(row)].push_back(row);
      bar.total += microseconds(row);
      highest_ = std::max(highest_, bar.total);
    }
    is_by_device_ = !bars_.empty() && bars_.rbegin()->first.has_value();
  }

  std::string dot() && {
    constexpr double kLeastWidth = 432, kWidthOfDevice = 144, kMostDots = 30'000;  // Cairo draws no wider.
    const double width = std::max(kLeastWidth, kWidthOfDevice * std::ssize(bars_));
    const double slot = (width - kLeft - kMargin) / std::max<int64_t>(std::ssize(bars_), 1);
    drawing_.text((kLeft + width - kMargin) / 2, kHeight - 14,
                  is_by_device_ ? "Device time, stacked for each device"
                                : fmt::format("Device time, stacked: {:.1f} µs in all", highest_),
                  12);
    draw_axis(width - kMargin);
    double left = kLeft;
    for (const auto& [device, bar] : bars_) {
      draw_bar(bar, left + kCategoryWidth, left + slot - 6);
      if (device)
        drawing_.text(left + (kCategoryWidth + slot - 6) / 2, kBottom - 10, fmt::format("Device {}", *device), 9);
      left += slot;
    }
    return drawing_.dot(width, kHeight, static_cast<int>(std::min(300.0, 72 * kMostDots / width)));
  }

 private:
  struct Bar {
    std::array<std::vector<size_t>, kCategoryShades.size()> rows;  // By category, longest first.
    double total = 0;
  };
  static constexpr double kHeight = 576, kLeft = 50, kMargin = 10, kBottom = 26, kTop = 546, kCategoryWidth = 38;

  double figure(size_t row, std::string_view column) const { return stacked_.at(row, column).number().value_or(0); }
  double microseconds(size_t row) const { return std::max(figure(row, "time_ns"), 0.0) / 1e3; }
  double y_of(double time) const { return kBottom + (kTop - kBottom) * time / (1.05 * highest_); }

  size_t category_of(size_t row) const {
    const auto* found =
        std::ranges::find(kCategoryShades, exact_text(stacked_.at(row, "category")), &CategoryShades::name);
    return std::min<size_t>(found - kCategoryShades.begin(), kCategoryShades.size() - 1);
  }

  void draw_axis(double right) {
    drawing_.frame(kLeft, kBottom, right, kTop);
    drawing_.text(kLeft / 2, kTop + 6, "µs", 9);
    double step = std::pow(10, std::floor(std::log10(highest_)));
    if (highest_ < 5 * step) step /= highest_ < 2 * step ? 5 : 2;
    for (int tick = 0; tick * step <= 1.05 * highest_; ++tick) {
      drawing_.frame(kLeft - 3, y_of(tick * step), kLeft, y_of(tick * step));
      drawing_.text(kLeft / 2 - 2, y_of(tick * step), fmt::format("{:.9g}", tick * step), 7);
    }
  }

  std::vector<std::string> caption_of(size_t row) const {
    const std::string name = exact_text(stacked_.at(row, "name"));
    if (is_by_device_) return {name, fmt::format("{:.1f}%, {:.0f} µs", figure(row, "share"), microseconds(row))};
    std::vector<std::string> lines = {fmt::format("{:.1f}%  {}: {:.1f} µs in {:.0f} ops", figure(row, "share"), name,
                                                  microseconds(row), figure(row, "calls"))};
    if (!stacked_.at(row, "mean_flops_percent").is_null()) {
      lines.push_back(fmt::format("FLOPs {:.1f}% to {:.1f}%, by time {:.1f}%, mean {:.1f}% ± {:.1f}",
                                  figure(row, "min_flops_percent"), figure(row, "max_flops_percent"),
                                  figure(row, "weighted_flops_percent"), figure(row, "mean_flops_percent"),
                                  figure(row, "flops_percent_deviation")));
    }
    return lines;
  }

  // A line is made as small as it takes to fit.
  void write_lines(const std::vector<std::string>& lines, double x, double y, double width, double height,
                   std::string_view colour) {
    constexpr double kLargest = 6, kWidthOfLetter = 0.58, kHeightOfLine = 1.15;
    const double pitch = std::min(kLargest * kHeightOfLine, height / std::ssize(lines));
    y += pitch * (std::ssize(lines) - 1) / 2;
    for (const std::string& line : lines) {
      const double size = std::min(pitch / kHeightOfLine, width / kWidthOfLetter / (std::ssize(line) + 1));
      if (size >= 2 && !line.empty()) drawing_.text(x, y, line, size, colour);
      y -= pitch;
    }
  }

  void draw_bar(const Bar& bar, double left, double right) {
    constexpr double kLeastShareWithCaption = 0.02, kHeightOfTwoLines = 14;
    constexpr std::array<uint32_t, 8> kRowColours = {0x1f77b4, 0xe06c00, 0x2ca02c, 0xd62728,
                                                     0x9467bd, 0x8c564b, 0xc9559f, 0x1296a3};
    std::vector<std::pair<double, double>> frames;
    double time = 0, free_from = 0;
    for (size_t category = 0; category < bar.rows.size(); ++category) {
      const double start = time;
      size_t place = 0;
      for (const size_t row : bar.rows[category]) {
        const double bottom = y_of(time), top = y_of(time += microseconds(row));
        drawing_.fill(
            left, bottom, right, top,
            colours_each_row_ ? kRowColours[place % kRowColours.size()] : shade_of(kCategoryShades[category], place));
        ++place;
        if (microseconds(row) >= kLeastShareWithCaption * bar.total)
          write_lines(caption_of(row), (left + right) / 2, (bottom + top) / 2, right - left, top - bottom, "white");
      }
      if (colours_each_row_ || time == start) continue;
      frames.emplace_back(y_of(start), y_of(time));
      const double middle = std::max(y_of((start + time) / 2), free_from);
      free_from = middle + kHeightOfTwoLines;
      write_lines(
          {std::string(kCategoryShades[category].name), fmt::format("{:.1f}%", 100 * (time - start) / bar.total)},
          left - kCategoryWidth / 2, middle, kCategoryWidth, kHeightOfTwoLines, "black");
    }
    for (const auto& [bottom, top] : frames) drawing_.frame(left, bottom, right, top);
  }

  const Table& stacked_;
  bool colours_each_row_;
  bool is_by_device_ = false;
  std::map<std::optional<int64_t>, Bar> bars_;
  double highest_ = 1e-3;
  Drawing drawing_;
};

}  // namespace

std::string stacked_picture(const Table& stacked, bool colours_each_row) {
  if (!find_program("dot")) throw PictureFailure("it needs Graphviz's program dot");
  ProgramResult result =
      run_program({.arguments = {"dot", "-Tpng"}, .input = StackedChart(stacked, colours_each_row).dot()});
  if (!result.succeeded()) throw PictureFailure("dot ended with " + result.failure());
  return std::move(result.output);
}

}  // namespace opscope
