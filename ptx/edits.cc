#include "ptx/edits.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "ptx/flow/control_flow.h"
#include "ptx/rewrite/approximation.h"
#include "ptx/rewrite/asserts.h"
#include "ptx/rewrite/contraction.h"
#include "ptx/rewrite/narrowing.h"
#include "ptx/rewrite/register_cap.h"

namespace fpprobe::ptx {
namespace {

// In the order in which they apply: a flag also acts on what an edit of the source has made.
constexpr std::array<std::pair<KindOfEdit, const Pass*>, 6> kPasses = {{
    {KindOfEdit::kAsserts, &kAssertsPass},
    {KindOfEdit::kNarrowing, &kNarrowingPass},
    {KindOfEdit::kContraction, &kContractionPass},
    {KindOfEdit::kDivision, &kDivisionPass},
    {KindOfEdit::kRoot, &kRootPass},
    {KindOfEdit::kFlush, &kFlushPass},
}};

void Apply(const Pass& pass, const Extent& extent, const BuildStyle& style, Module& module) {
  for (Function& function : module.functions) {
    std::vector<size_t> sites = pass.find(function, style);
    std::erase_if(sites, [&](size_t site) { return !extent.Covers(function.body[site]); });
    if (!sites.empty()) pass.apply(function, sites, extent, style);
  }
}

}  // namespace

std::vector<EditSites> SitesOf(const Kernel& kernel, KindOfEdit kind) {
  const Module& module = kernel.module();
  if (kind == KindOfEdit::kRegisterCap && !SharesOutRegisters(module)) return {{.instructions = 1}};
  const auto* const entry = std::ranges::find(kPasses, kind, [](auto each) { return each.first; });
  if (entry == kPasses.end()) return {};
  const BuildStyle style = StyleOf(module);
  const std::vector<std::vector<uint32_t>> depths = LoopDepths(module);
  std::map<std::optional<SourceLine>, EditSites> by_line;
  for (size_t i = 0; i < module.functions.size(); ++i) {
    for (const size_t site : entry->second->find(module.functions[i], style)) {
      const auto& known = module.functions[i].body[site].line;
      const std::optional<SourceLine> line = known ? std::optional(*known) : std::nullopt;
      EditSites& sites = by_line.try_emplace(line, EditSites{.line = line}).first->second;
      ++sites.instructions;
      sites.loop_depth = std::max(sites.loop_depth, depths[i][site]);
    }
  }
  std::vector<EditSites> all;
  all.reserve(by_line.size());
  for (auto& [line, sites] : by_line) all.push_back(std::move(sites));
  return all;
}

bool HasRegisterCap(const Kernel& kernel) {
  return !SharesOutRegisters(kernel.module()) &&
         std::ranges::any_of(kernel.module().kernel().tuning, [](const Tuning& each) {
           return each.name == ".maxnreg" || (each.name == ".minnctapersm" && each.value != "1");
         });
}

Kernel Edited(const Kernel& kernel, std::span<const Edit> edits) {
  Module module = kernel.module();
  const BuildStyle style = StyleOf(module);
  // Lines come first, since a flag leaves a line's intrinsic as it is.
  std::vector<Edit> ordered(edits.begin(), edits.end());
  std::ranges::sort(ordered, std::greater(), &Edit::line);
  for (const auto& [kind, pass] : kPasses) {
    for (const Edit& edit : ordered) {
      if (edit.kind == kind) Apply(*pass, {edit.line}, style, module);
    }
  }
  const auto has_flag = [&](KindOfEdit kind) {
    return std::ranges::any_of(edits,
                               [&](const Edit& edit) { return edit.kind == kind && !edit.line; });
  };
  const bool division = has_flag(KindOfEdit::kDivision);
  const bool root = has_flag(KindOfEdit::kRoot);
  if ((division && (root || style.approximate_root)) || (root && !division)) {
    std::ranges::for_each(module.functions, FuseReciprocalRoots);
  }
  const auto cap = std::ranges::find(edits, KindOfEdit::kRegisterCap, &Edit::kind);
  if (cap != edits.end() && !SharesOutRegisters(module)) {
    SetRegisterCap(module.kernel(), cap->amount);
  }
  module.Prune();
  return Kernel(std::move(module));
}

}  // namespace fpprobe::ptx
