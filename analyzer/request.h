// What the user asks of the analyzer, and its answer. fpprobe-analyze and `fpprobe compare` share
// it.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "analyzer/report/formats.h"

namespace fpprobe::analyzer {

inline constexpr int kExitReportWritten = 0;
inline constexpr int kExitGateTripped = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitGateUnjudged = 3;

// As typed.
struct Request {
  std::vector<std::string> sides;
  std::string format;  // Empty unless one was named.
  std::string output;
  bool verbose = false;
  std::vector<std::string> kernels;
  std::vector<std::string> excluded_kernels;
  std::string range;
  std::vector<std::string> tests;
  std::vector<std::string> excluded_tests;
  bool per_process = false;
  std::optional<std::string> fail_if_slower;
  std::vector<std::string> fail_on;
  bool experiments_only = false;  // See Result.
  size_t looks = 1;               // See SuiteOptions.
};

// Reads no trace, so that a slip is found before anything is recorded.
absl::Status CheckRequest(const Request& request);

absl::StatusOr<Result> Answer(const Request& request);

// Writes the report, tells `err` what the gates found, and returns the exit status.
absl::StatusOr<int> Deliver(const Result& result, const Request& request, std::ostream& out,
                            std::ostream& err);

}  // namespace fpprobe::analyzer
