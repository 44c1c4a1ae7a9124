// The result of an analysis, from which every report format is written.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/attribute/explanation.h"
#include "analyzer/callers/caller_tree.h"
#include "analyzer/compare/kernel_entry.h"
#include "analyzer/compare/parts.h"
#include "analyzer/load/side.h"
#include "analyzer/verdict/doubt.h"

namespace fpprobe::analyzer {

enum class Verdict : uint8_t { kSlower, kFaster, kSame, kInconclusive };

// One side as a whole.
struct SideProfile {
  const char* side = "";
  std::string path;
  size_t runs = 0;          // Timed repeats of the process that has fewest.
  double estimated_ns = 0;  // GPU work that stands in for probed launches.
  double untraced_ns = 0;   // The same for those between the stretches that were traced.
  double untraced_launches = 0;
  double launches = 0;
  // Of the process whose time changed most, or else of the longest. Null if none was timed.
  std::shared_ptr<const Activity> activity;
  std::optional<Exit> exit;
};

// Kernels are referred to by index. Source lines point into them.
struct Analysis {
  bool comparing = false;   // Otherwise there is only side a, and no verdict.
  bool drill_down = false;  // The reader picked the kernels, and wants them line by line.
  bool timed = false;       // Otherwise `parts` is unknown.
  Sides<SideProfile> sides;
  Parts parts;

  Verdict verdict = Verdict::kInconclusive;
  std::string why_inconclusive;
  std::vector<Doubt> doubts;
  size_t runs_needed = 0;            // A side, where more would settle an inconclusive verdict.
  bool other_hardware = false;       // The sides ran on different models of GPU.
  std::optional<double> resolution;  // See ResolutionOf.
  // Whole nanoseconds, as are the causes', so that they add up exactly.
  double delta_ns = 0;
  double unexplained_ns = 0;
  double spread_ns = 0;  // Half the width of the change's 95% interval; 0 without repeats.
  Explanation explanation;

  std::vector<Finding> findings;     // See CollectFindings.
  std::vector<KernelEntry> kernels;  // Longest first.
  // With the times that reports give the kernels. Empty unless every side has callers.
  CallerTree callers;
  Framework framework = Framework::kNone;  // The main one of those.
  std::vector<std::string> warnings;
  std::vector<std::string> hints;       // How to get better evidence.
  std::shared_ptr<SiteResolver> sites;  // Callers and source lines of host code point into it.

  size_t SideCount() const { return comparing ? 2 : 1; }
  bool HasKernelsOn(size_t side) const;
};

Analysis AnalyzeOne(const Side& side);
// By how many times the noise counts, where one result among many might stand out by chance.
struct Strictness {
  double floor = 1;
  double margin = 1;
};

// With `kernels_only`, nothing but GPU work is judged.
Analysis AnalyzeTwo(const Side& a, const Side& b, bool kernels_only, Strictness strictness = {},
                    const Rules& rules = {});

}  // namespace fpprobe::analyzer
