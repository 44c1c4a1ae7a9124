// Puts remedies into words that the owner of the code can act on.
#pragma once

#include <span>
#include <string>

#include "analyzer/callers/call_path.h"
#include "analyzer/causes/terms.h"
#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

// Who is to act on the advice.
struct Audience {
  const Kernel* kernel = nullptr;  // Null for a cause outside any kernel's code.
  Framework framework = Framework::kNone;
  bool in_operator = false;  // The kernel is the framework's, whatever its name.
};

std::string WordRemedies(std::span<const Remedy> remedies, const Audience& audience);

}  // namespace fpprobe::analyzer
