#include "analyzer/profile/workload.h"

#include "analyzer/profile/denormals.h"
#include "analyzer/profile/instruction_cost.h"
#include "analyzer/profile/program.h"
#include "analyzer/profile/promotion.h"
#include "sass/data_flow.h"

namespace fpprobe::analyzer {
namespace {

Purpose PurposeAt(const Program& program, size_t index, bool promoted) {
  const sass::Role& role = program.sequences.roles[index];
  if (role.slow_path) return Purpose::kSlowPath;
  if (promoted) return Purpose::kPromotion;
  if (role.kind == sass::SequenceKind::kSubnormalScaling) return Purpose::kSubnormalScaling;
  if (program.instructions[index].space == sass::MemorySpace::kLocal) return Purpose::kLocalMemory;
  const std::optional<MathOperation> operation = OperationAt(program, index);
  if (operation && operation->precision != Precision::kFp64) return PurposeOf(operation->family);
  return Purpose::kBase;
}

void MarkUnfusedMultiplies(const Program& program, std::vector<Purpose>& purposes) {
  const sass::DataFlow data_flow(program.instructions, program.flow);
  for (uint32_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& sum = program.instructions[i];
    if ((sum.mnemonic != "FADD" && sum.mnemonic != "DADD") || !program.IsOwn(i)) continue;
    for (const sass::Operand& term : sum.sources) {
      if (!term.IsRegister()) continue;
      const std::optional<uint32_t> origin = data_flow.Reaching(i, term.value).Only();
      if (!origin || purposes[*origin] != Purpose::kBase || !program.IsOwn(*origin)) continue;
      const std::string_view name = program.instructions[*origin].mnemonic;
      if (name != "FMUL" && name != "DMUL") continue;
      purposes[*origin] = Purpose::kUnfusedMultiply;
      break;  // An addition can take in only one product.
    }
  }
}

double AverageThreads(const KernelRun& run) {
  double threads = 0;
  double launches = 0;
  for (const auto& [shape, times] : run.shapes) {
    threads += shape.Threads() * times.launches;
    launches += times.launches;
  }
  if (launches > 0) return threads / launches;
  return run.counts ? run.counts->launched_threads.value_or(0) / run.counts->launches : 0;
}

}  // namespace

void Spending::Add(const Spending& other) {
  in_code += other.in_code;
  instructions += other.instructions;
  cycles += other.cycles;
  latency += other.latency;
  for (const auto& [line, more] : other.line_cycles) line_cycles[line] += more;
}

std::vector<Purpose> FindPurposes(const Program& program) {
  const std::vector<bool> promoted = FindPromotion(program);
  std::vector<Purpose> purposes(program.size());
  for (size_t i = 0; i < program.size(); ++i) purposes[i] = PurposeAt(program, i, promoted[i]);
  for (const uint32_t index : FindConversionFlushes(program)) {
    if (purposes[index] != Purpose::kSlowPath) purposes[index] = Purpose::kConversionFlush;
  }
  MarkUnfusedMultiplies(program, purposes);
  return purposes;
}

Workload MeasureWorkload(const Program& program, const std::vector<Purpose>& purposes,
                         const KernelRun& run, const Counts* counts) {
  Workload work{.executed = counts != nullptr,
                .absolute = counts != nullptr || !program.has_loops,
                .threads = AverageThreads(run)};
  // The probed launches may be larger or smaller than the average one.
  double scale = 0;
  if (counts != nullptr) {
    scale =
        counts->launched_threads ? work.threads / *counts->launched_threads : 1 / counts->launches;
  }
  for (size_t i = 0; i < program.size(); ++i) {
    if (!program.Reachable(i)) continue;
    const double guess = program.weights[i] * work.threads;
    const InstructionCounts ran =
        counts != nullptr ? InstructionCounts{counts->instructions[i].warps * scale,
                                              counts->instructions[i].active_threads * scale,
                                              counts->instructions[i].threads * scale}
                          : InstructionCounts{guess / kWarpLanes, guess, guess};
    const InstructionCost cost = CostOf(program.instructions[i], run.gpu);
    double cycles = ran.warps * cost.cycles;
    if (purposes[i] != Purpose::kSlowPath) {
      const double full_warp_cycles = ran.active_threads / kWarpLanes * cost.cycles;
      work.regular_cycles += cycles;
      work.full_warp_cycles += full_warp_cycles;
      work.line_idle_cycles[program.lines[i]] += cycles - full_warp_cycles;
    }
    if (purposes[i] == Purpose::kPromotion && program.IsOwn(i) &&
        program.instructions[i].instruction_class == sass::InstructionClass::kFp64) {
      const double in_fp32 = ran.warps * Fp32Cycles(run.gpu);
      work.by_purpose[static_cast<size_t>(Purpose::kBase)].cycles += in_fp32;
      cycles -= in_fp32;
    }
    Spending& spending = work.by_purpose[static_cast<size_t>(purposes[i])];
    ++spending.in_code;
    spending.instructions += ran.threads;
    spending.cycles += cycles;
    spending.latency += ran.warps * cost.latency;
    spending.line_cycles[program.lines[i]] += cycles;
  }
  for (const Spending& spending : work.by_purpose) work.total.Add(spending);
  return work;
}

}  // namespace fpprobe::analyzer
