// How many of an instruction's counted operations may have been in lanes that threw the result
// away. Twins leave out those that they can, and for the rest only the counts of guards are left.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analyzer/model/run.h"
#include "sass/analysis/kept_results.h"

namespace fpprobe::analyzer {

struct Program;

struct Discarded {
  bool all = false;
  double at_most = 0;
  // How many more a sample may have missed.
  double unsampled = 0;
};

class Discards {
 public:
  // Both must outlive the object.
  Discards(const Program& program, const Counts& counts);

  // For an instruction that has value events.
  Discarded Of(size_t index) const;

 private:
  std::optional<double> WarpShareOf(const sass::KeepCondition& condition) const;
  double ShareOf(const sass::KeepCondition& condition) const;

  const Program& program_;
  const Counts& counts_;
  std::vector<sass::KeepConditions> conditions_;
  std::vector<bool> reads_unwritten_;
};

}  // namespace fpprobe::analyzer
