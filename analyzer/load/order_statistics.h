// Finds the values at given ranks among millions, exactly, without sorting or copying them all.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace fpprobe::analyzer {

// The median distance between two draws of a normal variable, in standard deviations.
inline constexpr double kMedianDistanceSigmas = 0.954;

// Absent if there are no values.
std::optional<double> Median(std::vector<double> values);

// Taken together. No value is negative.
using ValueLists = std::span<const std::span<const float>>;

// `ranks` count from 0 for the least value, are in order, and are all under the number of values.
std::vector<float> ValuesAtRanks(ValueLists lists, std::span<const size_t> ranks);

}  // namespace fpprobe::analyzer
