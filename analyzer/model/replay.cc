#include "analyzer/model/replay.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

namespace fpprobe::analyzer {
namespace {

struct EditNames {
  const char* id;
  const char* title;  // Without an amount.
};

const EditNames& NamesOf(KernelEdit::Kind kind) {
  static constexpr std::array<EditNames, 8> kNames = {{{"division", "fast division"},
                                                       {"root", "fast root"},
                                                       {"flush", "flush to zero"},
                                                       {"contraction", "fused multiply-adds"},
                                                       {"narrowing", "floats for doubles"},
                                                       {"asserts", "no asserts"},
                                                       {"register-cap", "no register cap"},
                                                       {"carve-out", "default carve-out"}}};
  return kNames[static_cast<size_t>(kind) - 1];
}

std::string DescribeOne(const KernelEdit& edit) {
  if (edit.amount) {
    return edit.kind == KernelEdit::Kind::kCarveout
               ? absl::StrCat("carve-out of ", *edit.amount, "%")
               : absl::StrCat("at most ", *edit.amount, " registers");
  }
  if (edit.line == 0) return NamesOf(edit.kind).title;
  return absl::StrCat(NamesOf(edit.kind).title, " at ",
                      edit.file.substr(edit.file.find_last_of("/\\") + 1), ":", edit.line);
}

}  // namespace

const char* IdOf(KernelEdit::Kind kind) { return NamesOf(kind).id; }

std::string Describe(const KernelEdits& edits) {
  if (edits.empty()) return "no edit";
  return absl::StrJoin(edits, " + ",
                       [](std::string* out, const KernelEdit& edit) { *out += DescribeOne(edit); });
}

bool ReplayedLaunch::IsFatal() const {
  const auto is_fatal = [](const ReplayedVariant& run) { return run.fault && run.fault->fatal; };
  return is_fatal(original) || is_fatal(control) || std::ranges::any_of(variants, is_fatal);
}

void KernelReplays::Add(const KernelReplays& more) {
  launches.insert(launches.end(), more.launches.begin(), more.launches.end());
  refusals.insert(more.refusals.begin(), more.refusals.end());
  lacks_ptx |= more.lacks_ptx;
}

}  // namespace fpprobe::analyzer
