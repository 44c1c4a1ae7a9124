// The JSON forms of figures and names, for every format that is written as JSON or from it.
#pragma once

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "analyzer/report/result.h"

namespace fpprobe::analyzer {

using Json = nlohmann::ordered_json;

// Whole numbers are written without a fraction.
inline Json Number(double value) {
  constexpr double kLargestExact = 9e15;
  if (value == std::round(value) && std::abs(value) < kLargestExact) return std::llround(value);
  return std::isfinite(value) ? Json(value) : Json();
}

inline Json Nanoseconds(double ns, bool known = true) {
  return known ? Number(std::round(ns)) : Json();
}

inline Json Nanoseconds(const std::optional<double>& ns) {
  return Nanoseconds(ns.value_or(0), ns.has_value());
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Items, typename Convert>
Json ArrayOf(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline Json Merged(Json first, const Json& second) {
  first.update(second);
  return first;
}

// Null without a comparison.
inline Json VerdictJson(bool comparing, Verdict verdict) {
  constexpr std::array kNames = {"slower", "faster", "same", "inconclusive"};
  return comparing ? Json(kNames[static_cast<size_t>(verdict)]) : Json();
}

// A byte that is not UTF-8 becomes U+FFFD. An `indent` below 0 gives one line.
inline std::string Serialised(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace fpprobe::analyzer
