// What the experiments on one launch found, and the two ways in which they can stop short.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "inject/cuda/launch_call.h"
#include "inject/trace/message.h"
#include "ptx/edits.h"

namespace fpprobe::inject {

// The fields of the trace's message. The GPU fills it in, so the layout is fixed.
struct OutputChange {
  uint64_t values = 0;
  uint64_t changed = 0;
  uint64_t changed_integers = 0;
  uint64_t new_nonfinite = 0;
  uint64_t new_zeros = 0;
  double max_relative_error = 0;
  double max_absolute_error = 0;
  double max_magnitude = 0;
};

using Edits = std::vector<ptx::Edit>;

struct VariantOutcome {
  Edits edits;
  std::vector<uint64_t> durations_ns;
  std::optional<uint32_t> registers;
  std::optional<uint32_t> local_bytes;
  std::optional<OutputChange> outputs;
  std::optional<field::VariantFailure> failure;
  std::string failure_detail;
  bool fatal = false;
};

struct ReplayOutcome {
  uint32_t function_id = 0;
  uint64_t launch_number = 0;
  LaunchShape shape;
  VariantOutcome original;
  VariantOutcome control;
  std::vector<VariantOutcome> variants;
  uint32_t untried_variants = 0;
  std::optional<uint64_t> held_ns;
  std::optional<uint64_t> replaying_ns;
};

Message<field::Replay> EncodeReplay(const ReplayOutcome& outcome);

// The launch gets no replay. The text completes "not replayed: ".
class ReplayRefusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A kernel of fpprobe's has faulted or won't end. No call can mend that.
class RuinedContext : public std::runtime_error {
 public:
  RuinedContext(field::VariantFailure failure, const std::string& detail)
      : std::runtime_error(detail), failure_(failure) {}

  field::VariantFailure failure() const { return failure_; }

 private:
  field::VariantFailure failure_;
};

}  // namespace fpprobe::inject
