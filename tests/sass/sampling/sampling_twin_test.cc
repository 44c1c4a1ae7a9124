// What can be known of sampling twins without a GPU. tests/gpu runs them.
#include "sass/sampling/sampling_twin.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sass/rewrite/twin_name.h"
#include "sass/rewrite/uniform_scratch.h"
#include "sass/sampling/sample_request.h"
#include "tests/sass/compiled_kernel.h"
#include "tests/sass/oracle/toolkit.h"
#include "tests/support/shell.h"

namespace fpprobe::sass {
namespace {

SamplingTwin SamplingTwinOf(const std::string& bytes, std::string_view kernel) {
  const Cubin cubin(bytes);
  return MakeSamplingTwin(cubin, cubin.FindKernel(kernel).value(),
                          {.name = TwinName(kernel, 1, /*samples=*/true),
                           .locate = [](const std::string&) { return 0x7f1234560000; }});
}

std::string HopperBytes(const std::string& source, const std::string& build = "default") {
  return test::ReadWholeFile(HopperCubin(source, build));
}

std::string RegisterSplitBytes() { return test::ReadWholeFile(RegisterSplitCubin()); }

void VisitSamplingTwins(
    const std::function<void(const Cubin&, uint32_t kernel, const SamplingTwin&)>& visit) {
  for (const std::string& bytes :
       {HopperBytes("math"), HopperBytes("math", "fast"), HopperBytes("structure"),
        HopperBytes("caching"), HopperBytes("waiting"), HopperBytes("stalls", "copying"),
        RegisterSplitBytes()}) {
    const Cubin cubin(bytes);
    ASSERT_FALSE(cubin.kernels().empty());
    for (const uint32_t kernel : cubin.kernels()) {
      const std::string_view name = cubin.elf().symbols()[kernel].name;
      SCOPED_TRACE(name);
      if (name != "Printing") visit(cubin, kernel, SamplingTwinOf(bytes, name));
    }
  }
}

TEST(SamplingTwins, NeedNoMoreOfAnSmThanTheirKernels) {
  VisitSamplingTwins([](const Cubin& cubin, uint32_t kernel, const SamplingTwin& twin) {
    const Cubin copy(twin.linked.cubin);
    ASSERT_THAT(copy.kernels(), testing::SizeIs(1));
    const KernelResources was = cubin.Resources(kernel);
    const KernelResources is = copy.Resources(copy.kernels()[0]);
    const auto units = [](uint32_t count) { return (count + kRegisterUnit - 1) / kRegisterUnit; };
    EXPECT_EQ(units(is.registers.value()), units(was.registers.value()));
    EXPECT_EQ(is.local_bytes, was.local_bytes);
    EXPECT_EQ(is.barriers, was.barriers);
    EXPECT_EQ(is.max_threads_per_block, was.max_threads_per_block);
  });
}

TEST(SamplingTwins, HoldAnUnchangedCopyAtTheSamePlaceInACacheLine) {
  VisitSamplingTwins([](const Cubin& cubin, uint32_t kernel, const SamplingTwin& twin) {
    const Cubin copy(twin.linked.cubin);
    const std::vector<Word> before = cubin.Code(kernel).text;
    std::vector<Word> after = copy.Code(copy.kernels()[0]).text;
    // Behind the tests of the block and of the warp, which each end in a branch, and padding.
    const std::vector<Instruction> decoded = Decode(copy.Code(copy.kernels()[0]));
    const auto block_test = std::ranges::find(decoded, Opcode::kBra, &Instruction::opcode);
    const size_t choice =
        std::ranges::find(block_test + 1, decoded.end(), Opcode::kBra, &Instruction::opcode) -
        decoded.begin();
    constexpr size_t kLineWords = 128 / kInstructionBytes;
    const size_t base = (choice / kLineWords + 1) * kLineWords;
    EXPECT_EQ(block_test->target, base * kInstructionBytes);
    EXPECT_EQ(std::ranges::count(decoded.begin(), block_test, Opcode::kS2r, &Instruction::opcode),
              twin.map.tested_axes);
    ASSERT_GT(after.size(), base + 2 * before.size());
    // The linker fills these in.
    std::set<size_t> relocated;
    for (const Relocation& relocation : cubin.elf().Relocations(cubin.TextSections(kernel)[0])) {
      relocated.insert(relocation.offset / kInstructionBytes);
    }
    for (size_t i = 0; i < before.size(); ++i) {
      ASSERT_TRUE(relocated.contains(i) || after[base + i] == before[i]) << "at " << i;
    }
    EXPECT_GE(decoded[choice].target.value() / kInstructionBytes, std::ssize(before) + base);
  });
}

TEST(SamplingTwins, MapEachReachableInstructionOnceAndKeepWithinAPage) {
  VisitSamplingTwins([](const Cubin& cubin, uint32_t kernel, const SamplingTwin& twin) {
    const KernelCode code = cubin.Code(kernel);
    const ControlFlow flow = FindControlFlow(Decode(code), code.routines);
    std::vector<int> in_runs(code.text.size());
    for (const SampleMap::Run& run : twin.map.runs) {
      for (uint32_t i = 0; i < run.instructions; ++i)
        ++in_runs.at(run.address / kInstructionBytes + i);
      EXPECT_LE(run.ticks, twin.map.most_ticks);
      if (!run.counter) continue;
      EXPECT_LT(run.counter->word * log_page::kWordBytes, log_page::kCensusBytes);
      EXPECT_LE(run.counter->shift + run.counter->bits, 32);
    }
    for (size_t i = 0; i < in_runs.size(); ++i) {
      ASSERT_EQ(in_runs[i], flow.blocks[flow.block_of[i]].reachable ? 1 : 0) << "at " << i;
    }
    const auto expect_within_page = [&](SampleMap::Word word) {
      if (word.place == SampleMap::Word::Place::kImmediate) return;
      EXPECT_LT(word.at, word.place == SampleMap::Word::Place::kRow ? twin.map.rows : kWarpLanes);
    };
    for (const SampleMap::Snapshot& snapshot : twin.map.snapshots) {
      EXPECT_GT(twin.map.runs.at(snapshot.run).ticks, 0U);
      for (const SampleMap::Guard& guard : snapshot.guards)
        expect_within_page(guard.lanes.predicate);
      for (const SampleMap::Access& access : snapshot.accesses) expect_within_page(access.base);
      for (const SampleMap::Site& site : snapshot.sites) {
        for (const SampleMap::Lanes& keepers : site.keepers) expect_within_page(keepers.predicate);
        for (const auto& [inputs, result] : site.operations) {
          for (const SampleMap::Value& input : inputs) expect_within_page(input.high);
          if (result) expect_within_page(result->high);
        }
      }
    }
  });
}

TEST(SamplingTwins, TakeTheirRequestAfterTheKernelsParameters) {
  const SampleMap map = SamplingTwinOf(HopperBytes("structure"), "NestedLoops").map;
  EXPECT_EQ(map.parameter_ordinal, 3U);
  EXPECT_EQ(map.parameter_offset, sizeof(float*) + 2 * sizeof(int));
  EXPECT_TRUE(map.HasLoops());
}

TEST(SamplingTwins, SeeTheArithmeticAndTheAccessesOfAPlainKernel) {
  const CompiledKernel kernel(HopperCubin("structure", "default"), "Straight");
  const auto at = [&](Opcode opcode) { return kernel.Find(opcode).at(0) * kInstructionBytes; };
  const SampleMap map = SamplingTwinOf(HopperBytes("structure"), "Straight").map;
  std::vector<uint32_t> operations;
  std::vector<uint32_t> accesses;
  for (const SampleMap::Snapshot& snapshot : map.snapshots) {
    for (const auto& site : snapshot.sites) operations.push_back(site.address);
    for (const auto& access : snapshot.accesses) accesses.push_back(access.address);
  }
  EXPECT_THAT(operations, testing::ElementsAre(at(Opcode::kFfma)));
  EXPECT_THAT(accesses, testing::ElementsAre(at(Opcode::kLdg), at(Opcode::kStg)));
}

TEST(SamplingTwins, TimeEachKindOfWaitWithinAPage) {
  for (const auto& [kernel, wait] : {std::pair("LoadsAhead", Wait::kMemory),
                                     {"CopiesAhead", Wait::kCopy},
                                     {"Meets", Wait::kBarrier},
                                     {"FencesGpu", Wait::kFence},
                                     {"LooksUp", Wait::kConstant}}) {
    const SampleMap map = SamplingTwinOf(HopperBytes("stalls", "copying"), kernel).map;
    EXPECT_THAT(map.sums, testing::Contains(testing::Field(&SampleMap::Sum::wait, wait))) << kernel;
  }
  VisitSamplingTwins([](const Cubin&, uint32_t, const SamplingTwin& twin) {
    EXPECT_LE((timed_page::kFirstSum + twin.map.sums.size()) * log_page::kWordBytes,
              timed_page::kBytes);
  });
}

TEST(SamplingTwins, ReadNoClockInALoopThatWaitsOnlyInItsFirstTrip) {
  const SampleMap map = SamplingTwinOf(HopperBytes("stalls"), "LoadsOnce").map;
  EXPECT_THAT(map.timed_loops,
              testing::ElementsAre(testing::Field(&SampleMap::Loop::added_cycles, 0U)));
  EXPECT_THAT(map.sums, testing::Contains(testing::Field(&SampleMap::Sum::wait, Wait::kMemory)));
}

TEST(SamplingTwins, MeasureALoopWithThoseInsideIt) {
  const SampleMap nested = SamplingTwinOf(HopperBytes("structure"), "NestedLoops").map;
  ASSERT_FALSE(nested.hot_loops.empty());
  for (const auto& inner : nested.hot_loops) EXPECT_GT(nested.longest_loop, inner.instructions);
  EXPECT_FALSE(SamplingTwinOf(HopperBytes("structure"), "Straight").map.HasLoops());
}

TEST(SamplingTwins, AddUpAPipelinesInnerLoops) {
  const SampleMap map = SamplingTwinOf(RegisterSplitBytes(), "TakesTurns").map;
  EXPECT_THAT(map.pipeline.instructions, testing::AllOf(testing::Gt(150U), testing::Lt(200U)));
  EXPECT_EQ(SamplingTwinOf(HopperBytes("structure"), "NestedLoops").map.pipeline.instructions, 0U);
}

TEST(SamplingTwins, HaveANameThatTellsThemFromExactOnes) {
  EXPECT_TRUE(IsSamplingTwin(TwinName("sums", 42, /*samples=*/true)));
  EXPECT_FALSE(IsSamplingTwin(TwinName("sums", 42)));
  EXPECT_EQ(TagOfTwin(TwinName("sums", 42, /*samples=*/true)), 42U);
}

void ExpectNoSamplingTwin(const std::string& bytes, std::string_view kernel, const char* reason) {
  EXPECT_THAT([&] { SamplingTwinOf(bytes, kernel); },
              testing::ThrowsMessage<Refusal>(testing::HasSubstr(reason)));
}

TEST(SamplingTwinRefusal, CodeThatCallsOutOfItself) {
  ExpectNoSamplingTwin(HopperBytes("structure"), "Printing",
                       "vprintf, which may overwrite its counts");
  ExpectNoSamplingTwin(HopperBytes("structure", "debug"), "Calling", "linked apart");
  ExpectNoSamplingTwin(HopperBytes("linkage"), "CallsThroughPointer", "through a pointer");
  ExpectNoSamplingTwin(HopperBytes("linkage"), "LaunchesGraph", "launches kernels from the device");
  ExpectNoSamplingTwin(HopperBytes("math", "relocatable"), "Plain", "not fully linked");
  EXPECT_NO_THROW(SamplingTwinOf(HopperBytes("linkage"), "Asserts"));
}

// No compiler makes these on request, so a real kernel is edited.
TEST(SamplingTwinRefusal, CodeThatLeavesNothingToBorrow) {
  const CompiledKernel kernel(HopperCubin("math", "default"), "Divide");
  const auto with = [](size_t first, const std::vector<Word>& words) {
    std::string bytes = HopperBytes("math");
    const size_t text = Cubin(bytes).elf().SectionData(".text.Divide").data() - bytes.data();
    std::memcpy(&bytes[text + first * kInstructionBytes], words.data(),
                words.size() * kInstructionBytes);
    return bytes;
  };
  const Word uniform_load = kernel.code.text[kernel.Find(Opcode::kUldc).at(0)];
  ExpectNoSamplingTwin(with(0, {uniform_load}), "Divide", "no stack pointer");
  std::vector<Word> loads;
  for (uint64_t number = 0; number < 58; number += 2) {
    loads.push_back(Word(uniform_load).Set(bits::kDestination, number));
  }
  ExpectNoSamplingTwin(with(1, loads), "Divide", "too few uniform registers");
}

using SamplingAgainstNvdisasm = ToolkitTest;

TEST_F(SamplingAgainstNvdisasm, AcceptsTheTwins) {
  for (const auto& [bytes, kernel] : {std::pair(HopperBytes("math"), "PromotedSine"),
                                      {HopperBytes("structure"), "Switching"},
                                      {HopperBytes("linkage"), "Asserts"},
                                      {RegisterSplitBytes(), "Trades"}}) {
    SCOPED_TRACE(kernel);
    ExpectNvdisasmAccepts(SamplingTwinOf(bytes, kernel).linked.cubin, "STG.E.128");
  }
}

TEST_F(SamplingAgainstNvdisasm, UniformScratchIsNothingThatAKernelNames) {
  static const RE2 kUniform(R"(\b(U[RP]\d+)\b)");
  size_t named = 0;
  for (const char* source : {"math", "structure", "waiting"}) {
    const std::string bytes = HopperBytes(source);
    const Cubin cubin(bytes);
    std::vector<Word> words;
    for (const uint32_t kernel : cubin.kernels()) {
      std::ranges::copy(cubin.Code(kernel).text, std::back_inserter(words));
    }
    const std::vector<std::string> texts = DisassembleWords(words, "sm_90");
    auto text = texts.begin();
    for (const uint32_t kernel : cubin.kernels()) {
      SCOPED_TRACE(cubin.elf().symbols()[kernel].name);
      const std::vector<Instruction> instructions = Decode(cubin.Code(kernel));
      std::set<std::string> names;
      for (size_t i = 0; i < instructions.size(); ++i) {
        re2::StringPiece rest(*text++);
        for (std::string name; RE2::FindAndConsume(&rest, kUniform, &name);) names.insert(name);
      }
      named += names.size();
      const UniformScratch scratch = FindUniformScratch(instructions, cubin.architecture());
      EXPECT_GE(scratch.registers.size(), 32U);
      for (const uint8_t number : scratch.registers) {
        EXPECT_FALSE(names.contains("UR" + std::to_string(number))) << +number;
      }
      for (const uint8_t number : scratch.predicates) {
        EXPECT_FALSE(names.contains("UP" + std::to_string(number))) << +number;
      }
    }
  }
  EXPECT_GT(named, 30U);
}

}  // namespace
}  // namespace fpprobe::sass
