#include "analyzer/report/text_drill_down.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/match/aligned_lines.h"
#include "analyzer/report/waits.h"
#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostDrilledLines = 40;

struct DrillRow {
  std::string place;
  Sides<Mix> mix;
  Sides<TimeShares> time;
};

// One side's figures, on the basis that both share.
struct DrillSide {
  const CodeProfile* code = nullptr;
  const KernelMix* mix = nullptr;
  double unit = 1;           // What turns the mix into the table's unit.
  LineTimes times{nullptr};  // Unknown in a table by loop.
};

DrillSide SideOn(Basis basis, const CodeProfile& code, bool per_thread) {
  if (basis != Basis::kExecuted) return {&code, code.MixOn(basis)};
  const Workload& work = *code.executed_work;
  const double threads = per_thread ? work.threads : 1;
  if (work.scaled) return {&code, &*code.executed_mix, 1 / std::max(1.0, threads)};
  return {&code, &*code.executed_mix,
          work.total.instructions / std::max(1.0, code.executed_mix->all.total * threads)};
}

// Whatever the rows leave out goes into a last one, so that they add up.
void AddRest(const Sides<DrillSide>& sides, const char* title, std::vector<DrillRow>& rows) {
  constexpr double kRounding = 1e-9;
  DrillRow rest{title};
  bool any = false;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (sides[side].code == nullptr) continue;
    rest.mix[side].AddScaled(sides[side].mix->all, sides[side].unit);
    const double all = rest.mix[side].total;
    for (const DrillRow& row : rows) rest.mix[side].AddScaled(row.mix[side], -1);
    if (rest.mix[side].total <= kRounding * all) rest.mix[side] = {};
    rest.time[side] = sides[side].times.all();
    for (const DrillRow& row : rows) rest.time[side].Add(row.time[side], -1);
    if (rest.time[side].Sum() <= kRounding) rest.time[side] = {};
    any |= rest.mix[side].total > 0 || rest.time[side].Sum() > 0;
  }
  if (any) rows.push_back(rest);
}

std::vector<DrillRow> RowsByLine(const KernelEntry& kernel, Basis basis,
                                 const Sides<DrillSide>& sides) {
  // A line that takes much of the time counts as if it had as much of the instructions.
  double most = 0;
  for (const DrillSide& side : sides) {
    if (side.code != nullptr) most = std::max(most, side.mix->all.total * side.unit);
  }
  const auto size = [&](const DrillRow& row) {
    return std::max(
        {row.mix[0].total, row.mix[1].total, most * row.time[0].Sum(), most * row.time[1].Sum()});
  };
  std::vector<DrillRow> rows;
  std::vector<double> sizes;
  for (const AlignedLine& line : AlignLines(kernel.profiles(), basis)) {
    DrillRow& row = rows.emplace_back(DrillRow{FormatAlignedLine(line, kernel)});
    for (size_t side = 0; side < sides.size(); ++side) {
      row.mix[side].AddScaled(line.mix[side], sides[side].unit);
      row.time[side] = sides[side].times.On(line.lines[side]);
    }
    sizes.push_back(size(row));
  }
  std::ranges::sort(sizes, std::greater());
  const double too_small = sizes.size() > kMostDrilledLines ? sizes[kMostDrilledLines] : 0;
  std::erase_if(rows, [&](const DrillRow& row) { return size(row) <= too_small; });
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
      row.mix[side].AddScaled(loop.mix, sides[side].unit);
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

// "12.0 µs → 300 µs", and what warps mostly do there on the side where it takes longer.
Page::Row TimeCells(const DrillRow& row, const Sides<DrillSide>& sides, size_t side_count) {
  std::vector<std::string> times;
  Sides<double> amounts = {};
  for (size_t side = 0; side < side_count; ++side) {
    const LineTimes& own = sides[side].times;
    const double share = row.time[side].Sum();
    amounts[side] = own.Amount(share);
    times.push_back(sides[side].code != nullptr && !own.known() ? "?"
                    : share > 0                                 ? own.Format(share)
                                                                : "-");
  }
  const TimeShares& longer = row.time[amounts[1] > amounts[0] ? 1 : 0];
  return {absl::StrJoin(times, " → "), longer.Sum() > 0 ? NameOf(longer.Main()) : ""};
}

}  // namespace

void WriteDrillDown(const Analysis& analysis, const KernelEntry& kernel, Page& page) {
  static constexpr std::array kUnits = {"Instructions in the code (static)",
                                        "Samples of instructions being issued",
                                        "Instructions executed"};
  bool by_line = true;
  for (const std::optional<KernelProfile>& profile : kernel.sides) {
    if (!profile) continue;
    if (!profile->code) return;
    by_line &= profile->HasSourceLines();
  }
  const bool of_ptx = kernel.SharedBasis() == Basis::kExecuted && kernel.any().HasPtxCounts();
  // PTX operations are in no loop of the machine code.
  const Basis basis = of_ptx && !by_line ? Basis::kStatic : kernel.SharedBasis();
  // Where the sides divide the work among other numbers of threads, a thread's says little.
  const auto& [a, b] = kernel.sides;
  const bool per_thread = !a || !b || a->code->work().threads == b->code->work().threads;
  Sides<DrillSide> sides;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (!kernel.sides[side]) continue;
    sides[side] = SideOn(basis, *kernel.sides[side]->code, per_thread);
    if (by_line) sides[side].times = LineTimes(&*kernel.sides[side]);
  }
  const bool has_times = sides[0].times.known() || sides[1].times.known();
  std::vector<DrillRow> rows =
      by_line ? RowsByLine(kernel, basis, sides) : RowsByLoop(sides, basis);
  std::vector<DrillRow> all;
  AddRest(sides, "all", all);
  rows.insert(rows.end(), all.begin(), all.end());

  const char* place = by_line                     ? "Line"
                      : basis == Basis::kExecuted ? "Loop, largest first: address ×trips"
                                                  : "Loop, largest first: address";
  std::vector<std::vector<std::string>> table = {{place, "a", "b", "change", "mostly"}};
  if (has_times) table[0].insert(table[0].end(), {"time", "state"});
  for (const DrillRow& row : rows) {
    table.push_back({row.place, FormatCount(row.mix[0].total), FormatCount(row.mix[1].total),
                     SignedCount(row.mix[1].total - row.mix[0].total),
                     MainClass(row, analysis.comparing)});
    if (has_times) {
      std::ranges::move(TimeCells(row, sides, analysis.SideCount()),
                        std::back_inserter(table.back()));
    }
  }
  if (!analysis.comparing) {
    for (std::vector<std::string>& row : table) row.erase(row.begin() + 2, row.begin() + 4);
    table[0][1] = "count";
  }
  page.Gap();
  page.Paragraph("  ", absl::StrCat(of_ptx && by_line ? "PTX operations executed"
                                                      : kUnits[static_cast<size_t>(basis)],
                                    basis != Basis::kExecuted ? ""
                                    : per_thread              ? " per thread"
                                                              : " per launch",
                                    has_times ? ", and each line's part of the average launch" : "",
                                    by_line ? ":" : ", by loop. -lineinfo gives source lines:"));
  page.Table(table);
}

}  // namespace fpprobe::analyzer
