// Confidence intervals of about 95% that go by ranks alone, and so suit medians and don't mind a
// few wild values. With too few values for that level they span the whole range.
#pragma once

#include <span>
#include <vector>

namespace fpprobe::analyzer {

struct Bounds {
  double low = 0;
  double high = 0;

  double HalfWidth() const { return (high - low) / 2; }
};

// The sign test's. There must be a value.
Bounds MedianInterval(std::vector<double> values);

// Of b less a: the Mann-Whitney test's. Each must have a value.
Bounds ShiftInterval(std::span<const double> a, std::span<const double> b);

}  // namespace fpprobe::analyzer
