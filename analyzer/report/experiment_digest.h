// The experiments on one build, as every report for people tells them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// The kernels of a one-sided analysis that are worth a replay, longest first.
std::vector<size_t> KernelsToTry(const Analysis& analysis);

// The kernel's part of a step's time. Absent unless one process repeats a step.
std::optional<double> ShareOfStep(const Analysis& analysis, const KernelProfile& profile,
                                  size_t side);

struct ExperimentTable {
  std::string kernel;
  std::string setting;                         // "1.34 ms a launch; launches 2 and 11 replayed"
  std::vector<std::vector<std::string>> rows;  // A heading and the edits that gain, or nothing.
  std::vector<std::string> alarms;             // New NaNs and zeros.
  std::vector<std::string> failures;
  std::vector<std::string> doubts;
  std::vector<std::string> no_gain;               // The other edits.
  std::vector<std::vector<std::string>> recipes;  // For each row under the heading.
};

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

// For formats that have one list under each table, and one under the first `tables` of them.
std::vector<std::string> NotesOf(const ExperimentTable& table);
std::vector<std::string> NotesOf(const ExperimentDigest& digest, size_t tables);

}  // namespace fpprobe::analyzer
