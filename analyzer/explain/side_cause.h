// What a cause outside the kernels' code must offer. To add one, write a file in side_causes/ and
// list it in side_catalogue.cc.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/compare/habits.h"
#include "analyzer/explain/call_sites.h"
#include "analyzer/explain/cause.h"

namespace fpprobe::analyzer {

// Some of a kernel's launches.
struct KernelShare {
  size_t entry = 0;  // In Analysis::kernels.
  const KernelProfile* profile = nullptr;
  double launches = 0;
  double ns = 0;
  bool alone = false;  // The other side never ran this kernel.
};

// A process on one side.
struct ProcessView : ScaledRun {
  const char* side = "";
  double coldest_jit_ns = 0;
  std::vector<KernelShare> kernels;  // Those in question, longest first.

  double PartNs(Part part) const { return run->PartNs(part); }
  double JudgedNs() const;
  // `ns` as a share of that.
  double ShareOfRun(double ns) const;
  // The sum of `kernels`.
  KernelShare KernelTotal() const;
};

enum class Where : uint8_t {
  kKernel,            // In launches that both sides made.
  kUnchangedKernels,  // In kernels with the same code and shapes, where no other cause was found.
  kOtherLaunches,     // In launches that have no counterpart.
  kDeviceTransfers,
  kOverlap,  // Kernels that ran side by side now take turns.
  kCopies,
  kCodeLoading,
  kGaps,  // In one of the parts in which the GPU has nothing to do.
};

// Time that one side lost. Causes see the sides as fast and slow, never as a and b, so that
// swapping them only changes signs.
struct Loss {
  Where where = Where::kGaps;
  Part part = Part::kGpuWork;
  double ns = 0;
  ProcessView fast;
  ProcessView slow;
  Habits habits;  // What the slow side does more of.
  SiteResolver* sites = nullptr;

  // By how much a figure of a ProcessView is larger on the slow side.
  template <typename Figure>
  double More(Figure figure) const {
    return figure(slow) - figure(fast);
  }
  template <typename Describe>
  std::string FromTo(Describe describe) const {
    return FromAToB(fast, slow, describe);
  }
  // How much longer calls of that kind kept the GPU idle, in this part.
  double MoreExposedNs(CallKind kind) const;
  // The added time in read-backs, where those are made to wait. Otherwise 0: they are copies.
  double MoreAwaitedReadBackNs() const;
};

// A cause's bid for a part of a loss. What was measured to be its own is granted first. Then, in
// the order of the catalogue, each may take the rest as its effects, up to its bound.
struct Bid {
  Account account;
  double measured_ns = 0;
  double at_most_ns = 0;
  Confidence confidence = Confidence::kMedium;
  std::vector<std::string> ruled_out;
};

struct SideCause {
  const char* id = "";
  std::optional<Bid> (*bid)(const Loss&) = nullptr;
  std::optional<Observation> (*inspect)(const ProcessView&,
                                        SiteResolver&) = nullptr;  // May be null.
};

// Root causes come before what may be their effects.
std::span<const SideCause* const> SideCatalogue();

}  // namespace fpprobe::analyzer
