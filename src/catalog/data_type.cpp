#include "catalog/data_type.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"

namespace opscope {

std::optional<DataType> data_type_named(std::string_view spelling) {
  struct Spelt {
    DataType type;
    std::string_view others;
  };
  static constexpr std::array<Spelt, 13> kTypes = {{
      {{"float32", 4}, "float,fp32,f32"},
      {{"float16", 2}, "half,fp16,f16"},
      {{"bfloat16", 2}, "bf16"},
      {{"float8", 1}, "fp8,hifloat8"},
      {{"float4", 1, 2}, "float4_e2m1fn_x2"},
      {{"float64", 8}, "double,fp64,f64"},
      {{"int64", 8}, "long,long int,uint64,s64,u64"},
      {{"int32", 4}, "int,uint32,s32,u32"},
      {{"int16", 2}, "short,short int,uint16,s16,u16"},
      {{"int8", 1}, "char,byte,signed char,unsigned char,uint8,s8,u8"},
      {{"bool", 1}, "boolean,pred"},
      {{"complex64", 8}, "complexfloat,complex<float>"},
      {{"complex128", 16}, "complexdouble,complex<double>"},
  }};
  const std::string lowered = lower(trim(spelling));
  std::string_view word = lowered;
  for (const std::string_view prefix : {"c10::", "dt_"}) {
    if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
  }
  if (word.starts_with("float8") || word.starts_with("fp8") || word.starts_with("f8e")) word = "float8";
  for (const Spelt& known : kTypes) {
    if (word == known.type.name || std::ranges::count(split(known.others, ','), word) > 0) return known.type;
  }
  return std::nullopt;
}

std::optional<DataType> torch_data_type(int64_t number) {
  static constexpr std::pair<int64_t, std::string_view> kNumbers[] = {{3, "int32"},   {5, "float16"},   {6, "float32"},
                                                                      {7, "float64"}, {15, "bfloat16"}, {23, "float8"},
                                                                      {24, "float8"}, {25, "float8"},   {26, "float8"}};
  const auto* const found = std::ranges::find(kNumbers, number, &std::pair<int64_t, std::string_view>::first);
  return found == std::end(kNumbers) ? std::nullopt : data_type_named(found->second);
}

}  // namespace opscope
