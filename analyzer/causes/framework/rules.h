// The changes in the use of a framework that replace many kernels at once. No kernel shows such a
// change by itself, but the kernels that one line or module launches on each side do.
#pragma once

#include <optional>
#include <span>

#include "analyzer/causes/claim.h"
#include "analyzer/causes/framework/meeting.h"
#include "analyzer/cost/tuning.h"

namespace fpprobe::analyzer {

struct FrameworkCause {
  CauseId id = {};
  Diagnosis diagnosis;
  CalledKernels::Test points_to = CalledKernels::Any;  // The kernels whose lines are to be named.
  Confidence confidence = Confidence::kHigh;
};

struct FrameworkRule {
  // Whether the change shows in that line or module.
  bool (*shows)(const Meeting&, const Tuning&);
  // Of all those in which it shows. Absent if together they don't bear it out.
  std::optional<FrameworkCause> (*diagnose)(const Meeting&, const Tuning&);
};

// A line or module goes to the first that it shows, so one comes before those that it can bring on.
std::span<const FrameworkRule> FrameworkRules();

}  // namespace fpprobe::analyzer
