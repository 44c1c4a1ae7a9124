// What a report for people says of the causes, findings and counters, which may be hundreds.
#pragma once

#include <string>
#include <vector>

#include "analyzer/report/wording/account.h"
#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// One cause in all the kernels and processes that have it.
struct ToldCause {
  const Attribution* largest = nullptr;  // Its evidence stands for the rest.
  Account account;
  std::string title;  // With the kernel, and any doubt.
  double delta_ns = 0;
};

struct ToldFinding {
  const Finding* weightiest = nullptr;
  Account account;
  std::string title;
};

// What follows its title: " (tested)", " (likely)", or nothing if it is sure.
const char* DoubtAbout(const Attribution& cause);

// In the order of Explanation::causes, by their sums.
std::vector<ToldCause> FoldCauses(const Analysis& analysis);

// The warnings that cast doubt on the verdict, and then the others.
std::vector<std::string> DoubtsFirst(std::vector<std::string> warnings,
                                     const std::vector<Doubt>& doubts);

// "Only in b"
std::string FindingLead(const Analysis& analysis, const Finding& finding);

// The first of its source lines, or nothing.
std::string FirstLineOf(const Account& account);

inline constexpr size_t kMostToldFindings = 5;

// The first few. Each id is told once, and not at all where it is told as a cause.
std::vector<ToldFinding> NotableFindings(const Analysis& analysis, size_t most = kMostToldFindings);

// One of the host's counters. What is unknown is empty.
struct ToldCounter {
  const char* title = "";
  std::vector<std::string> values;  // For each side.
  std::string growth;
};

// Those that are above 0 on some side. None, unless the host's time is all that there is.
std::vector<ToldCounter> ToldCounters(const Analysis& analysis);

}  // namespace fpprobe::analyzer
