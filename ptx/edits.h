// Edits of a kernel's PTX, each of which stands for a rebuild with one flag or one source edit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/edit_kinds.h"
#include "ptx/kernel.h"

namespace fpprobe::ptx {

// kCarveout changes no PTX.
struct Edit {
  KindOfEdit kind = KindOfEdit::kDivision;
  // Absent for the whole kernel.
  std::optional<SourceLine> line;
  // For kRegisterCap, the most registers per thread. Absent to lift the cap.
  std::optional<uint32_t> amount;

  bool operator==(const Edit&) const = default;
};

// The instructions of one source line that an edit changes.
struct EditSites {
  // Absent for those whose line is unknown.
  std::optional<SourceLine> line;
  uint32_t instructions = 0;
  // How many loops are round the innermost of them, those round its callers included.
  uint32_t loop_depth = 0;
};

// In the order of their lines, and empty if the edit would change nothing. kRegisterCap has one
// site, without a line, if a cap can be set: see HasRegisterCap for lifting one.
std::vector<EditSites> SitesOf(const Kernel& kernel, KindOfEdit kind);

// Whether a cap or launch bounds limit its registers, so that lifting them changes the PTX.
bool HasRegisterCap(const Kernel& kernel);

// The order of `edits` doesn't matter.
Kernel Edited(const Kernel& kernel, std::span<const Edit> edits);

}  // namespace fpprobe::ptx
