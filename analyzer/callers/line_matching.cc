#include "analyzer/callers/line_matching.h"

#include <algorithm>
#include <vector>

#include "analyzer/match/alignment.h"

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
  Sides<size_t> gap = {};
  const auto close_gap = [&](size_t i, size_t j) {
    if (i == gap[0] + 1 && j == gap[1] + 1) in_a[b[gap[1]]->first] = a[gap[0]]->first;
    gap = {i + 1, j + 1};
  };
  const auto likeness = [&](size_t i, size_t j) { return LikenessOfLines(*a[i], *b[j]); };
  for (const auto& [i, j] : AlignIndices(a.size(), b.size(), likeness).pairs) {
    close_gap(i, j);
    in_a[b[j]->first] = a[i]->first;
  }
  close_gap(a.size(), b.size());
  return in_a;
}

}  // namespace fpprobe::analyzer
