#pragma once

#include "analysis/common/view.h"

namespace opscope {

// Device work by name, over any number of profiles.
class KernelTotals {
 public:
  KernelTotals() = default;
  explicit KernelTotals(const Scope& scope);

  void merge(const KernelTotals& other);
  Table table() const;

 private:
  struct Sum {
    SpanKind kind = SpanKind::kCompute;
    int64_t calls = 0;
    Nanos time = 0;
    Nanos shortest = INT64_MAX;
    Nanos longest = 0;

    void add(const Sum& other);
  };
  std::map<std::string, Sum> by_name_;
};

Chart top_kernels_chart();

View kernels_view();

}  // namespace opscope
