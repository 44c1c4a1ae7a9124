// A short fuzzing run that is the same every time, and needs neither Clang nor sanitizers.
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <random>

#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/fuzz/trace_edits.h"

namespace fpprobe::fuzz {
namespace {

void Mutate(std::string& bytes, std::mt19937& random) {
  constexpr std::array<uint32_t, 5> kEdges = {0, 1, 0x7fffffff, 0x80000000, 0xffffffff};
  // An ELF file's tables are at its two ends.
  const size_t span = random() % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 4096);
  const size_t at = random() % span + (random() % 2 == 0 ? 0 : bytes.size() - span);
  const uint32_t kind = random() % 16;
  if (kind == 0) {
    bytes.resize(at + 1);
  } else if (kind < 4 && at + sizeof(uint32_t) <= bytes.size()) {
    std::memcpy(&bytes[at & ~size_t{3}], &kEdges[random() % kEdges.size()], sizeof(uint32_t));
  } else {
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
  }
}

void MutateTrace(std::string& bytes, std::mt19937& random) {
  if (random() % 8 == 0 || !EditTrace(bytes, random)) Mutate(bytes, random);
}

void ExpectSurvives(void (*target)(std::string_view), const std::vector<std::string>& seeds,
                    uint32_t runs, decltype(Mutate) mutate = Mutate) {
  ASSERT_FALSE(seeds.empty());
  for (uint32_t run = 0; run < runs; ++run) {
    std::mt19937 random(run);
    std::string bytes = seeds[random() % seeds.size()];
    for (uint32_t edits = 1U << random() % 5; edits > 0; --edits) mutate(bytes, random);
    ASSERT_NO_THROW(target(bytes)) << "run " << run;
  }
}

TEST(DamagedInput, Cubins) { ExpectSurvives(ReadCubin, CubinSeeds(), 5000); }
TEST(DamagedInput, MachineCode) { ExpectSurvives(DecodeCode, CodeSeeds(), 3000); }
TEST(DamagedInput, KernelsToRewrite) { ExpectSurvives(RewriteCubin, RewriteSeeds(), 2000); }
TEST(DamagedInput, Ptx) { ExpectSurvives(EditPtx, PtxSeeds(), 1000); }
TEST(DamagedInput, Traces) { ExpectSurvives(AnalyzeTrace, TraceSeeds(), 2000, MutateTrace); }

}  // namespace
}  // namespace fpprobe::fuzz
