// What replays measured: launches that ran again from their saved state, with the kernel edited.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/run.h"
#include "base/edit_kinds.h"

namespace fpprobe::analyzer {

// See Edit in the schema.
struct KernelEdit {
  using Kind = KindOfEdit;

  Kind kind = Kind::kDivision;
  std::optional<uint32_t> amount;
  std::string file;
  uint32_t line = 0;  // 0 for the whole kernel.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  friend auto operator<=>(const KernelEdit&, const KernelEdit&) = default;
};

using KernelEdits = std::set<KernelEdit>;

// "division", for programs.
const char* IdOf(KernelEdit::Kind kind);
// "approximate division + flush to zero", or "no edit".
std::string Describe(const KernelEdits& edits);

// See OutputChange in the schema.
struct OutputDifference {
  double values = 0;
  double changed = 0;
  double changed_integers = 0;
  double new_nonfinite = 0;
  double new_zeros = 0;
  // These are absent unless a floating-point value was finite in both runs.
  std::optional<double> max_relative_error;
  std::optional<double> max_absolute_error;
  std::optional<double> max_error_of_peak;  // The absolute one, over the largest magnitude.
};

struct VariantFault {
  std::string reason;      // "the GPU reported an error (an illegal address)"
  bool fatal = false;      // The recorder then ended the process.
  bool is_silent = false;  // It has no times, and the trace gives no reason.
};

struct ReplayedVariant {
  KernelEdits edits;
  double median_ns = 0;  // Above 0, unless it has a fault.
  double error_ns = 0;   // The median's standard error.
  std::optional<uint32_t> registers;
  std::optional<uint32_t> local_bytes;
  std::optional<OutputDifference> outputs;
  std::optional<VariantFault> fault;
};

struct ReplayedLaunch {
  uint64_t number = 0;
  Shape shape;  // Its grid and block alone.
  ReplayedVariant original;
  ReplayedVariant control;
  std::vector<ReplayedVariant> variants;
  uint32_t untried_variants = 0;

  bool IsFatal() const;
};

struct KernelReplays {
  std::vector<ReplayedLaunch> launches;
  std::set<std::string> refusals;
  bool lacks_ptx = false;  // That refusal is not among the others.

  void Add(const KernelReplays& more);
};

}  // namespace fpprobe::analyzer
