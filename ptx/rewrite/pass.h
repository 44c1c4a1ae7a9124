// What the edits of instructions share.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// How the kernel was built, as far as its instructions tell.
struct BuildStyle {
  bool flushes = false;               // -ftz=true
  bool unfused = false;               // -fmad=false
  bool approximate_division = false;  // -prec-div=false
  bool approximate_root = false;      // -prec-sqrt=false
  bool fast_math = false;             // --use_fast_math
};
BuildStyle StyleOf(const Module& module);

// Which part of a kernel is edited.
struct Extent {
  // Absent for all of it, as by a compiler's flag.
  std::optional<SourceLine> line;

  bool Covers(const Statement& statement) const {
    return !line || (statement.line && *statement.line == *line);
  }
};

struct Pass {
  // The indices of the instructions that the edit is about.
  std::vector<size_t> (*find)(const Function& function, const BuildStyle& style);
  // `sites` are those of them that `extent` covers, and there is at least one.
  void (*apply)(Function& function, const std::vector<size_t>& sites, const Extent& extent,
                const BuildStyle& style);
};

// The indices of the instructions for which `test` holds.
template <typename Test>
std::vector<size_t> InstructionsWhere(const Function& function, Test test) {
  std::vector<size_t> found;
  for (size_t i = 0; i < function.body.size(); ++i) {
    if (function.body[i].kind == Statement::kInstruction && test(function.body[i])) {
      found.push_back(i);
    }
  }
  return found;
}

}  // namespace fpprobe::ptx
