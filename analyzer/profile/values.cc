#include "analyzer/profile/values.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "analyzer/profile/discards.h"
#include "analyzer/profile/program.h"
#include "analyzer/profile/ptx_links.h"
#include "analyzer/profile/sampled_counts.h"
#include "analyzer/profile/value_roles.h"
#include "sass/isa/float_operations.h"

namespace fpprobe::analyzer {
namespace {

using FaultKind = ValueFault::Kind;

constexpr std::array kAmounts = {&ValueCounts::inputs,
                                 &ValueCounts::results,
                                 &ValueCounts::flushed_inputs,
                                 &ValueCounts::flushed_results,
                                 &ValueCounts::underflows,
                                 &ValueCounts::saturations,
                                 &ValueCounts::new_nonfinite_results};

void Accumulate(ValueCounts& sum, const ValueCounts& more) {
  for (const auto amount : kAmounts) sum.*amount += more.*amount;
}

bool IsEmpty(const ValueCounts& counts) {
  return std::ranges::all_of(kAmounts, [&](auto amount) { return counts.*amount == 0; });
}

void NoteOnset(uint64_t launch, std::optional<uint64_t>& first) {
  if (launch > 0) first = std::min(launch, first.value_or(launch));
}

// A fault's lines: by the launch in which each was first seen, and with NaNs after the infinities
// that they may come from.
class FaultLines {
 public:
  void Add(const SourceLine& line, uint64_t launch, FaultKind kind, double count) {
    const Rank rank = {launch != 0 ? launch : UINT64_MAX, kind == FaultKind::kNan, -count};
    if (line.known()) ranked_.emplace_back(rank, line);
  }

  std::vector<SourceLine> First() && {
    constexpr size_t kMostLines = 3;
    std::ranges::sort(ranked_);
    std::vector<SourceLine> lines;
    for (const auto& [rank, line] : ranked_) {
      if (lines.size() < kMostLines && std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
    return lines;
  }

 private:
  using Rank = std::tuple<uint64_t, bool, double>;
  std::vector<std::pair<Rank, SourceLine>> ranked_;
};

class ValueProfiler {
 public:
  ValueProfiler(const Program& program, const Counts& counts, DenormalMode mode)
      : program_(program),
        counts_(counts),
        mode_(mode),
        discards_(program, counts),
        roles_(program) {}

  void Add(uint32_t index, const ValueEvents& events) {
    const InstructionCounts& seen = counts_.instructions[index];
    if (sass::IsWarpgroupProduct(program_.instructions[index].opcode))
      return AddAccumulators(index);
    const Discarded discarded = discards_.Of(index);
    if (discarded.all) return;
    const std::map<FaultKind, double> nonfinite = OwnNonfinite(index, events);
    ValueCounts all{.inputs = seen.subnormal_inputs,
                    .results = seen.subnormal_results,
                    .flushed_inputs = counts_.has_ptx_values ? events.flushed_inputs
                                      : Flushes(index)       ? seen.subnormal_inputs
                                                             : 0,
                    .flushed_results = events.flushed_results,
                    .new_nonfinite_results = seen.new_nonfinite_results,
                    .underflows = events.underflows,
                    .saturations = events.saturations};
    ValueCounts own = OwnPart(index, all);
    own.new_nonfinite_results = 0;
    for (const auto& [kind, count] : nonfinite) own.new_nonfinite_results += count;
    for (const auto amount : kAmounts) all.*amount = std::max(all.*amount - own.*amount, 0.0);
    Accumulate(profile_.scratch, all);

    AddNonfiniteFault(index, events, nonfinite, discarded);
    AddFlushFault(index, events, own, discarded);
    for (const auto amount : kAmounts) {
      const double doubtful = std::min(own.*amount, discarded.at_most);
      profile_.doubtful.*amount += doubtful;
      own.*amount -= doubtful;
    }
    AddOwn(index, own);
  }

  ValueProfile Finish() && {
    const auto per_launch = [&](ValueCounts& sum) {
      for (const auto amount : kAmounts) sum.*amount /= counts_.checked_launches;
    };
    profile_.flushable /= counts_.checked_launches;
    for (ValueCounts* sum : {&profile_.own, &profile_.scratch, &profile_.doubtful})
      per_launch(*sum);
    for (auto& [line, sum] : profile_.by_line) per_launch(sum);
    profile_.nonfinite.lines = std::move(nonfinite_lines_).First();
    profile_.flushed.lines = std::move(flushed_lines_).First();
    return std::move(profile_);
  }

  // Of an instruction's subnormal inputs and results, the parts that are the program's own.
  const std::map<size_t, std::pair<double, double>>& own_shares() const { return own_shares_; }

 private:
  // A tile may reach beyond its matrix, and nothing tells which of its results are stored.
  void AddAccumulators(uint32_t index) {
    const InstructionCounts& seen = counts_.instructions[index];
    profile_.doubtful.results += seen.subnormal_results;
    if (seen.new_nonfinite_results == 0) return;
    profile_.nonfinite.has_doubtful = true;
    profile_.nonfinite_accumulators[program_.lines[index]] +=
        seen.new_nonfinite_results / counts_.checked_launches;
  }

  bool IsFp32(uint32_t index) const {
    const sass::Instruction& instruction = program_.instructions[index];
    return instruction.sources[0].type == sass::ValueType::kFp32 ||
           instruction.destination.type == sass::ValueType::kFp32;
  }

  bool Flushes(uint32_t index) const {
    const sass::Instruction& instruction = program_.instructions[index];
    return instruction.FlushesInputs() || FlushesConvertedDouble(instruction);
  }

  // It has the values of a division or a root, and not those of one step of it.
  bool IsWholeOperation(uint32_t index) const {
    return counts_.has_ptx_values && IsOfExpansion(program_, index);
  }

  ValueCounts OwnPart(uint32_t index, const ValueCounts& all) const {
    // A selection is only checked for what logf does with one.
    if (program_.instructions[index].Is(sass::Opcode::kFsel)) return {};
    if (program_.IsOwn(index) || IsWholeOperation(index)) return all;
    if (!program_.sequences.roles[index].reads_operands) return {};
    // Whether the operation as a whole flushes is up to the mode, not to this one instruction.
    const bool flushes = IsFp32(index) && mode_ == DenormalMode::kFlushed;
    return {.inputs = all.inputs, .flushed_inputs = flushes ? all.inputs : 0};
  }

  std::map<FaultKind, double> OwnNonfinite(uint32_t index, const ValueEvents& events) const {
    const InstructionCounts& seen = counts_.instructions[index];
    const double infinities = std::max(seen.new_nonfinite_results - events.nans, 0.0);
    if (IsWholeOperation(index)) {
      return {{FaultKind::kNan, events.nans},
              {FaultKind::kInfinity, std::max(infinities - events.zero_divisors, 0.0)},
              {FaultKind::kZeroDivisor, events.zero_divisors}};
    }
    const Witness witness = roles_.WitnessOf(index);
    if (witness == Witness::kOfZeroDivisors) {
      // The approximate reciprocal of a subnormal is infinite too.
      return {{FaultKind::kZeroDivisor, std::max(infinities - seen.subnormal_inputs, 0.0)}};
    }
    if (!counts_.has_all_events) {
      return {{FaultKind::kNanOrInfinity, witness == Witness::kOfAll ? infinities : 0}};
    }
    const auto tells = [&](Witness of) { return witness == of || witness == Witness::kOfAll; };
    return {{FaultKind::kNan, tells(Witness::kOfNans) ? events.nans : 0},
            {FaultKind::kInfinity, tells(Witness::kOfInfinities) ? infinities : 0}};
  }

  void AddToFault(uint32_t index, FaultKind kind, double count, uint64_t launch,
                  const Discarded& discarded) {
    const bool is_flush = kind >= FaultKind::kFlushedInput;
    ValueFault& fault = is_flush ? profile_.flushed : profile_.nonfinite;
    if (count <= 0) return;
    // Discarded lanes were estimated from their share, so allow for its rounding.
    if (counts_.value_events.at(index).is_unplaced ||
        (count < discarded.at_most + discarded.unsampled + 0.5 &&
         discarded.at_most + discarded.unsampled > 0)) {
      fault.has_doubtful = true;
      return;
    }
    fault.per_launch[kind] += (count - discarded.at_most) / counts_.checked_launches;
    NoteOnset(launch, fault.first_launch);
    (is_flush ? flushed_lines_ : nonfinite_lines_).Add(program_.lines[index], launch, kind, count);
  }

  void AddNonfiniteFault(uint32_t index, const ValueEvents& events,
                         const std::map<FaultKind, double>& nonfinite, const Discarded& discarded) {
    for (const auto& [kind, count] : nonfinite) {
      const bool is_infinity = kind == FaultKind::kInfinity || kind == FaultKind::kNanOrInfinity;
      // Estimates are rounded one by one.
      const bool is_mask =
          roles_.MayOverflowMask(index) && events.negative_infinities > 0 &&
          count - events.negative_infinities <= (counts_.sampling ? counts_.checked_launches : 0);
      if (is_infinity && (is_mask || roles_.IsAbsorbed(index))) continue;
      AddToFault(index, kind, count, events.first_nonfinite, discarded);
    }
  }

  void AddFlushFault(uint32_t index, const ValueEvents& events, const ValueCounts& own,
                     const Discarded& discarded) {
    if (own.flushed_inputs + own.flushed_results == 0 || roles_.FlushesHarmlessly(index)) return;
    AddToFault(index, FaultKind::kFlushedInput, own.flushed_inputs,
               counts_.instructions[index].first_subnormal_input, discarded);
    AddToFault(index, FaultKind::kFlushedResult, own.flushed_results, events.first_flushed_result,
               discarded);
  }

  void AddOwn(uint32_t index, const ValueCounts& own) {
    if (IsEmpty(own)) return;
    const InstructionCounts& seen = counts_.instructions[index];
    if (own.inputs > 0) NoteOnset(seen.first_subnormal_input, profile_.first_launch);
    if (own.results > 0) NoteOnset(seen.first_subnormal_result, profile_.first_launch);
    if (own.flushed_results > 0) {
      NoteOnset(counts_.value_events.at(index).first_flushed_result, profile_.first_launch);
    }
    own_shares_[index] = {own.inputs > 0 ? own.inputs / seen.subnormal_inputs : 0,
                          own.results > 0 ? own.results / seen.subnormal_results : 0};
    const bool has_narrow_result =
        program_.instructions[index].Is(sass::Opcode::kF2fp) ||
        program_.instructions[index].destination.type == sass::ValueType::kFp16;
    if (IsFp32(index)) {
      profile_.flushable += own.inputs - own.flushed_inputs + (has_narrow_result ? 0 : own.results);
    }
    Accumulate(profile_.own, own);
    if (program_.lines[index].known()) Accumulate(profile_.by_line[program_.lines[index]], own);
  }

  const Program& program_;
  const Counts& counts_;
  const DenormalMode mode_;
  const Discards discards_;
  const ValueRoles roles_;
  ValueProfile profile_;
  FaultLines nonfinite_lines_;
  FaultLines flushed_lines_;
  std::map<size_t, std::pair<double, double>> own_shares_;
};

void FindLastCleanLaunch(const Counts& counts, ValueProfile& profile) {
  const auto first = counts.checked_launch_numbers.find(profile.first_launch.value_or(0));
  if (!profile.first_launch || first == counts.checked_launch_numbers.begin()) return;
  profile.had_earlier_probes = true;
  if (WouldHaveShownSubnormals(counts, *std::prev(first), *first)) {
    profile.last_clean_launch = *std::prev(first);
  }
}

}  // namespace

std::optional<ValueProfile> ProfileValues(const Program& program, const Counts& counts,
                                          DenormalMode mode) {
  if (counts.checked_launches == 0) return std::nullopt;
  ValueProfile profile;
  std::map<size_t, std::pair<double, double>> own_shares;
  // Most kernels meet no such value, and are spared the study of their data flow.
  if (!counts.value_events.empty()) {
    ValueProfiler profiler(program, counts, mode);
    for (const auto& [index, events] : counts.value_events) profiler.Add(index, events);
    own_shares = profiler.own_shares();
    profile = std::move(profiler).Finish();
  }
  FindLastCleanLaunch(counts, profile);
  for (const auto& [number, stretch] : counts.checked_stretches) {
    StretchValues values{.first_launch = stretch.first_launch, .launches = stretch.launches};
    for (const auto& [index, seen] : stretch.by_instruction) {
      values.inputs += own_shares[index].first * seen.inputs / stretch.launches;
      values.results += own_shares[index].second * seen.results / stretch.launches;
    }
    profile.over_run.push_back(values);
  }
  return profile;
}

UncheckedValues FindUncheckedValues(const Program& program, const Counts* counts) {
  const bool was_checked = counts != nullptr && counts->checked_launches > 0;
  UncheckedValues unchecked;
  std::bitset<sass::kCheckedTypeCount> seen;
  for (size_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& instruction = program.instructions[i];
    const InstructionCounts* ran = was_checked ? &counts->instructions[i] : nullptr;
    if (!program.Reachable(i) || (ran != nullptr && ran->warps == 0) ||
        program.sequences.roles[i].kind == sass::SequenceKind::kIntegerDivision) {
      continue;
    }
    const auto types = sass::CheckedTypesOf(instruction);
    unchecked.types |= types;
    if (ran == nullptr) continue;
    if (ran->unseen_warps == 0) seen |= types & counts->checked_types;
    unchecked.flushed_results |= !counts->has_all_events && instruction.ftz && program.IsOwn(i) &&
                                 sass::FloatWorkOf(instruction).flushes_results;
  }
  unchecked.types &= ~seen;
  return unchecked;
}

std::vector<std::string> NamesOfTypes(const UncheckedValues& unchecked) {
  constexpr std::array<const char*, sass::kCheckedTypeCount> kNames = {
      "fp64", "fp32", "fp16", "bf16", "fp8", "tensor", "tensor", "atomic"};
  std::vector<std::string> names;
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (unchecked.types[i] && (names.empty() || names.back() != kNames[i]))
      names.emplace_back(kNames[i]);
  }
  return names;
}

std::string ListUnchecked(const UncheckedValues& unchecked) {
  std::vector<std::string> names = NamesOfTypes(unchecked);
  if (unchecked.flushed_results) names.emplace_back("flushed results");
  return absl::StrJoin(names, ", ");
}

}  // namespace fpprobe::analyzer
