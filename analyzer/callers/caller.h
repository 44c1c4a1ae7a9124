// A place in the host's code to which a report points.
#pragma once

#include <cstdint>
#include <string_view>

#include "analyzer/callers/call_path.h"

namespace fpprobe::analyzer {

// It points into a PathFinder.
struct Caller {
  enum class Role : uint8_t {
    kLine,    // It launched the work.
    kModule,  // The innermost function that holds nearly all of the work, and that both sides run.
    kUser,    // The user's own line, where the first kLine is in an installed package.
  };

  Role role = Role::kLine;
  CallStep step;                   // Its function is empty if it is unknown.
  const CallPath* path = nullptr;  // That has the step, and the operator. Never null.
  double share = 0;                // Of the work in question. 0 unless it is a kLine.
  // Most of the work has no known caller, and this is the caller of the rest.
  bool is_partial = false;
};

}  // namespace fpprobe::analyzer
