#include "analyzer/callers/line_matching.h"

#include <algorithm>
#include <vector>

namespace fpprobe::analyzer {
namespace {

using LineOfDeeds = LineDeeds::value_type;

// 0 for lines that are no pair.
double LikenessOfLines(const LineOfDeeds& x, const LineOfDeeds& y) {
  constexpr double kAlike = 0.5;
  // Breaks ties.
  constexpr double kSameNumber = 0.01;
  const auto shared = static_cast<double>(
      std::ranges::count_if(x.second, [&](const Deed& deed) { return y.second.contains(deed); }));
  const double likeness =
      shared / (static_cast<double>(x.second.size() + y.second.size()) - shared);
  if (x.first == y.first && shared > 0) return likeness + kSameNumber;
  return likeness >= kAlike ? likeness : 0;
}

}  // namespace

std::map<uint32_t, uint32_t> MatchLines(const Sides<LineDeeds>& deeds) {
  constexpr size_t kMostComparisons = 1 << 16;
  std::map<uint32_t, uint32_t> in_a;
  if (deeds[0].size() * deeds[1].size() > kMostComparisons) {
    for (const auto& [line, done] : deeds[1]) {
      if (deeds[0].contains(line)) in_a[line] = line;
    }
    return in_a;
  }
  std::vector<const LineOfDeeds*> a;
  std::vector<const LineOfDeeds*> b;
  for (const LineOfDeeds& line : deeds[0]) a.push_back(&line);
  for (const LineOfDeeds& line : deeds[1]) b.push_back(&line);
  // The best sum for a's lines from i on and b's from j on.
  std::vector best(a.size() + 1, std::vector<double>(b.size() + 1));
  for (size_t i = a.size(); i-- > 0;) {
    for (size_t j = b.size(); j-- > 0;) {
      best[i][j] = std::max(
          {best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + LikenessOfLines(*a[i], *b[j])});
    }
  }
  Sides<size_t> gap = {};
  const auto close_gap = [&](size_t i, size_t j) {
    for (size_t k = 0; i - gap[0] == j - gap[1] && gap[0] + k < i; ++k) {
      in_a[b[gap[1] + k]->first] = a[gap[0] + k]->first;
    }
    gap = {i + 1, j + 1};
  };
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (best[i][j] == best[i + 1][j]) {
      ++i;
    } else if (best[i][j] == best[i][j + 1]) {
      ++j;
    } else {
      close_gap(i, j);
      in_a[b[j++]->first] = a[i++]->first;
    }
  }
  close_gap(a.size(), b.size());
  return in_a;
}

}  // namespace fpprobe::analyzer
