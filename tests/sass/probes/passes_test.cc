// Each pass works without the others, and takes no more than it says that it needs.
#include "sass/probes/passes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <utility>

#include "sass/elf/cubin.h"
#include "sass/probes/access_probes.h"
#include "sass/probes/count_probes.h"
#include "sass/probes/instrument.h"
#include "sass/probes/value_probes.h"
#include "tests/sass/compiled_kernel.h"
#include "tests/support/shell.h"

namespace fpprobe::sass {
namespace {

// For each block, and for each site.
std::pair<uint32_t, uint32_t> MostCounters(const ProbePass* pass) {
  if (pass == &kCountPass) return {2, 1};
  if (pass == &kAccessPass) return {0, CounterMap::Access::kCounters};
  EXPECT_EQ(pass, &kValuePass);
  // Four results of HMMA with five events each, and its factors.
  return {0, 21};
}

// Returns how many counters the pass took.
uint32_t ExpectPassKeepsToItsNeeds(const ProbePass* pass, const Cubin& cubin, uint32_t kernel) {
  const KernelCode code = cubin.Code(kernel);
  const std::vector<Instruction> instructions = Decode(code);
  const ControlFlow flow = FindControlFlow(instructions, code.routines);
  const ProbeNeeds& needs = pass->needs;
  RegisterPlan plan = PlanRegisters(flow, cubin.Resources(kernel).registers.value(), kMostRegisters,
                                    needs.registers)
                          .value();
  plan.spare = 0;
  const uint32_t size = instructions.size();
  const ProbedCode probed = Instrument(Sm90Target(), instructions, flow,
                                       FindKeepConditions(instructions, flow, code.routines),
                                       {&size, 1}, plan, {&pass, 1});

  const auto [per_block, per_site] = MostCounters(pass);
  EXPECT_LE(probed.counters.counters,
            per_block * flow.blocks.size() +
                per_site * std::ranges::count_if(instructions, needs.is_site));
  const TwinSection& section = probed.code.sections.at(0);
  const std::vector<uint32_t>& moved = section.copies.at(0).new_index;
  const std::set<uint32_t> originals(moved.begin(), moved.end());
  std::set<uint64_t> predicates;
  for (uint32_t i = 0; i < section.words.size(); ++i) {
    if (originals.contains(i)) continue;
    const Instruction added = Decode(section.words[i], 0, code.architecture);
    if (added.destination.IsRegister()) {
      EXPECT_GE(added.destination.value, plan.block_scratch.front());
      EXPECT_LT(added.destination.value, plan.block_scratch.front() + needs.registers);
    }
    if (added.Is(Opcode::kIsetp, Opcode::kLop3, Opcode::kVote)) {
      predicates.insert(added.word.Get(bits::kPredicateOut));
    }
  }
  predicates.erase(kTruePredicate);
  EXPECT_LE(predicates.size(), 1U);
  return probed.counters.counters;
}

TEST(ProbePasses, EachWorksAloneWithWhatItDeclares) {
  const std::string bytes = test::ReadWholeFile(HopperCubin("structure", "default"));
  const Cubin cubin(bytes);
  for (const ProbePass* pass : AllPasses()) {
    uint32_t counters = 0;
    for (const uint32_t kernel : cubin.kernels()) {
      SCOPED_TRACE(cubin.elf().symbols()[kernel].name);
      counters += ExpectPassKeepsToItsNeeds(pass, cubin, kernel);
    }
    EXPECT_GT(counters, 0U);
  }
}

TEST(ProbePasses, AreAllInTheFirstSetAndFewerInEachLaterOne) {
  const std::vector<PassSet> sets = PassSets();
  ASSERT_GE(sets.size(), 2U);
  EXPECT_THAT(sets.front().passes, testing::ElementsAreArray(AllPasses()));
  for (size_t i = 1; i < sets.size(); ++i) {
    EXPECT_LT(sets[i].registers, sets[i - 1].registers);
    EXPECT_LT(sets[i].passes.size(), sets[i - 1].passes.size());
  }
}

}  // namespace
}  // namespace fpprobe::sass
