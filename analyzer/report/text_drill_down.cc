#include "analyzer/report/text_drill_down.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostDrilledLines = 40;

struct DrillRow {
  std::string place;
  Sides<Mix> mix;
};

void AddScaled(const Mix& more, double factor, Mix& sum) {
  sum.total += factor * more.total;
  for (size_t i = 0; i < sum.by_class.size(); ++i) sum.by_class[i] += factor * more.by_class[i];
}

// One side's figures, on the basis that both share.
struct DrillSide {
  const CodeProfile* code = nullptr;
  const KernelMix* mix = nullptr;
  double unit = 1;  // What turns the mix into the table's unit.
};

DrillSide SideOn(Basis basis, const CodeProfile& code) {
  if (basis == Basis::kExecuted) {
    const Workload& work = *code.executed_work;
    return {&code, &*code.executed_mix,
            work.total.instructions / std::max(1.0, code.executed_mix->all.total * work.threads)};
  }
  return {&code, code.MixOn(basis)};
}

// Whatever the rows leave out goes into a last one, so that they add up.
void AddRest(const Sides<DrillSide>& sides, const char* title, std::vector<DrillRow>& rows) {
  constexpr double kRounding = 1e-9;
  DrillRow rest{title};
  bool any = false;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (sides[side].code == nullptr) continue;
    AddScaled(sides[side].mix->all, sides[side].unit, rest.mix[side]);
    const double all = rest.mix[side].total;
    for (const DrillRow& row : rows) AddScaled(row.mix[side], -1, rest.mix[side]);
    if (rest.mix[side].total <= kRounding * all) rest.mix[side] = {};
    any |= rest.mix[side].total > 0;
  }
  if (any) rows.push_back(rest);
}

std::vector<DrillRow> RowsByLine(const Sides<DrillSide>& sides) {
  std::map<SourceLine, DrillRow> by_line;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (sides[side].code == nullptr) continue;
    for (const auto& [line, mix] : sides[side].mix->by_line) {
      DrillRow& row = by_line[line.WithoutFolders()];
      row.place = FormatLine(line);
      AddScaled(mix, sides[side].unit, row.mix[side]);
    }
  }
  const auto size = [](const DrillRow& row) {
    return std::max(row.mix[0].total, row.mix[1].total);
  };
  std::vector<double> sizes;
  sizes.reserve(by_line.size());
  for (const auto& [line, row] : by_line) sizes.push_back(size(row));
  std::ranges::sort(sizes, std::greater());
  const double too_small = sizes.size() > kMostDrilledLines ? sizes[kMostDrilledLines] : 0;
  std::vector<DrillRow> rows;
  for (const auto& [line, row] : by_line) {
    if (size(row) > too_small) rows.push_back(row);
  }
  AddRest(sides, "[other lines]", rows);
  return rows;
}

// Unrolling adds and removes loops, so each side's are ranked by size, and paired by rank.
std::vector<DrillRow> RowsByLoop(const Sides<DrillSide>& sides, Basis basis) {
  constexpr size_t kMostLoops = 12;
  std::vector<DrillRow> rows;
  Sides<std::vector<LoopProfile>> loops;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (sides[side].code == nullptr) continue;
    loops[side] = sides[side].code->loops[static_cast<size_t>(basis)];
    std::erase_if(loops[side], [](const LoopProfile& loop) { return loop.mix.total == 0; });
    std::ranges::stable_sort(loops[side], std::greater(),
                             [](const LoopProfile& loop) { return loop.mix.total; });
  }
  for (size_t rank = 0; rank < std::min(kMostLoops, std::max(loops[0].size(), loops[1].size()));
       ++rank) {
    DrillRow& row = rows.emplace_back();
    for (size_t side = 0; side < sides.size(); ++side) {
      if (sides[side].code == nullptr) continue;
      if (!row.place.empty()) row.place += " | ";
      if (rank >= loops[side].size()) {
        row.place += "-";
        continue;
      }
      const LoopProfile& loop = loops[side][rank];
      AddScaled(loop.mix, sides[side].unit, row.mix[side]);
      absl::StrAppendFormat(&row.place, "0x%x", loop.address);
      if (loop.trips > 0)
        absl::StrAppend(&row.place, " ×", FormatCount(loop.trips * sides[side].unit));
    }
  }
  AddRest(sides, "[outside these loops]", rows);
  return rows;
}

std::string SignedCount(double change) {
  constexpr double kLeastShown = 0.005;
  if (std::abs(change) < kLeastShown) return "~";
  return (change > 0 ? "+" : "-") + FormatCount(std::abs(change));
}

// The class of instruction that changed most, or with one side that has most.
std::string MainClass(const DrillRow& row, bool comparing) {
  const auto change = [&](const MixColumn& column) {
    return row.mix[1][column.instruction_class] - row.mix[0][column.instruction_class];
  };
  const MixColumn& most = *std::ranges::max_element(
      kMixColumns, {}, [&](const MixColumn& column) { return std::abs(change(column)); });
  const std::string amount = SignedCount(change(most));
  if (amount == "~") return "";
  return absl::StrCat(comparing ? amount : amount.substr(1), " ", most.title);
}

}  // namespace

void WriteDrillDown(const Analysis& analysis, const KernelEntry& kernel, Page& page) {
  static constexpr std::array kUnits = {"Instructions in the code (static)",
                                        "Samples of instructions being issued",
                                        "Instructions executed per thread"};

  bool by_line = true;
  for (const std::optional<KernelProfile>& profile : kernel.sides) {
    if (!profile) continue;
    if (!profile->code) return;

    by_line &= profile->HasSourceLines();
  }
  const Basis basis = kernel.SharedBasis();
  Sides<DrillSide> sides;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (kernel.sides[side]) sides[side] = SideOn(basis, *kernel.sides[side]->code);
  }
  std::vector<DrillRow> rows = by_line ? RowsByLine(sides) : RowsByLoop(sides, basis);
  std::vector<DrillRow> all;
  AddRest(sides, "all", all);
  rows.insert(rows.end(), all.begin(), all.end());

  const char* place = by_line                     ? "Line"
                      : basis == Basis::kExecuted ? "Loop, largest first: address ×trips"
                                                  : "Loop, largest first: address";
  std::vector<std::vector<std::string>> table = {{place, "a", "b", "change", "mostly"}};
  for (const DrillRow& row : rows) {
    table.push_back({row.place, FormatCount(row.mix[0].total), FormatCount(row.mix[1].total),
                     SignedCount(row.mix[1].total - row.mix[0].total),
                     MainClass(row, analysis.comparing)});
  }
  if (!analysis.comparing) {
    for (std::vector<std::string>& row : table) row.erase(row.begin() + 2, row.begin() + 4);
    table[0][1] = "count";
  }
  page.Gap();
  page.Paragraph("  ", absl::StrCat(kUnits[static_cast<size_t>(basis)],
                                    by_line ? ":" : ", by loop. -lineinfo gives source lines:"));
  page.Table(table);
}

}  // namespace fpprobe::analyzer
