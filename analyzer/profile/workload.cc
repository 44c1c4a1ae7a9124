#include "analyzer/profile/workload.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "analyzer/profile/mix.h"
#include "analyzer/profile/program.h"
#include "analyzer/profile/rates.h"
#include "analyzer/profile/sampled_counts.h"
#include "sass/analysis/data_flow.h"

namespace fpprobe::analyzer {
namespace {

double AverageThreads(const KernelRun& run) {
  double launches = 0;
  for (const auto& [shape, times] : run.shapes) launches += times.launches;
  if (launches > 0) return run.LaunchedThreads() / launches;
  return run.counts ? run.counts->launched_threads.value_or(0) / run.counts->launches : 0;
}

// A block's instructions all run equally often, so their few samples are pooled.
std::vector<double> SampledWeights(const Program& program, const Samples& samples) {
  std::vector<double> weights(program.size());
  for (const sass::Block& block : program.flow.blocks) {
    const double sum = std::accumulate(samples.issuing.begin() + block.begin,
                                       samples.issuing.begin() + block.end, 0.0);
    std::fill(weights.begin() + block.begin, weights.begin() + block.end,
              sum / (block.end - block.begin));
  }
  return weights;
}

double HotCodeBytes(const std::vector<InstructionCounts>& counts) {
  constexpr double kHotShare = 0.9;
  std::vector<double> issues(counts.size());
  std::ranges::transform(counts, issues.begin(), &InstructionCounts::warps);
  std::ranges::sort(issues, std::greater());
  std::partial_sum(issues.begin(), issues.end(), issues.begin());
  const auto enough = std::ranges::lower_bound(issues, kHotShare * issues.back());
  return static_cast<double>(enough - issues.begin() + 1) * sass::kInstructionBytes;
}

void TallyScaffolding(const Program& program, size_t index, const InstructionCounts& ran,
                      Tallies& tallies) {
  switch (program.scaffolding[index]) {
    case Scaffold::kBackEdge:
      tallies.back_edges += ran.active_threads;
      break;
    case Scaffold::kCall:
      tallies.calls += ran.threads;
      if (!program.BlockOf(index).callee) tallies.indirect_calls += ran.threads;
      break;
    case Scaffold::kCheck:
      tallies.checks += ran.active_threads;
      break;
    case Scaffold::kReport:
      tallies.reports += ran.threads;
      break;
    default:
      break;
  }
}

void TallyHardware(const sass::Instruction& instruction, const InstructionCounts& ran,
                   Tallies& tallies) {
  using enum sass::InstructionClass;
  if (LeavesTheSm(instruction) && instruction.access_bytes == 0) {
    tallies.unsized_accesses += ran.threads;
  }
  if (!IsArithmetic(instruction)) return;
  const double operations = ran.threads * (sass::IsFusedMultiplyAdd(instruction.opcode) ? 2 : 1);
  if (ClassOf(instruction) == kFp16) tallies.fp16_operations += 2 * operations;
  if (ClassOf(instruction) == kFp32) tallies.fp32_operations += operations;
  if (ClassOf(instruction) == kFp64) tallies.fp64_operations += operations;
}

void TallyInstruction(const Program& program, size_t index, Purpose purpose,
                      const InstructionCounts& ran, Tallies& tallies) {
  using enum sass::InstructionClass;
  const sass::Instruction& instruction = program.instructions[index];
  TallyHardware(instruction, ran, tallies);
  if (!program.IsOwn(index)) return;
  TallyScaffolding(program, index, ran, tallies);
  if (sass::IsWideComparison(instruction)) tallies.wide_comparisons += ran.threads;
  if (sass::IsIndexedLocalAccess(instruction)) tallies.indexed_local_accesses += ran.threads;
  if (sass::WaitsForMatrixProducts(instruction)) tallies.matrix_waits += ran.warps;
  if (const auto product = sass::MatrixProductOf(instruction)) {
    tallies.matrix_multiplications[product->type] += ran.warps * product->multiplications;
    tallies.matrix_instructions += ran.warps;
    if (product->asynchronous) tallies.asynchronous_matrix_instructions += ran.warps;
  }
  if (program.scaffolding[index] != Scaffold::kNone) return;

  double steps = 0;
  if (IsArithmetic(instruction) || ClassOf(instruction) == kSpecialFunction) {
    steps = ran.threads * (sass::IsFusedMultiplyAdd(instruction.opcode) ? 2 : 1);
    if (ClassOf(instruction) == kFp16 && purpose != Purpose::kScalarHalves) {
      tallies.half_pairs += ran.threads;
      tallies.arithmetic += steps;
    }
    if (purpose != Purpose::kConversionFlush) tallies.arithmetic += steps;
    if (ClassOf(instruction) == kFp64) tallies.fp64_arithmetic += steps;
  } else if (purpose == Purpose::kBase && !instruction.uniform &&
             !sass::MovedOperand(instruction) &&
             (ClassOf(instruction) == kInteger || ClassOf(instruction) == kFp32)) {
    tallies.other_steps += steps = ran.threads;
  } else if (AccessKindOf(instruction)) {
    steps = ran.threads * std::max(1, instruction.access_bytes / 4);
  }
  (program.in_loop[index] ? tallies.steps_in_loops : tallies.straight_steps) += steps;
}

// Each of the compiler's sequences is one operation of the program's, however long it is.
void TallySequences(const Program& program, const std::vector<InstructionCounts>& counts,
                    Tallies& tallies) {
  for (const sass::Sequence& sequence : program.sequences.list) {
    if (sequence.kind == sass::SequenceKind::kSubnormalScaling) continue;
    const double threads = counts[sequence.anchor].threads;
    (sequence.kind == sass::SequenceKind::kIntegerDivision ? tallies.integer_divisions
                                                           : tallies.arithmetic) += threads;
    (program.in_loop[sequence.anchor] ? tallies.steps_in_loops : tallies.straight_steps) += threads;
  }
}

// L1 looks up one line a cycle. Probes count sectors, so the lines are inferred: four neighbouring
// sectors share one, and 32 are likely to have one each.
double L1Cycles(double sectors, double least_sectors) {
  constexpr double kLineSectors = kL1BytesPerCycle / kSectorBytes;
  return std::max(
      {std::max(1.0, least_sectors / kLineSectors) + (sectors - least_sectors) / kLineSectors,
       (sectors - least_sectors) * sectors / (kWarpLanes - least_sectors + 1)});
}

// Fits `demand` to the best pattern for these accesses, and returns what their own adds.
Demand SplitOffPattern(const Accesses& accesses, bool shared, Demand& demand) {
  Demand added;
  if (accesses.requests == 0) return added;
  const double each = accesses.PerRequest();
  const double least = accesses.least_transactions / accesses.requests;
  const double best_cycles = shared ? least : L1Cycles(least, least);
  const double more_cycles = ((shared ? each : L1Cycles(each, least)) - best_cycles);
  demand[Resource::kLoadStore] = kSchedulersPerSm * accesses.requests * best_cycles;
  added[Resource::kLoadStore] = kSchedulersPerSm * accesses.requests * more_cycles;
  added[Resource::kLatency] = accesses.requests * more_cycles;
  if (shared) return added;
  demand[Resource::kSectors] = accesses.least_transactions;
  // A sector whose other words the thread goes on to read comes from further away only once.
  added[Resource::kSectors] = accesses.lasting_transactions - accesses.least_transactions;
  return added;
}

// The least number of times that a swap in a loop was tried again. One whose address moves on, as
// in a hash table, is never that.
double RetriesOf(const Program& program, uint32_t swap,
                 const std::vector<InstructionCounts>& counts) {
  const sass::ControlFlow& flow = program.flow;
  const sass::Loop& loop = flow.loops[program.BlockOf(swap).loop.value()];
  const auto in_loop = [&](uint32_t block) {
    return std::ranges::binary_search(loop.blocks, block);
  };
  const sass::Definitions address = sass::DataFlow(program.instructions, flow)
                                        .Reaching(swap, program.instructions[swap].Address().value);
  for (const uint32_t writer : address.instructions) {
    if (in_loop(flow.block_of[writer])) return 0;
  }
  double retries = counts[swap].threads;
  for (const uint32_t block : flow.blocks[loop.header].predecessors) {
    if (!in_loop(block)) retries -= counts[flow.blocks[block].begin].active_threads;
  }
  return std::max(0.0, retries);
}

}  // namespace

const char* NameOf(Basis basis) {
  static constexpr std::array kNames = {"static", "sampled", "executed"};
  return kNames[static_cast<size_t>(basis)];
}

void Spending::Add(const Spending& other) {
  in_code += other.in_code;
  instructions += other.instructions;
  cycles += other.cycles;
  cycles_error += other.cycles_error;
  straight_cycles += other.straight_cycles;
  demand = demand.Plus(other.demand);
  for (const auto& [line, more] : other.line_cycles) line_cycles[line] += more;
}

Spending Spending::Times(double factor) const {
  Spending part = {in_code,
                   instructions * factor,
                   cycles * factor,
                   cycles_error * factor,
                   straight_cycles * factor,
                   demand.Times(factor),
                   line_cycles};
  for (auto& [line, amount] : part.line_cycles) amount *= factor;
  return part;
}

bool Workload::IsAmount(const Spending& part) const {
  constexpr double kNearlyAll = 0.99;
  return absolute || (basis == Basis::kStatic && part.straight_cycles > kNearlyAll * part.cycles);
}

Workload Workload::Times(double factor) const {
  Workload work = *this;
  for (Spending& spending : work.by_purpose) spending = spending.Times(factor);
  work.total = total.Times(factor);
  work.waits = waits.Times(factor);
  for (size_t kind = 0; kind < kAccessKindCount; ++kind) {
    work.accesses[kind].Add(accesses[kind], factor - 1);
  }
  for (auto& [kind, generic] : work.unplaced) generic.Add(unplaced.at(kind), factor - 1);
  for (auto& [line, swaps] : work.retried_swaps) swaps *= factor;
  Tallies& t = work.tallies;
  for (double* amount : {&work.threads,
                         &work.regular_cycles,
                         &work.full_warp_cycles,
                         &t.arithmetic,
                         &t.fp64_arithmetic,
                         &t.fp16_operations,
                         &t.fp32_operations,
                         &t.fp64_operations,
                         &t.unsized_accesses,
                         &t.half_pairs,
                         &t.indexed_local_accesses,
                         &t.other_steps,
                         &t.back_edges,
                         &t.steps_in_loops,
                         &t.straight_steps,
                         &t.calls,
                         &t.indirect_calls,
                         &t.checks,
                         &t.reports,
                         &t.integer_divisions,
                         &t.wide_comparisons,
                         &t.matrix_instructions,
                         &t.asynchronous_matrix_instructions,
                         &t.matrix_waits}) {
    *amount *= factor;
  }
  for (auto& [type, multiplications] : t.matrix_multiplications) multiplications *= factor;
  return work;
}

Accesses Workload::GlobalAccesses() const {
  Accesses both = (*this)[AccessKind::kGlobalLoad];
  both.Add((*this)[AccessKind::kGlobalStore]);
  return both;
}

double Workload::UnplacedThreads(AccessKind kind) const {
  const auto found = unplaced.find(kind);
  return found == unplaced.end() ? 0 : found->second.threads;
}

std::vector<InstructionCounts> CountsOn(Basis basis, const Program& program, const KernelRun& run) {
  const double threads = AverageThreads(run);
  if (basis == Basis::kExecuted) {
    // The probed launches may be larger or smaller than the average one.
    const double probed_threads = run.counts->launched_threads.value_or(0);
    const double scale = probed_threads > 0 ? threads / probed_threads : 1 / run.counts->launches;
    std::vector<InstructionCounts> counts = run.counts->instructions;
    for (InstructionCounts& ran : counts) {
      ran.warps *= scale;
      ran.warps_error *= scale;
      ran.active_threads *= scale;
      ran.threads *= scale;
    }
    return counts;
  }
  const std::vector<double> weights =
      basis == Basis::kSampled ? SampledWeights(program, *run.samples) : program.weights;
  std::vector<InstructionCounts> counts(program.size());
  const double launched_warps = threads / std::max<double>(1, program.lanes[0].active);
  for (size_t i = 0; i < program.size(); ++i) {
    const double warps = weights[i] * (basis == Basis::kSampled ? 1 : launched_warps);
    counts[i] = {warps, warps * program.lanes[i].active, warps * program.lanes[i].executing};
  }
  return counts;
}

Workload MeasureWorkload(const Program& program, const std::vector<Purpose>& purposes,
                         const KernelRun& run, Basis basis) {
  const std::vector<InstructionCounts> counts = CountsOn(basis, program, run);
  const std::vector<Demand> demands = DemandsOf(program, run.gpu);
  Workload work{.basis = basis,
                .absolute = basis == Basis::kExecuted ||
                            (basis == Basis::kStatic && !program.has_guessed_loops),
                .scaled = basis == Basis::kExecuted && run.counts->is_scaled,
                .threads = AverageThreads(run),
                .waits = FindWaitPoints(program, counts, demands),
                .hot_code_bytes = HotCodeBytes(counts)};
  const bool has_shared_memory =
      std::ranges::any_of(program.instructions, [](const sass::Instruction& instruction) {
        return instruction.space == sass::MemorySpace::kShared;
      });
  for (size_t i = 0; i < program.size(); ++i) {
    if (!program.Reachable(i)) continue;
    const sass::Instruction& instruction = program.instructions[i];
    const InstructionCounts& ran = counts[i];
    const auto spend = [&](Purpose on, const Demand& demand) {
      Spending& spending = work.by_purpose[static_cast<size_t>(on)];
      spending.demand = spending.demand.Plus(demand);
      const double cycles = demand.BusiestUnit();
      spending.cycles += cycles;
      spending.cycles_error += cycles * ran.warps_error / ran.warps;
      if (!program.in_loop[i]) spending.straight_cycles += cycles;
      spending.line_cycles[program.lines[i]] += cycles;
    };
    ++work.by_purpose[static_cast<size_t>(purposes[i])].in_code;
    if (ran.warps == 0) continue;
    work.by_purpose[static_cast<size_t>(purposes[i])].instructions += ran.threads;
    TallyInstruction(program, i, purposes[i], ran, work.tallies);

    Demand demand = demands[i].Times(ran.warps);
    if (sass::IsIndexedConstantLoad(instruction)) {
      demand[Resource::kConstant] *= AddressesPerLoad(ran);
    } else if (instruction.space == sass::MemorySpace::kGeneric && has_shared_memory) {
      // It may well be to shared memory, so nothing is known of its sectors.
      demand[Resource::kLatency] +=
          kSharedLatency * std::exchange(demand[Resource::kRoundTrips], 0);
      demand[Resource::kSectors] = 0;
      if (const std::optional<AccessKind> kind = AccessKindOf(instruction)) {
        work.unplaced[*kind].Add(AccessesOf(program, i, ran));
      }
    } else if (const std::optional<AccessKind> kind = AccessKindOf(instruction)) {
      const Accesses accesses = AccessesOf(program, i, ran);
      const bool shared = instruction.space == sass::MemorySpace::kShared;
      work.accesses[static_cast<size_t>(*kind)].Add(accesses);
      if (!shared && accesses.swap_threads > 0) {
        work.retried_swaps[program.lines[i]] += RetriesOf(program, i, counts);
      }
      const Purpose pattern = shared ? Purpose::kBankConflicts : Purpose::kScatter;
      const bool plain = purposes[i] == (shared ? Purpose::kSharedAccess : Purpose::kGlobalAccess);
      spend(plain ? pattern : purposes[i], SplitOffPattern(accesses, shared, demand));
    }
    if (purposes[i] != Purpose::kSlowPath) {
      const double cycles = demand.BusiestUnit();
      const double full_warp_cycles = cycles * ran.active_threads / (ran.warps * kWarpLanes);
      work.regular_cycles += cycles;
      work.full_warp_cycles += full_warp_cycles;
      work.line_idle_cycles[program.lines[i]] += cycles - full_warp_cycles;
    }
    if ((purposes[i] == Purpose::kPromotion || purposes[i] == Purpose::kDoubleData) &&
        program.IsOwn(i) && instruction.instruction_class == sass::InstructionClass::kFp64) {
      Demand in_fp32;
      in_fp32[Resource::kIssue] = ran.warps;
      in_fp32[Resource::kFp32] = ran.warps * Fp32Cycles(run.gpu);
      in_fp32[Resource::kLatency] = demand[Resource::kLatency] / 2;
      spend(Purpose::kBase, in_fp32);
      demand = demand.Plus(in_fp32, -1);
      // The FP64 unit has all of it to do, but only the difference is new.
      work.by_purpose[static_cast<size_t>(purposes[i])].cycles -= in_fp32[Resource::kFp32];
    }
    spend(purposes[i], demand);
  }
  work.by_purpose[static_cast<size_t>(Purpose::kBase)].demand[Resource::kLatency] +=
      kBlockTurnLatency * (counts.empty() ? 0 : counts[0].warps);
  TallySequences(program, counts, work.tallies);
  for (const Spending& spending : work.by_purpose) work.total.Add(spending);
  if (basis == Basis::kExecuted && run.counts->sampling) {
    work.total.cycles_error = work.total.cycles * run.counts->sampling->RelativeError();
    work.lane_use_error = LaneUseError(*run.counts);
  }
  return work;
}

}  // namespace fpprobe::analyzer
