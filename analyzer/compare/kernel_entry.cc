#include "analyzer/compare/kernel_entry.h"

#include <algorithm>

namespace fpprobe::analyzer {

double KernelEntry::LongestNs() const {
  return std::max(sides[0] ? sides[0]->run.times.total_ns : 0,
                  sides[1] ? sides[1]->run.times.total_ns : 0);
}

std::optional<bool> KernelEntry::IdenticalCode() const {
  const auto& [a, b] = sides;
  if (!a || !b || !a->kernel().code || !b->kernel().code) return std::nullopt;
  return a->kernel().code->text == b->kernel().code->text;
}

Basis KernelEntry::SharedBasis() const {
  for (const Basis basis : {Basis::kExecuted, Basis::kSampled}) {
    const auto has_it = [&](const std::optional<KernelProfile>& side) {
      return !side || !side->code || side->code->MixOn(basis) != nullptr;
    };
    // PTX operations can't be compared with instructions.
    if (basis == Basis::kExecuted && sides[0] && sides[1] &&
        sides[0]->HasPtxCounts() != sides[1]->HasPtxCounts()) {
      continue;
    }
    if (std::ranges::all_of(sides, has_it)) return basis;
  }
  return Basis::kStatic;
}

}  // namespace fpprobe::analyzer
