#include "analyzer/profile/ptx_scaling.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {
namespace {

// An operation that became exactly one instruction is a better witness than any other.
constexpr double kOneToOneWeight = 3;
// With a guard it may be from PTX that runs less often than its block, and is the last resort.
constexpr double kGuardedWeight = 0.01;
// Of a helper routine's instructions after its first branch, the part that one call runs. Zeros
// and infinities leave it early, and subnormals don't.
constexpr double kHelperShare = 0.2;
constexpr double kHelperShareWithSubnormals = 0.55;

struct Passes {
  double warps = 0;
  double threads = 0;

  Passes Times(double factor) const { return {warps * factor, threads * factor}; }
  void Add(const Passes& more) { *this = {warps + more.warps, threads + more.threads}; }
};

struct Vote {
  Passes passes;
  double weight = 0;
};

Passes MedianOf(std::vector<Vote> votes) {
  std::ranges::sort(votes, {}, [](const Vote& vote) { return vote.passes.warps; });
  double left = 0;
  for (const Vote& vote : votes) left += vote.weight / 2;
  for (const Vote& vote : votes) {
    left -= vote.weight;
    if (left <= 0) return vote.passes;
  }
  return votes.back().passes;
}

// Beside a shuffle or a vote, ptxas adds a second form for a warp that has parted, as few do.
std::vector<bool> FindCollectiveDetours(const Program& program) {
  const std::vector<sass::Block>& blocks = program.flow.blocks;
  std::vector<bool> detours(blocks.size());
  for (uint32_t i = 0; i < blocks.size(); ++i) {
    const bool gathers = std::any_of(
        program.instructions.begin() + blocks[i].begin,
        program.instructions.begin() + blocks[i].end, [](const sass::Instruction& each) {
          return each.Is(sass::Opcode::kWarpsync) || each.flow == sass::Flow::kCall;
        });
    const auto leads_aside = [&](uint32_t before) {
      const sass::Instruction& last = program.instructions[blocks[before].end - 1];
      return detours[before] ||
             (gathers && before + 1 < i && last.flow == sass::Flow::kBranch && last.conditional &&
              !last.Guarded() && last.InputPredicate() == sass::kTruePredicate);
    };
    detours[i] =
        !blocks[i].predecessors.empty() && std::ranges::all_of(blocks[i].predecessors, leads_aside);
  }
  return detours;
}

class Scaler {
 public:
  explicit Scaler(const PtxLinks& links)
      : links_(links),
        program_(links.program),
        blocks_(program_.flow.blocks),
        has_origins_(!links.run.origins.empty()),
        detours_(FindCollectiveDetours(program_)),
        votes_(blocks_.size()),
        passes_(blocks_.size()),
        counts_(program_.size()) {}

  std::vector<InstructionCounts> Run() && {
    for (const PtxLink& link : links_.list) AddVotes(link);
    for (uint32_t block = 0; block < blocks_.size(); ++block) Settle(block);
    for (const PtxLink& link : links_.list) AddDetails(link);
    for (uint32_t block = 0; block < blocks_.size(); ++block) {
      if (program_.flow.IsRoutineEntry(block) && block != 0 && votes_[block].empty()) {
        FillHelper(block);
      }
    }
    return std::move(counts_);
  }

 private:
  InstructionCounts SumOf(const PtxLink& link) const {
    InstructionCounts sum;
    for (const uint32_t operation : link.operations) {
      for (const auto field : {&InstructionCounts::warps, &InstructionCounts::active_threads,
                               &InstructionCounts::threads}) {
        sum.*field += links_.run.counts.instructions[operation].*field;
      }
    }
    return sum;
  }

  // How many executions of the link's operations each block holds.
  std::map<uint32_t, double> CopiesOf(const PtxLink& link) const {
    std::map<std::pair<uint32_t, sass::Opcode>, double> by_opcode;
    for (const uint32_t i : link.instructions) {
      const uint32_t block = program_.flow.block_of[i];
      if (detours_[block]) continue;
      ++by_opcode[{block,
                   link.is_one_to_one ? sass::Opcode::kUnknown : program_.instructions[i].opcode}];
    }
    // Each execution has each of the opcodes, and some of them several times.
    std::map<uint32_t, double> copies;
    for (const auto& [place, count] : by_opcode) {
      double& fewest = copies.try_emplace(place.first, count).first->second;
      fewest = std::min(fewest, count);
    }
    return copies;
  }

  // How well the instruction tells how often its block ran.
  double WeightOf(const PtxLink& link, uint32_t index) const {
    const sass::Instruction& instruction = program_.instructions[index];
    if (link.is_one_to_one) return instruction.Guarded() ? kGuardedWeight : kOneToOneWeight;
    // A copy is mostly optimised away, and lends its place to what ptxas adds nearby.
    const bool tells =
        has_origins_ &&
        links_.MeaningOf(link.operations[0]).instruction_class != sass::InstructionClass::kMove &&
        !IsOfExpansion(program_, index) &&
        instruction.instruction_class != sass::InstructionClass::kTensor &&
        (!instruction.Guarded() || instruction.flow == sass::Flow::kBranch ||
         instruction.flow == sass::Flow::kExit);
    return tells ? 1 : 0;
  }

  // The copies share the count by their static estimates. Of a loop that ptxas has unrolled
  // several ways, the longest body does most of the work.
  void AddVotes(const PtxLink& link) {
    constexpr double kLeastWeight = 1e-3;
    std::map<uint32_t, double> shares = CopiesOf(link);
    double all = 0;
    for (auto& [block, share] : shares) {
      const double copies = share;
      share = std::max(program_.weights[blocks_[block].begin], kLeastWeight) *
              (has_origins_ && blocks_[block].loop ? copies * copies : 1);
      all += share * copies;
    }
    const InstructionCounts sum = SumOf(link);
    std::map<uint32_t, double> weights;
    for (const uint32_t i : link.instructions) {
      double& weight = weights[program_.flow.block_of[i]];
      weight = std::max(weight, WeightOf(link, i));
    }
    for (const auto& [block, share] : shares) {
      if (weights[block] == 0) continue;
      votes_[block].push_back(
          {Passes{sum.warps, sum.active_threads}.Times(share / all), weights[block]});
    }
  }

  // No thread passes through a block more often than through this earlier one.
  std::optional<uint32_t> BoundOf(uint32_t block) const {
    if (const std::optional<uint32_t> loop = blocks_[block].loop) {
      const uint32_t header = program_.flow.loops[*loop].header;
      return header < block && !votes_[header].empty() ? std::optional(header) : std::nullopt;
    }
    return blocks_[block].routine == 0 && block != 0 ? std::optional(0U) : std::nullopt;
  }

  Passes FromPredecessors(uint32_t block) const {
    Passes most;
    for (const uint32_t before : blocks_[block].predecessors) {
      Passes passes = passes_[before];
      const double weight = program_.weights[blocks_[before].begin];
      if (weight > 0 && (!has_origins_ || blocks_[before].loop != blocks_[block].loop)) {
        passes = passes.Times(program_.weights[blocks_[block].begin] / weight);
      }
      if (before < block && passes.warps > most.warps) most = passes;
    }
    return most;
  }

  void Settle(uint32_t block) {
    if (!blocks_[block].reachable || detours_[block]) return;
    const uint32_t begin = blocks_[block].begin;
    Passes& passes = passes_[block];
    if (IsOfExpansion(program_, begin) && program_.sequences.roles[begin].slow_path) return;
    passes = votes_[block].empty() ? FromPredecessors(block) : MedianOf(votes_[block]);
    const double launched = links_.run.counts.launched_threads.value_or(0);
    if (block == 0 && !blocks_[0].loop && launched > 0) {
      passes = {launched / std::max<double>(1, program_.lanes[0].active), launched};
    }
    // What was hoisted out of a loop votes for the loop's count.
    const std::optional<uint32_t> bound = BoundOf(block);
    if (bound && passes.threads > passes_[*bound].threads) {
      passes = passes.Times(passes_[*bound].threads / passes.threads);
    }
    for (uint32_t i = begin; i < blocks_[block].end; ++i) Set(i, passes);
  }

  void Set(uint32_t index, const Passes& passes) {
    counts_[index] = {passes.warps, passes.threads, passes.threads};
  }

  void AddDetails(const PtxLink& link) {
    double active = 0;
    for (const auto& [block, copies] : CopiesOf(link)) active += copies * passes_[block].threads;
    if (active == 0) return;
    const double guarded_share = std::min(SumOf(link).threads / active, 1.0);
    for (const uint32_t i : link.instructions) {
      if (program_.instructions[i].Guarded() && (has_origins_ || link.is_one_to_one)) {
        counts_[i].threads = counts_[i].active_threads * guarded_share;
      }
      if (!link.is_one_to_one) continue;
      AddPattern(link, i);
      if (IsOfExpansion(program_, i)) AddSlowArm(link, i, counts_[i].active_threads / active);
    }
  }

  // ptxas may have joined several accesses into a wider one, which has another pattern.
  void AddPattern(const PtxLink& link, uint32_t index) {
    InstructionCounts& ran = counts_[index];
    for (const uint32_t operation : link.operations) {
      const PtxMeaning& meaning = links_.MeaningOf(operation);
      if (meaning.access_bytes != program_.instructions[index].access_bytes &&
          meaning.likeness != Likeness::kConstantLoad) {
        continue;
      }
      const InstructionCounts& seen = links_.run.counts.instructions[operation];
      ran.measured_requests += seen.measured_requests;
      ran.measured_threads += seen.measured_threads;
      ran.measured_spread += seen.measured_spread;
    }
  }

  void AddSlowArm(const PtxLink& link, uint32_t anchor, double share) {
    Passes slow;
    for (const uint32_t operation : link.operations) {
      const PtxOperation& each = links_.run.operations[operation];
      slow.Add({each.slow_warps, each.slow_threads});
      slow_threads_ += share * each.slow_threads;
      slow_subnormals_ +=
          share *
          std::min(each.slow_threads, links_.run.counts.instructions[operation].subnormal_inputs);
    }
    const std::optional<uint32_t> sequence = program_.sequences.roles[anchor].sequence;
    const std::optional<uint32_t> entry = program_.sequences.list[sequence.value()].slow_entry;
    if (!entry) return;
    for (uint32_t i = *entry; i < program_.size() && program_.sequences.roles[i].slow_path &&
                              program_.sequences.roles[i].sequence == sequence;
         ++i) {
      Set(i, slow.Times(share));
    }
  }

  // A routine of ptxas's own, of which no PTX tells.
  void FillHelper(uint32_t entry) {
    const uint32_t routine = blocks_[entry].routine;
    Passes calls;
    for (const sass::Block& block : blocks_) {
      const InstructionCounts& call = counts_[block.end - 1];
      if (block.callee == routine && call.threads > 0) calls.Add({call.warps, call.threads});
    }
    const double share = std::lerp(kHelperShare, kHelperShareWithSubnormals,
                                   slow_threads_ > 0 ? slow_subnormals_ / slow_threads_ : 1);
    for (uint32_t block = entry; block < blocks_.size() && blocks_[block].routine == routine;
         ++block) {
      if (!blocks_[block].reachable || !votes_[block].empty()) continue;
      for (uint32_t i = blocks_[block].begin; i < blocks_[block].end; ++i) {
        Set(i, calls.Times(block == entry ? 1 : share));
      }
    }
  }

  const PtxLinks& links_;
  const Program& program_;
  const std::vector<sass::Block>& blocks_;
  const bool has_origins_;
  const std::vector<bool> detours_;  // By block, as are the next two.
  std::vector<std::vector<Vote>> votes_;
  std::vector<Passes> passes_;
  std::vector<InstructionCounts> counts_;
  double slow_threads_ = 0;
  double slow_subnormals_ = 0;  // Those of them that had such an operand.
};

}  // namespace

std::vector<InstructionCounts> ScaleByPtx(const PtxLinks& links) { return Scaler(links).Run(); }

}  // namespace fpprobe::analyzer
