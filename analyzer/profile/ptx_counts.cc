#include "analyzer/profile/ptx_counts.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "analyzer/profile/program.h"
#include "analyzer/profile/ptx_scaling.h"

namespace fpprobe::analyzer {
namespace {

// Gives each operation's values to one instruction.
class ValuePlacer {
 public:
  ValuePlacer(const PtxLinks& links, Counts& counts)
      : links_(links), program_(links.program), counts_(counts) {
    for (size_t i = 0; i < program_.size(); ++i) {
      const sass::SpecialFunction function = program_.instructions[i].special_function;
      has_excuses_ |= (!program_.IsOwn(i) && !IsOfExpansion(program_, i) &&
                       program_.sequences.roles[i].kind < sass::SequenceKind::kSubnormalScaling) ||
                      function == sass::SpecialFunction::kExp2 ||
                      function == sass::SpecialFunction::kLog2 ||
                      function == sass::SpecialFunction::kCos;
    }
  }

  void Run() {
    const Counts& from = links_.run.counts;
    counts_.checked_stretches = from.checked_stretches;
    std::map<size_t, uint32_t> places;
    for (const auto& [operation, events] : from.value_events) {
      const uint32_t place = PlaceOf(operation);
      // Only logf's selection counts, and only its place tells it from a mask.
      if (links_.MeaningOf(operation).likeness == Likeness::kSelection &&
          (links_.run.origins.empty() || LikenessOf(program_, place) != Likeness::kSelection)) {
        continue;
      }
      Add(operation, events, places[operation] = place);
    }
    for (auto& [number, stretch] : counts_.checked_stretches) {
      for (const auto& [operation, seen] : std::exchange(stretch.by_instruction, {})) {
        if (!places.contains(operation)) continue;
        stretch.by_instruction[places[operation]].inputs += seen.inputs;
        stretch.by_instruction[places[operation]].results += seen.results;
      }
    }
  }

 private:
  // ptxas may have merged the operation with another, which is then most likely a near one.
  uint32_t PlaceOf(uint32_t operation) const {
    const Likeness likeness = links_.MeaningOf(operation).likeness;
    const PtxOperation& own = links_.run.operations[operation];
    const auto distance = [&](const PtxLink& link) {
      const uint32_t first = link.operations[0];
      const PtxOperation& other = links_.run.operations[first];
      return std::tuple(!links_.run.origins.empty() && first != operation,
                        std::tie(own.file, own.line) != std::tie(other.file, other.line) &&
                            !links_.run.origins.empty(),
                        links_.MeaningOf(first).likeness != likeness,
                        std::max(first, operation) - std::min(first, operation));
    };
    if (links_.list.empty()) return 0;
    const PtxLink& link = *std::ranges::min_element(links_.list, {}, distance);
    return std::ranges::max(link.instructions, {}, [&](uint32_t i) {
      return std::pair(program_.IsOwn(i), counts_.instructions[i].threads);
    });
  }

  void Add(uint32_t operation, const ValueEvents& events, uint32_t place) {
    const PtxMeaning& meaning = links_.MeaningOf(operation);
    const InstructionCounts& seen = links_.run.counts.instructions[operation];
    InstructionCounts& sum = counts_.instructions[place];
    sum.subnormal_inputs += seen.subnormal_inputs;
    sum.subnormal_results += seen.subnormal_results;
    sum.new_nonfinite_results += seen.new_nonfinite_results;
    KeepEarlier(sum.first_subnormal_input, seen.first_subnormal_input);
    KeepEarlier(sum.first_subnormal_result, seen.first_subnormal_result);
    ValueEvents& all = counts_.value_events[place];
    for (const auto amount :
         {&ValueEvents::nans, &ValueEvents::negative_infinities, &ValueEvents::flushed_results,
          &ValueEvents::underflows, &ValueEvents::saturations, &ValueEvents::zero_divisors}) {
      all.*amount += events.*amount;
    }
    if (meaning.flushes_inputs) all.flushed_inputs += seen.subnormal_inputs;
    KeepEarlier(all.first_nonfinite, events.first_nonfinite);
    KeepEarlier(all.first_flushed_result, events.first_flushed_result);
    all.is_unplaced |=
        links_.run.origins.empty() && has_excuses_ && meaning.likeness <= Likeness::kApproximation;
  }

  const PtxLinks& links_;
  const Program& program_;
  Counts& counts_;
  // Some of its FP32 instructions would make no finding of a NaN or a flush.
  bool has_excuses_ = false;
};

}  // namespace

Counts CountsFromPtx(const Program& program, const PtxRun& run, const Counts* exact) {
  const PtxLinks links(program, run);
  Counts counts = exact != nullptr ? *exact
                                   : Counts{.launches = run.counts.launches,
                                            .launched_threads = run.counts.launched_threads,
                                            .instructions = ScaleByPtx(links),
                                            .is_scaled = true};
  counts.has_ptx_values = true;
  counts.checked_launches = run.counts.checked_launches;
  counts.checked_launch_numbers = run.counts.checked_launch_numbers;
  counts.checked_types = run.checked_types;
  counts.has_all_events = true;
  ValuePlacer(links, counts).Run();
  return counts;
}

}  // namespace fpprobe::analyzer
