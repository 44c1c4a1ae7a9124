// The experiments on one build, as every report for people tells them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/report/experiment_table.h"
#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// The kernels of a one-sided analysis that are worth a replay, longest first.
std::vector<size_t> KernelsToTry(const Analysis& analysis);

// The kernel's part of a step's time. Absent unless one process repeats a step.
std::optional<double> ShareOfStep(const Analysis& analysis, const KernelProfile& profile,
                                  size_t side);

struct ExperimentDigest {
  std::string headline;
  std::vector<ExperimentTable> tables;    // The kernel with most to gain first.
  std::vector<std::string> not_replayed;  // Kernels with one reason share a line.
  std::vector<std::string> key;           // How to read the tables.

  bool empty() const { return tables.empty() && not_replayed.empty(); }
};

// Empty for a comparison. Without a replay run too, unless experiments were `expected`.
ExperimentDigest DigestExperiments(const Analysis& analysis, bool expected = false);

// Each recipe once, for the first `rows` of the first `tables`.
std::vector<std::string> RecipesOf(const ExperimentDigest& digest, size_t tables, size_t rows);

// For formats that have one list under the first `tables`.
std::vector<std::string> NotesOf(const ExperimentDigest& digest, size_t tables);

}  // namespace fpprobe::analyzer
