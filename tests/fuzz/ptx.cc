#include <utility>

#include "ptx/edits.h"
#include "ptx/effects.h"
#include "ptx/fat_binary.h"
#include "ptx/fence.h"
#include "ptx/probes.h"
#include "ptx/text/scanner.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/ptx/toolkit.h"

namespace fpprobe::fuzz {
namespace {

using enum KindOfEdit;

void Exercise(ptx::Kernel kernel) {
  for (const ptx::Variable& variable : kernel.Variables()) {
    if (variable.space == ptx::Variable::kGlobal) kernel.Bind(variable.name, 1 << 20);
  }
  ptx::StoresMayVary(kernel);
  ptx::ValuesMaySteer(kernel);
  std::vector<ptx::Edit> edits;
  for (const auto kind : {kDivision, kRoot, kFlush, kContraction, kNarrowing, kAsserts}) {
    const std::vector<ptx::EditSites> sites = ptx::SitesOf(kernel, kind);
    if (!sites.empty()) edits.insert(edits.end(), {{kind, sites.back().line}, {kind}});
  }
  edits.push_back({.kind = kRegisterCap, .amount = 32});
  const ptx::Kernel edited = ptx::Edited(kernel, edits);
  for (const ptx::Kernel* each : {&std::as_const(kernel), &edited}) {
    if (!ptx::WhyIrreversible(*each)) ptx::Fence(*each, 256);
  }
  if (!ptx::WhyIrreversible(kernel) && !ptx::WhyNotProbed(kernel)) {
    ptx::Fence(ptx::Probe(kernel).kernel, 256);
  }
}

std::vector<std::string_view> KernelNames(std::string_view text) {
  std::vector<std::string_view> names;
  ptx::Scanner scanner(text);
  for (std::string_view token = scanner.Next(); !token.empty(); token = scanner.Next()) {
    if (token == ".entry") names.push_back(scanner.Next());
  }
  return names;
}

}  // namespace

void EditPtx(std::string_view bytes) try {
  for (const ptx::PackedPtx& packed : ptx::PtxInBytes(bytes)) {
    const std::string text = packed.Unpack();
    const std::vector<std::string_view> names = KernelNames(text);
    if (names.empty()) continue;
    if (auto kernel = ptx::KernelInText(text, names[0])) Exercise(std::move(*kernel));
  }
  if (!bytes.starts_with(ELFMAG)) return;
  const sass::Cubin cubin(bytes);
  if (cubin.kernels().empty()) return;
  const std::string_view name = cubin.elf().symbols()[cubin.kernels().back()].name;
  if (auto kernel = ptx::KernelInCubin(cubin, name)) Exercise(std::move(*kernel));
} catch (const sass::FormatError&) {
}

// Each kernel is a seed of its own, so that most changes fall on what is read.
std::vector<std::string> PtxSeeds() {
  std::vector<std::string> seeds = {ptx::CubinOf("arithmetic"),
                                    ptx::Compiled("arithmetic", "-fatbin -lineinfo")};
  for (const char* stem : {"arithmetic", "effects"}) {
    const std::string& text = ptx::Compiled(stem, "-ptx -arch=sm_90 -DDOUBLE_LITERALS -fmad=false");
    for (const std::string_view name : KernelNames(text)) {
      seeds.push_back(ptx::KernelInText(text, name).value().Text());
    }
  }
  return seeds;
}

}  // namespace fpprobe::fuzz
