// What the library gives the driver must assemble for every GPU. That takes long, so the tests take
// a part of the probed kernels unless FPPROBE_TEST_SWEEP is set.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "ptx/edits.h"
#include "ptx/effects.h"
#include "ptx/fence.h"
#include "ptx/probes.h"
#include "ptx/text/instruction.h"
#include "tests/ptx/toolkit.h"
#include "tests/support/shell.h"

namespace fpprobe::ptx {
namespace {

using enum KindOfEdit;

bool IsSweep() { return std::getenv("FPPROBE_TEST_SWEEP") != nullptr; }

// By their text, so that each is there once.
using Kernels = std::map<std::string, Kernel>;

void AddKernelsOf(const std::string& bytes, Kernels& kernels) {
  const sass::Cubin cubin(bytes);
  for (const uint32_t symbol : cubin.kernels()) {
    Kernel kernel = KernelInCubin(cubin, cubin.elf().symbols()[symbol].name).value();
    kernels.emplace(kernel.Text(), kernel);
  }
}

Kernels BuiltSampleKernels() {
  std::set<std::filesystem::path> programs;
  for (const auto& entry : std::filesystem::directory_iterator(FPPROBE_BINARY_DIR "/samples")) {
    for (const char* side : {"a", "b"}) {
      if (exists(entry.path() / side)) programs.insert(canonical(entry.path() / side));
    }
  }
  Kernels kernels;
  for (const std::filesystem::path& program : programs) {
    const test::ScratchFolder folder;
    // It fails for a program that has only PTX, or no kernels.
    test::RunShell(test::Quoted(FPPROBE_CUOBJDUMP) + " -xelf all " + test::Quoted(program),
                   folder.path());
    for (const std::string& file : folder.Files())
      AddKernelsOf(test::ReadWholeFile(folder / file), kernels);
  }
  return kernels;
}

// By the release under test. Each source's last build, or in a sweep all of them.
Kernels RecompiledSampleKernels() {
  std::map<std::string, std::set<std::string>> builds;
  std::istringstream recipes(FPPROBE_SAMPLE_RECIPES);
  for (std::string source, flags; recipes >> source && std::getline(recipes, flags, ',');) {
    if (!IsSweep()) builds[source].clear();
    builds[source].insert(flags);
  }
  Kernels kernels;
  for (const auto& [source, all_flags] : builds) {
    const auto stem =
        std::filesystem::path(FPPROBE_SOURCE_DIR "/samples/" + source).replace_extension();
    for (const std::string& flags : all_flags) {
      AddKernelsOf(Compiled(stem, "-cubin -arch=sm_90 -std=c++17 -I" FPPROBE_SOURCE_DIR + flags),
                   kernels);
    }
  }
  return kernels;
}

// Each edit as a flag and on all lines, a cap, and the fence.
std::set<std::string> VariantsOf(const Kernel& kernel) {
  std::set<std::string> texts;
  const auto add = [&](const std::vector<Edit>& edits) {
    texts.insert(Edited(kernel, edits).Text());
  };
  for (const KindOfEdit kind : {kDivision, kRoot, kFlush, kContraction, kNarrowing, kAsserts}) {
    std::vector<Edit> lines;
    for (const EditSites& sites : SitesOf(kernel, kind)) {
      if (sites.line) lines.push_back({kind, sites.line});
    }
    if (!SitesOf(kernel, kind).empty()) add({{kind}});
    if (!lines.empty() && kind != kFlush) add(lines);
  }
  add({HasRegisterCap(kernel) ? Edit{kRegisterCap} : Edit{.kind = kRegisterCap, .amount = 64}});
  texts.insert(Fence(kernel, 256).text);
  return texts;
}

// Many kernels as one module, since ptxas takes long to start.
class Bundle {
 public:
  void Add(const Kernel& kernel, const std::string& text) {
    const std::string suffix = "_" + std::to_string(size_++);
    const Module& module = kernel.module();
    version_ = text.substr(0, text.find('\n'));
    text_ += Renamed(text.substr(module.header.size()), [&](std::string_view name) {
      const Function* function = module.FindFunction(name);
      const bool own = function != nullptr
                           ? function->defined
                           : module.FindVariable(name) != nullptr || name.starts_with("fpprobe_");
      return own ? std::optional(std::string(name) + suffix) : std::nullopt;
    });
  }

  void AddProbed(const Kernel& kernel) { Add(kernel, Fence(Probe(kernel).kernel, 256).text); }

  size_t size() const { return size_; }

  // How many kernels come out. As in the driver, the newest ptxas takes PTX of an earlier target.
  size_t Assemble(uint32_t target, uint32_t architecture) const {
    const std::string cubin = Assembled(
        version_ + "\n.target sm_" + std::to_string(target) + "\n.address_size 64\n" + text_,
        "-O0 -arch=sm_" + std::to_string(architecture), /*newest=*/true);
    return sass::Cubin(cubin).kernels().size();
  }

 private:
  std::string version_;
  std::string text_;
  size_t size_ = 0;
};

// A sample may use instructions that the oldest GPUs lack.
bool Suits(const Kernel& kernel, uint32_t architecture) try {
  Bundle alone;
  alone.Add(kernel, kernel.Text());
  return alone.Assemble(architecture, architecture) == 1;
} catch (const std::runtime_error&) {
  return false;
}

TEST(Samples, EveryEditAssemblesForEveryArchitecture) {
  if (!std::filesystem::exists(FPPROBE_CUOBJDUMP)) GTEST_SKIP() << "cuobjdump is missing";
  Kernels waiting = BuiltSampleKernels();
  Bundle bundle;
  for (const uint32_t architecture : {FPPROBE_ARCHITECTURES}) {
    std::erase_if(waiting, [&](const auto& entry) {
      const Kernel& kernel = entry.second;
      if (!Suits(kernel, architecture)) return false;
      for (const std::string& variant : VariantsOf(kernel)) bundle.Add(kernel, variant);
      return true;
    });
    EXPECT_GT(bundle.size(), 150U);
    EXPECT_EQ(bundle.Assemble(architecture, architecture), bundle.size()) << architecture;
  }
  EXPECT_EQ(waiting.size(), 0U);
}

TEST(NvccSamples, ProbedKernelsAssembleForEveryArchitecture) {
  const bool is_built = std::getenv("FPPROBE_TEST_NVCC") == nullptr;
  if (is_built && !std::filesystem::exists(FPPROBE_CUOBJDUMP))
    GTEST_SKIP() << "cuobjdump is missing";
  Kernels waiting = is_built ? BuiltSampleKernels() : RecompiledSampleKernels();
  // Each kernel goes to every fourth architecture.
  std::vector<Bundle> bundles(IsSweep() ? 1 : 4);
  size_t kernels = 0;
  size_t turn = 0;
  uint32_t target = 0;
  for (const uint32_t architecture : {FPPROBE_ARCHITECTURES}) {
    std::erase_if(waiting, [&](const auto& entry) {
      if (!Suits(entry.second, architecture)) return false;
      bundles[kernels++ % bundles.size()].AddProbed(entry.second);
      target = architecture;
      return true;
    });
    // An older release's PTX can't name the newer architectures.
    if (is_built) target = architecture;
    const Bundle& due = bundles[turn++ % bundles.size()];
    EXPECT_GE(due.size(), 8U);
    EXPECT_EQ(due.Assemble(target, architecture), due.size()) << architecture;
  }
  EXPECT_EQ(waiting.size(), 0U);
  RecordProperty("kernels", static_cast<int>(kernels));
}

// The GPU tests' random kernels. The driver of a new GPU compiles the PTX of an old toolkit.
TEST(NvccGenerated, ProbedKernelsAssembleForEveryArchitecture) {
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "generated.cu",
                       test::OutputOf("python3 -B -c 'from rig.kernel_generator import generate; "
                                      "print(generate(0, " +
                                          std::to_string(IsSweep() ? 30 : 4) + ", managed=False))'",
                                      FPPROBE_SOURCE_DIR "/tests/gpu"));
  const sass::Cubin cubin(Compiled(
      folder / "generated", "-cubin -arch=sm_75 -lineinfo -std=c++17 -I" FPPROBE_SOURCE_DIR));
  Bundle bundle;
  for (const uint32_t symbol : cubin.kernels()) {
    const Kernel kernel = KernelInCubin(cubin, cubin.elf().symbols()[symbol].name).value();
    if (!WhyIrreversible(kernel)) bundle.AddProbed(kernel);
  }
  RecordProperty("kernels", static_cast<int>(bundle.size()));
  EXPECT_GE(bundle.size(), 3U);
  for (const uint32_t architecture : {FPPROBE_ARCHITECTURES}) {
    EXPECT_EQ(bundle.Assemble(75, architecture), bundle.size()) << architecture;
  }
}

}  // namespace
}  // namespace fpprobe::ptx
