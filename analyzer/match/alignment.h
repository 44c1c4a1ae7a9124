// Pairs the items of two sequences in order: Needleman and Wunsch's alignment, with free gaps.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace fpprobe::analyzer {

struct IndexAlignment {
  double score = 0;
  std::vector<std::array<size_t, 2>> pairs;  // In order.
};

// The pairs with the largest sum of `score(i, j)`. None has a score of 0 or less.
template <typename Score>
IndexAlignment AlignIndices(size_t a_size, size_t b_size, Score score) {
  std::vector best(a_size + 1, std::vector<double>(b_size + 1));
  for (size_t i = a_size; i-- > 0;) {
    for (size_t j = b_size; j-- > 0;) {
      best[i][j] = std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + score(i, j)});
    }
  }
  IndexAlignment alignment{best[0][0]};
  for (size_t i = 0, j = 0; i < a_size && j < b_size;) {
    if (best[i][j] == best[i + 1][j]) {
      ++i;
    } else if (best[i][j] == best[i][j + 1]) {
      ++j;
    } else {
      alignment.pairs.push_back({i++, j++});
    }
  }
  return alignment;
}

}  // namespace fpprobe::analyzer
