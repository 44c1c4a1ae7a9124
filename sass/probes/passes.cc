#include "sass/probes/passes.h"

#include <array>
#include <functional>
#include <set>

#include "sass/probes/access_probes.h"
#include "sass/probes/count_probes.h"
#include "sass/probes/value_probes.h"

namespace fpprobe::sass {

std::span<const ProbePass* const> AllPasses() {
  // Probes nest: those of a later pass are closer to the instruction, on both sides of it.
  static constexpr std::array kPasses = {&kCountPass, &kAccessPass, &kValuePass};
  return kPasses;
}

std::vector<PassSet> PassSets() {
  std::set<uint32_t, std::greater<>> sizes;
  for (const ProbePass* pass : AllPasses()) {
    sizes.insert((pass->needs.registers + kScratchStep - 1) / kScratchStep * kScratchStep);
  }
  std::vector<PassSet> sets;
  for (const uint32_t registers : sizes) {
    PassSet& set = sets.emplace_back(PassSet{registers});
    for (const ProbePass* pass : AllPasses()) {
      if (pass->needs.registers <= registers) set.passes.push_back(pass);
    }
  }
  return sets;
}

}  // namespace fpprobe::sass
