#include "io/pickle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "io/json_scan.h"

namespace opscope {
namespace {

// As Python's pickletools names them.
enum PickleOpcode : uint8_t {
  kOpMark = '(',
  kOpEmptyTuple = ')',
  kOpStop = '.',
  kOpBinBytes = 'B',
  kOpShortBinBytes = 'C',
  kOpBinFloat = 'G',
  kOpBinInt = 'J',
  kOpBinInt1 = 'K',
  kOpBinInt2 = 'M',
  kOpNone = 'N',
  kOpPersId = 'P',
  kOpBinPersId = 'Q',
  kOpReduce = 'R',
  kOpBinUnicode = 'X',
  kOpEmptyList = ']',
  kOpAppend = 'a',
  kOpBuild = 'b',
  kOpGlobal = 'c',
  kOpAppends = 'e',
  kOpBinGet = 'h',
  kOpInst = 'i',
  kOpLongBinGet = 'j',
  kOpObj = 'o',
  kOpBinPut = 'q',
  kOpLongBinPut = 'r',
  kOpSetItem = 's',
  kOpTuple = 't',
  kOpSetItems = 'u',
  kOpEmptyDict = '}',
  kOpProto = 0x80,
  kOpNewObj = 0x81,
  kOpExt1 = 0x82,
  kOpExt2 = 0x83,
  kOpExt4 = 0x84,
  kOpTuple1 = 0x85,
  kOpTuple2 = 0x86,
  kOpTuple3 = 0x87,
  kOpNewTrue = 0x88,
  kOpNewFalse = 0x89,
  kOpLong1 = 0x8a,
  kOpShortBinUnicode = 0x8c,
  kOpBinUnicode8 = 0x8d,
  kOpEmptySet = 0x8f,
  kOpAddItems = 0x90,
  kOpFrozenSet = 0x91,
  kOpNewObjEx = 0x92,
  kOpStackGlobal = 0x93,
  kOpMemoize = 0x94,
  kOpFrame = 0x95,
};

struct PickleDamage {
  std::string_view cause;
};

class Unpickler {
 public:
  using Type = PlainData::Type;

  Unpickler(ByteSource& source, const InputFile& file) : source_(source), file_(file.name()), data_(file_) {
    data_.reserve_for(file.size());
  }

  Pickle read() && {
    std::string damage;
    try {
      while (step()) take_references();
      if (top_ != 1 || !marks_.empty()) throw PickleDamage{"its containers are not closed"};
    } catch (const PickleDamage& found) {
      damage = fmt::format("{} at byte {}", found.cause, position());
      close_open_containers();
    }
    data_.allow_for(position());
    return {std::move(data_), top_ > 0 ? stack_.front() : Datum::kNull, std::move(damage), position()};
  }

 private:
  static constexpr size_t kBufferBytes = 128 << 10, kLongestText = 64 << 20;

  int64_t position() const { return discarded_ + static_cast<int64_t>(at_); }

  // Whether that many bytes are left.
  bool refill(size_t count) {
    std::memmove(buffer_.data(), buffer_.data() + at_, end_ - at_);
    discarded_ += static_cast<int64_t>(at_);
    end_ -= std::exchange(at_, 0);
    if (count > buffer_.size()) buffer_.resize(count);
    end_ += source_.fill(buffer_.data() + end_, buffer_.size() - end_);
    return end_ >= count;
  }

  std::string_view take(size_t count) {
    if (end_ - at_ < count && !refill(count)) throw PickleDamage{"it stops early"};
    at_ += count;
    return {buffer_.data() + at_ - count, count};
  }

  template <typename Number>
  Number number() {
    Number value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  void push(Datum datum) {
    if (top_ == stack_.size()) stack_.resize(2 * top_);
    stack_[top_++] = datum;
  }

  // Nine in ten opcodes of a snapshot fetch a frame or a key from the memo, so they have a loop of their own.
  void take_references() {
    constexpr size_t kLongest = 1 + sizeof(uint32_t);
    const char* const bytes = buffer_.data();
    const Datum* const memo = memo_.data();
    Datum* const stack = stack_.data();
    const size_t end = end_, known = memo_.size(), room = stack_.size();
    size_t at = at_, top = top_;
    while (at + kLongest <= end && top < room) {
      const bool is_long = bytes[at] == kOpLongBinGet;
      uint32_t index = 0;
      std::memcpy(&index, bytes + at + 1, sizeof index);
      index &= is_long ? UINT32_MAX : UINT8_MAX;
      if ((bytes[at] | (kOpBinGet ^ kOpLongBinGet)) != kOpLongBinGet || index >= known) break;
      stack[top++] = memo[index];
      at += is_long ? kLongest : 2;
    }
    at_ = at;
    top_ = top;
  }

  // Where the topmost `count` values start. They lie above the last mark.
  size_t last(size_t count) const {
    if (top_ < count + (marks_.empty() ? 0 : marks_.back())) throw PickleDamage{"a value is missing"};
    return top_ - count;
  }

  size_t pop_mark() {
    if (marks_.empty()) throw PickleDamage{"a mark is missing"};
    const size_t first = marks_.back();
    marks_.pop_back();
    return first;
  }

  std::span<const Datum> pop_from(size_t first) { return {stack_.data() + first, std::exchange(top_, first) - first}; }

  // Moves the values from `first` on into the container below them.
  void fill(Type type, size_t first) {
    const std::span<const Datum> items = pop_from(first);
    const Datum container = stack_[last(1)];
    if (PlainData::type_of(container) != type || (type == Type::kDict && items.size() % 2 != 0))
      throw PickleDamage{"values do not fit their container"};
    data_.append(container, items);
  }

  void make_tuple(size_t first) {
    const Datum tuple = data_.add_container(Type::kList);
    data_.append(tuple, pop_from(first));
    push(tuple);
  }

  void push_text(uint64_t size) {
    if (size > kLongestText) throw PickleDamage{"a string is over 64 MiB long"};
    push(data_.add_text(take(size)));
  }

  void push_long() {
    const std::string_view digits = take(number<uint8_t>());
    int64_t value = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, digits.data(), std::min(digits.size(), sizeof value));
    push(digits.size() <= sizeof value ? data_.add_integer(value) : Datum::kNull);
  }

  void remember(size_t index) {
    if (static_cast<int64_t>(index) > position()) throw PickleDamage{"its memo has a gap"};
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = stack_[last(1)];
  }

  void recall(size_t index) {
    if (index >= memo_.size()) throw PickleDamage{"it refers to a value that it does not hold"};
    push(memo_[index]);
  }

  std::string line() {
    constexpr size_t kLongestName = 200;
    std::string text;
    while (text.size() < kLongestName && !text.ends_with('\n')) text += take(1);
    return text.substr(0, text.size() - 1);
  }

  // Damage can look like such an opcode too, but is then followed by no name.
  [[noreturn]] void refuse(std::string_view module, std::string_view name) const {
    const std::string whole = fmt::format("{}.{}", module, name);
    const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
    if (module.empty() || !std::ranges::all_of(whole, is_of_name)) throw PickleDamage{"it names no valid class"};
    throw FileError(file_, fmt::format("it is a pickle that names {}, and so could run code; opscope reads only "
                                       "pickles of plain data",
                                       whole.substr(0, 200)));
  }

  // False at the end.
  bool step() {
    // clang-format off
    switch (const auto opcode = number<uint8_t>()) {
      case kOpStop: return false;
      case kOpProto: take(1); break;
      case kOpFrame: take(sizeof(uint64_t)); break;
      case kOpMark:
        if (marks_.size() >= kDeepestJson) throw FileError(file_, fmt::format("it is nested over {} deep", kDeepestJson));
        marks_.push_back(top_);
        break;
      case kOpNone: push(Datum::kNull); break;
      case kOpNewTrue: case kOpNewFalse: push(data_.add_integer(opcode == kOpNewTrue ? 1 : 0)); break;
      case kOpBinInt1: push(data_.add_integer(number<uint8_t>())); break;
      case kOpBinInt2: push(data_.add_integer(number<uint16_t>())); break;
      case kOpBinInt: push(data_.add_integer(number<int32_t>())); break;
      case kOpLong1: push_long(); break;
      case kOpBinFloat: take(sizeof(double)); push(Datum::kNull); break;
      case kOpShortBinUnicode: case kOpShortBinBytes: push_text(number<uint8_t>()); break;
      case kOpBinUnicode: case kOpBinBytes: push_text(number<uint32_t>()); break;
      case kOpBinUnicode8: push_text(number<uint64_t>()); break;
      case kOpEmptyList: case kOpEmptyTuple: case kOpEmptySet: push(data_.add_container(Type::kList)); break;
      case kOpEmptyDict: push(data_.add_container(Type::kDict)); break;
      case kOpTuple1: case kOpTuple2: case kOpTuple3: make_tuple(last(opcode - kOpTuple1 + 1)); break;
      case kOpTuple: case kOpFrozenSet: make_tuple(pop_mark()); break;
      case kOpAppend: fill(Type::kList, last(1)); break;
      case kOpAppends: case kOpAddItems: fill(Type::kList, pop_mark()); break;
      case kOpSetItem: fill(Type::kDict, last(2)); break;
      case kOpSetItems: fill(Type::kDict, pop_mark()); break;
      case kOpMemoize: memo_.push_back(stack_[last(1)]); break;
      case kOpBinPut: remember(number<uint8_t>()); break;
      case kOpLongBinPut: remember(number<uint32_t>()); break;
      case kOpBinGet: recall(number<uint8_t>()); break;
      case kOpLongBinGet: recall(number<uint32_t>()); break;
      case kOpGlobal: case kOpInst: { const std::string module = line(); refuse(module, line()); }
      case kOpStackGlobal: { const size_t first = last(2); refuse(data_.text(stack_[first]), data_.text(stack_[first + 1])); }
      case kOpReduce: case kOpBuild: case kOpObj: case kOpNewObj: case kOpNewObjEx:
      case kOpExt1: case kOpExt2: case kOpExt4: case kOpPersId: case kOpBinPersId:
        throw PickleDamage{"it asks for an object, which is not plain data,"};
      default: throw PickleDamage{"it has an unknown opcode"};
    }
    // clang-format on
    return true;
  }

  // Each open container takes the values that wait for it, innermost first.
  void close_open_containers() {
    const auto close = [&](size_t first) {
      const std::span<const Datum> items = pop_from(first);
      const Type type = PlainData::type_of(stack_[first - 1]);
      if (type >= Type::kList)
        data_.append(stack_[first - 1], items.first(items.size() - (type == Type::kDict ? items.size() % 2 : 0)));
    };
    // Python sets no mark for a container's only item.
    const auto close_single = [&](size_t floor) {
      const auto is_empty = [&](size_t index, Type type) {
        return PlainData::type_of(stack_[index]) == type &&
               (type == Type::kList ? data_.elements(stack_[index]) : data_.members(stack_[index])).empty();
      };
      if (top_ >= floor + 2 && is_empty(top_ - 2, Type::kList) && PlainData::type_of(stack_[top_ - 1]) >= Type::kList &&
          floor > 0 && PlainData::type_of(stack_[floor - 1]) == Type::kDict)
        close(top_ - 1);
    };
    while (!marks_.empty()) {
      const size_t first = pop_mark();
      close_single(first);
      if (first > 0) close(first);
    }
    if (top_ > 1) close(1);
  }

  ByteSource& source_;
  const std::string& file_;
  PlainData data_;
  std::string buffer_ = std::string(kBufferBytes, '\0');
  size_t at_ = 0;
  size_t end_ = 0;
  int64_t discarded_ = 0;
  std::vector<Datum> stack_ = std::vector<Datum>(1024);  // Up to `top_`.
  size_t top_ = 0;
  std::vector<size_t> marks_;
  std::vector<Datum> memo_;
};

}  // namespace

bool starts_like_pickle(std::string_view bytes) {
  return bytes.size() > 2 && static_cast<uint8_t>(bytes[0]) == kOpProto && bytes[1] >= 2 && bytes[1] <= 5;
}

Pickle read_pickle(ByteSource& source, const InputFile& file) { return Unpickler(source, file).read(); }

}  // namespace opscope
