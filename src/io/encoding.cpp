#include "io/encoding.h"

#include <iconv.h>
#include <simdjson.h>

#include <algorithm>
#include <cstdint>

#include "base/text.h"
#include "base/utf8.h"

namespace opscope {
namespace {

class Utf16Source : public ByteSource {
 public:
  Utf16Source(std::unique_ptr<ByteSource> inner, bool big_endian) : inner_(std::move(inner)), big_endian_(big_endian) {}

  size_t read(char* buffer, size_t size) override {
    if (used_ == text_.size()) convert_more();
    const size_t count = text_.copy(buffer, size, used_);
    used_ += count;
    return count;
  }
  std::string_view damage() const override { return inner_->damage(); }

 private:
  void convert_more() {
    const std::string bytes = inner_->take(1 << 16);
    text_.clear();
    used_ = 0;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
      const auto first = static_cast<uint8_t>(bytes[at]), second = static_cast<uint8_t>(bytes[at + 1]);
      char32_t unit = big_endian_ ? first << 8 | second : second << 8 | first;
      if (high_ != 0 && is_low_surrogate(unit)) {
        unit = from_surrogates(high_, unit);
      } else if (high_ != 0) {
        append_utf8(text_, kReplacementCharacter);
      }
      high_ = is_high_surrogate(unit) ? unit : 0;
      if (high_ == 0) append_utf8(text_, unit);
    }
  }

  std::unique_ptr<ByteSource> inner_;
  bool big_endian_;
  char32_t high_ = 0;
  std::string text_;
  size_t used_ = 0;
};

class CarriageReturnSource : public ByteSource {
 public:
  explicit CarriageReturnSource(std::unique_ptr<ByteSource> inner) : inner_(std::move(inner)) {}

  size_t read(char* buffer, size_t size) override {
    const size_t count = inner_->read(buffer, size);
    std::replace(buffer, buffer + count, '\r', '\n');
    return count;
  }
  std::string_view damage() const override { return inner_->damage(); }

 private:
  std::unique_ptr<ByteSource> inner_;
};

}  // namespace

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string from_windows_1252(std::string_view text) {
  iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
  if (reinterpret_cast<intptr_t>(converter) == -1) return valid_utf8(text);
  constexpr std::string_view kReplacement = "\uFFFD";
  std::string bytes(text), converted(kReplacement.size() * text.size(), '\0');
  char *from = bytes.data(), *to = converted.data();
  size_t left = bytes.size(), room = converted.size();
  while (iconv(converter, &from, &left, &to, &room) == SIZE_MAX) {
    to += kReplacement.copy(to, room);
    room = converted.data() + converted.size() - to;
    ++from;
    --left;
  }
  iconv_close(converter);
  converted.resize(converted.size() - room);
  return converted;
}

std::unique_ptr<ByteSource> with_line_feeds(std::unique_ptr<ByteSource> source) {
  constexpr size_t kPeekedBytes = 16 << 10;
  auto peeked = std::make_unique<PeekedSource>(std::move(source), kPeekedBytes);
  const std::string_view head = peeked->head();
  // The last byte may be the first half of a CRLF.
  if (contains(head, "\n") || !contains(head.substr(0, kPeekedBytes - 1), "\r")) return peeked;
  return std::make_unique<CarriageReturnSource>(std::move(peeked));
}

std::unique_ptr<ByteSource> as_utf8(std::unique_ptr<ByteSource> source) {
  auto peeked = std::make_unique<PeekedSource>(std::move(source), 4);
  const std::string_view head = peeked->head();
  if (head.starts_with("\xEF\xBB\xBF")) {
    peeked->skip(3);
  } else if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    peeked->skip(2);
    return std::make_unique<Utf16Source>(std::move(peeked), head[0] == '\xFE');
  } else if (head.size() == 4 && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) &&
             (head[0] == 0) != (head[1] == 0)) {
    return std::make_unique<Utf16Source>(std::move(peeked), head[0] == 0);
  }
  return peeked;
}

}  // namespace opscope
