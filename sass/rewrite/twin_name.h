// A twin's name shows, in any record of a launch, that the twin ran and whose twin it is.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fpprobe::sass {

inline constexpr std::string_view kTwinPrefix = "fpprobe_twin_";
inline constexpr std::string_view kSamplingMark = "s";

// The kernel's own name stays in it, for whoever meets the twin in a debugger.
inline std::string TwinName(std::string_view kernel, uint32_t tag, bool samples = false) {
  std::string name = std::string(kTwinPrefix).append(std::to_string(tag));
  return name.append(samples ? kSamplingMark : "").append("_").append(kernel);
}

// For a twin's name.
inline bool IsSamplingTwin(std::string_view name) {
  return name.substr(0, name.find('_', kTwinPrefix.size())).ends_with(kSamplingMark);
}

// Absent if `name` is not a twin's.
inline std::optional<uint32_t> TagOfTwin(std::string_view name) {
  if (!name.starts_with(kTwinPrefix)) return std::nullopt;
  uint32_t tag = 0;
  const auto result =
      std::from_chars(name.data() + kTwinPrefix.size(), name.data() + name.size(), tag);
  if (result.ec != std::errc()) return std::nullopt;
  return tag;
}

}  // namespace fpprobe::sass
