// Why time changed: the causes with their shares, what they leave, and what isn't to blame. Kernels
// are indices into Analysis::kernels, and facts are in the order a, b.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/attribute/cause_test.h"
#include "analyzer/attribute/effects.h"
#include "analyzer/causes/loss.h"

namespace fpprobe::analyzer {

// What an analysis goes by. Only tests and benchmarks use any but the default.
struct Rules {
  Tuning tuning;
  std::vector<CauseId> causes = AllCauses();  // In the order in which their detectors are asked.
  std::span<const EffectRule> effects = EffectRules();
};

struct Attribution {
  CauseId id = {};
  double delta_ns = 0;  // b minus a, as are all times here.
  Confidence confidence = Confidence::kLow;
  Diagnosis diagnosis;
  std::optional<size_t> kernel;
  std::optional<CauseTest> test;
  bool is_tested = false;  // The test measured most of its share.
  bool leads = false;      // Some of it is in the steps, and they changed much.
};

// A kernel on one side whose replays would test a cause.
struct Proposal {
  size_t kernel = 0;
  size_t side = 0;
  KernelEdits edits;
  bool is_tested = false;  // Replays have already borne on some claim.
};

// A notable part of the change that no cause accounts for.
struct Remainder {
  double ns = 0;
  Where where = Where::kGaps;
  Part part = Part::kGpuWork;
  std::optional<size_t> kernel;
  std::optional<Basis> basis;  // On which its code was compared, if it could be read.
  bool is_timed = false;       // Both builds' waits were measured.
  std::vector<Caller> callers;
};

struct KernelDifference {
  size_t kernel = 0;
  Fact fact;
};

// What the resolver made of one claim.
struct Ruling {
  CauseId id = {};
  std::optional<size_t> kernel;
  double own_price_ns = 0;
  double price_ns = 0;  // With its effects'.
  double given_ns = 0;
  std::optional<CauseId> root;
};

struct Explanation {
  std::vector<Attribution> causes;  // Those that lead first, and then the largest.
  std::vector<Remainder> remainders;
  std::vector<KernelDifference> differences;
  std::vector<Ruling> rulings;
  std::vector<Proposal> proposals;
  // In the largest loss, which may lie in a kernel.
  std::vector<Acquittal> acquittals;
  std::optional<size_t> acquitted_in;
  double largest_loss_ns = 0;
};

struct Finding {
  CauseId id = {};
  const char* side = "";  // "a", "b" or "both".
  Diagnosis diagnosis;
  std::optional<size_t> kernel;
  double weight_ns = 0;  // For ranking only.
  double share = 0;      // See Observation.
  std::optional<double> estimated_gain_ns;
  std::optional<CauseTest> test;  // That measured the gain.
};

}  // namespace fpprobe::analyzer
