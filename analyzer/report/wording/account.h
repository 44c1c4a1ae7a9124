// Causes, findings and what is left unexplained, as a reader is told them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/gate/gate.h"
#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

struct Account {
  std::string title;
  std::vector<std::string> evidence;
  std::vector<SourceLine> source;
  // Present if Python called a library for it, whose kernels' names say little: " in Net.forward".
  std::optional<std::string> in_module;
  std::string advice;  // Empty for a gain, which needs no fix.
};

Account AccountOf(const Analysis& analysis, const Attribution& cause);
Account AccountOf(const Analysis& analysis, const Finding& finding);

// Where the unexplained time lies, what wasn't measured there, and what differs.
std::vector<std::string> UnexplainedNotes(const Analysis& analysis);

// "spills (none)"
std::vector<std::string> NotTheCause(const Analysis& analysis);

std::string ReasonOf(const Objection& objection);

}  // namespace fpprobe::analyzer
