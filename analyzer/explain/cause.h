// What a cause must offer. To add one, write a file in causes/ and list it in catalogue.cc.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/profile/kernel_profile.h"

namespace fpprobe::analyzer {

enum class Confidence : uint8_t { kLow, kMedium, kHigh };

// What the reader is told about a cause or a finding.
struct Account {
  std::string title;
  std::vector<std::string> evidence;
  std::vector<SourceLine> source;
  std::string advice;
};

// A cause's bid for a part of the time that a launch lost.
struct Claim {
  enum class Kind : uint8_t {
    kFirm,     // The model can price it.
    kElastic,  // The model can only bound it, so it takes what firm claims leave.
    kRoot,     // It takes everything, and the other claims are its effects.
  };
  Account account;
  Kind kind = Kind::kFirm;
  double expected_ns = 0;
  double at_most_ns = 0;
  Spending spending;  // Of the slow side's workload, which later causes must not claim again.
  Confidence confidence = Confidence::kMedium;
  // The causes that can bring this one about. The first of them that also claims takes it over.
  std::vector<std::string_view> effect_of;
  std::string in_brief;  // Its main figures, for when it is told as such an effect.
  // Any change to a kernel disturbs its other code a little. Under this part of what the other
  // causes expect, the claim is dropped as such a side effect.
  double side_effect_under = 0;
};

// A fact about one side, whatever it costs.
struct Observation {
  Account account;
  double share = 0;  // A rough part of the kernel's or side's time, by which findings are ranked.
  bool share_is_gain = true;  // It estimates what the advice would save.
};

struct Build {
  const char* side = "";
  const KernelProfile* profile = nullptr;
  double launch_ns = 0;
  Shape shape;
  std::optional<Residency> residency;  // Of that shape.
  // On the same basis for both builds. Null for both if either lacks its code.
  const Workload* work = nullptr;
};

// "x → y", always from side a to side b. `describe` takes either of the two.
template <typename OnASide, typename Describe>
std::string FromAToB(const OnASide& one, const OnASide& other, Describe describe) {
  const bool in_order = one.side[0] == 'a';
  return describe(in_order ? one : other) + " → " + describe(in_order ? other : one);
}

// A kernel whose time changed. Causes see it as fast and slow, never as a and b, so that swapping
// the sides only changes signs.
struct KernelChange {
  Build fast;
  Build slow;
  // By the causes earlier in the catalogue.
  Spending claimed;
  std::vector<std::string_view> claimants;
  std::vector<std::string_view> sure_claimants;  // Those that can't be mere side effects.

  bool SameCode() const {
    return slow.profile->kernel().code &&
           fast.profile->kernel().code_hash == slow.profile->kernel().code_hash;
  }

  // Then the blocks decide which lanes work together, and all that follows from that.
  bool OnlyBlocksDiffer() const { return SameCode() && fast.shape.block != slow.shape.block; }

  template <typename Describe>
  std::string FromTo(Describe describe) const {
    return FromAToB(fast, slow, describe);
  }
};

// Any of the functions may be null.
struct Cause {
  const char* id = "";
  std::optional<Claim> (*claim)(const KernelChange&) = nullptr;
  std::optional<Observation> (*inspect)(const KernelProfile&) = nullptr;
  // A few words on why it isn't the cause, for a usual suspect that got none of the time.
  std::optional<std::string> (*rule_out)(const KernelChange&) = nullptr;
  bool inspect_needs_counts = false;  // Without them `inspect` sees nothing, or only some cases.
};

// Narrower causes come before broader ones.
std::span<const Cause* const> Catalogue();

}  // namespace fpprobe::analyzer
