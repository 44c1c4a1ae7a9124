#include "analyzer/report/wording/titles.h"

#include <absl/strings/str_replace.h>

#include "analyzer/report/wording/callers.h"
#include "analyzer/report/wording/table.h"

namespace fpprobe::analyzer {
namespace {

// "{}" stands for the diagnosis's subject.
struct TitleRow {
  Symptom term;
  const char* loss;
  const char* gain;  // Where it is a that has it, so that b is the faster.
  const char* instructions = "";
  const char* finding = nullptr;  // Null if as the loss.
};

consteval auto Titles() {
  using enum Symptom;
  constexpr const char* kMath = "for these operations";
  constexpr const char* kSlowPath = "in slow paths";
  constexpr const char* kIntegers = "to divide, or on high words";
  constexpr const char* kCalls = "to call, return and pass values";
  // clang-format off
  return std::to_array<TitleRow>({
    {kDebugBuild, "debug build (-G)", "no longer a debug build (-G)"},
    {kAsserts, "assert in device code", "fewer asserts in device code", "to check and report"},
    {kPrintf, "printf in device code", "less printf in device code", "to check and report"},
    {kNotInlined, "functions not inlined", "functions inlined", kCalls},
    {kIndirectCalls, "calls through pointers", "fewer calls through pointers", kCalls},
    {kIeeeDivision, "IEEE division", "less IEEE division", kMath},
    {kIeeeRoot, "IEEE square root", "fewer IEEE square roots", kMath},
    {kIeeeDivisionAndRoot, "IEEE division and square root", "less IEEE division and fewer roots", kMath},
    {kLibraryMath, "precise library functions", "fewer precise library functions", kMath},
    {kPreciseOperations, "precise division, roots or library functions", "faster forms of division, roots or library functions", kMath},
    {kFp64Division, "FP64 division or roots", "less FP64 division or fewer roots", kMath},
    {kSubnormalScaling, "rescaling for subnormals", "no rescaling for subnormals", "to compare and scale"},
    {kConversionFlushes, "flushing around float-double conversions", "no flushing around float-double conversions", "to flush"},
    {kSubnormalOperands, "subnormals on the slow path", "fewer subnormals on the slow path", kSlowPath},
    {kSpecialOperands, "zeros, infinities or extreme values on the slow path", "fewer special values on the slow path", kSlowPath},
    {kHugeAngles, "huge angles on the slow path", "fewer huge angles on the slow path", kSlowPath},
    {kNans, "results become NaN", "no results become NaN"},
    {kInfinities, "results become infinite", "no results become infinite"},
    {kZeroDivisors, "division by zero", "no division by zero"},
    {kNonfinite, "results become infinite or NaN", "no results become infinite or NaN"},
    {kFlushedValues, "tiny values flushed to zero", "no tiny values flushed to zero"},
    {kPromotion, "double arithmetic on float data", "less double arithmetic on float data", "FP64 or conversions"},
    {kDoubleData, "double data and arithmetic", "narrower data in place of doubles", "FP64"},
    {kUnfusedProducts, "multiplications and additions not fused", "multiplications and additions fused", "products then added"},
    {kScalarHalves, "16-bit arithmetic on one value at a time", "16-bit arithmetic on pairs", "on a single half, or to pair halves up"},
    {kNoTensorCores, "matrix products without tensor cores", "matrix products on tensor cores"},
    {kWiderMatrixType, "tensor cores in a slower precision", "tensor cores in a faster precision"},
    {kOlderTensorCode, "older tensor instructions", "newer tensor instructions"},
    {kSerialisedTensorCode, "tensor instructions serialised by waits", "fewer waits between tensor instructions"},
    {kSwapLoop, "a compare-and-swap loop in place of a native atomic", "a native atomic in place of a compare-and-swap loop", "for atomics", "compare-and-swap loops"},
    {kMoreAtomics, "more atomics", "fewer atomics"},
    {kContention, "more contention between atomics", "less contention between atomics", "for atomics", "a warp's atomics on one address"},
    {kSpills, "spills to local memory", "fewer spills to local memory", "local loads and stores"},
    {kStackData, "local memory", "less local memory", "local loads and stores"},
    {kIntegerDivision, "integer division or modulo by a variable", "less integer division or modulo", kIntegers},
    {kWideIntegers, "64-bit integers", "narrower integers", kIntegers},
    {kWideDivision, "64-bit integers and their division", "narrower integers and cheaper division", kIntegers},
    {kNarrowAccesses, "narrower loads and stores", "wider loads and stores", "global loads and stores", "narrow loads and stores"},
    {kAliasing, "loads repeated or held back, as pointers may alias", "loads merged or moved up, as pointers don't alias"},
    {kRepeatedAccesses, "repeated loads or stores", "fewer loads or stores"},
    {kLostReuse, "less reuse of loaded data", "more reuse of loaded data", "", "little reuse of loaded data"},
    {kUncoalesced, "uncoalesced global accesses", "better coalesced global accesses"},
    {kMisaligned, "global accesses that straddle sectors", "aligned global accesses"},
    {kBankConflicts, "shared-memory bank conflicts", "fewer shared-memory bank conflicts"},
    {kMoreBarriers, "more block barriers", "fewer block barriers"},
    {kSharedTree, "shared memory and barriers in place of shuffles", "shuffles in place of shared memory and barriers"},
    {kUnevenArrivals, "longer waits at the same barriers", "shorter waits at the same barriers"},
    {kFences, "more or wider memory fences", "fewer or narrower memory fences"},
    {kOrderedAccesses, "volatile or acquiring accesses", "fewer volatile or acquiring accesses"},
    {kScatteredConstants, "lanes read different constant addresses", "fewer different constant addresses in a warp", "constant loads"},
    {kConstantsInPieces, "constants or parameters read in small pieces", "constants or parameters read in larger pieces", "constant loads"},
    {kChains, "instructions wait for each other's results", "more independent instructions"},
    {kCopiesLost, "plain loads in place of asynchronous copies", "asynchronous copies in place of plain loads"},
    {kFewerStages, "fewer stages of copies in flight", "more stages of copies in flight"},
    {kExposedLoads, "loads overlap less other work", "loads overlap more other work"},
    {kFartherData, "more cache misses for the same requests", "fewer cache misses for the same requests"},
    {kSmallerL1, "cache misses, as shared memory leaves less L1", "fewer cache misses, as shared memory leaves more L1"},
    {kCacheBypassed, "cache misses from a cache modifier", "fewer cache misses without a cache modifier"},
    {kImbalance, "a few warps run long while the GPU is idle", "work spread more evenly over the warps"},
    {kRegisterLimit, "occupancy limited by registers", "higher occupancy from fewer registers"},
    {kSharedMemoryLimit, "occupancy limited by shared memory", "higher occupancy from less shared memory"},
    {kLaunchShape, "launch shape", "a launch shape that fills the GPU better", "", "a launch that leaves the GPU mostly empty"},
    {kDivergence, "divergent warps", "less divergence in warps"},
    {kRolledLoops, "loops not unrolled", "loops unrolled", "to count and branch"},
    {kOversizedLoops, "too much unrolling for the instruction cache", "loops that fit the instruction cache"},
    {kShortLoopsUnrolled, "short loops unrolled", "short loops left rolled"},
    {kMoreInstructions, "more instructions", "fewer instructions"},
    {kMoreThreads, "more threads", "fewer threads"},
    {kDisturbedCode, "more instructions or longer waits around it", "fewer instructions or shorter waits around it"},
    {kLibraryChoice, "the library picked another kernel", "the library picked a faster kernel"},
    {kGraphLost, "kernels launched one by one, not as a CUDA graph", "kernels launched as a CUDA graph"},
    {kSmallerLaunches, "more and smaller launches", "fewer and larger launches", "", "many tiny launches"},
    {kAddedLaunches, "added work in more launches", "less work in fewer launches"},
    {kAddedWork, "added work ({})", "less work ({})"},
    {kUnfusedAttention, "eager attention in place of a fused kernel", "a fused kernel in place of eager attention"},
    {kNotCompiled, "eager operators in place of torch.compile's kernels", "torch.compile's kernels in place of eager operators"},
    {kUnfusedOptimizer, "an unfused optimizer", "a fused optimizer"},
    {kWiderData, "float32 in place of 16-bit data", "16-bit data in place of float32"},
    {kChannelsFirst, "convolutions on tensors that are not channels-last", "convolutions on channels-last tensors"},
    {kUnalignedSizes, "a matrix product with unaligned sizes", "a matrix product with aligned sizes"},
    {kLostFusion, "several kernels in place of {}", "{} in place of several kernels"},
    {kMoreSteps, "more steps", "fewer steps"},
    {kLaunchBlocking, "CUDA_LAUNCH_BLOCKING=1", "no CUDA_LAUNCH_BLOCKING=1"},
    {kLostOverlap, "work that overlapped now takes turns", "work that took turns now overlaps"},
    {kReadBacks, "waiting to read values back from the GPU with {}", "fewer values read back from the GPU with {}"},
    {kWaits, "waiting for the GPU in {}", "less waiting for the GPU in {}"},
    {kMigration, "managed memory migrating", "less managed memory migrating"},
    {kKernelFaults, "page faults on managed memory", "fewer page faults on managed memory"},
    {kPageableCopies, "copies through pageable host memory", "fewer copies through pageable host memory"},
    {kMoreData, "more data copied to and from the host", "less data copied to and from the host"},
    {kSmallerCopies, "more and smaller copies", "fewer and larger copies"},
    {kSlowerCopies, "slower copies to and from the host", "faster copies to and from the host"},
    {kDeviceCopies, "more memsets and copies within the GPU", "fewer memsets and copies within the GPU"},
    {kMoreCalls, "more calls to {}", "fewer calls to {}", "", "many slow calls to {}"},
    {kSlowerCalls, "slower calls to {}", "faster calls to {}"},
    {kPoolRelease, "a memory pool that has to grow again in each {}", "a memory pool that keeps its memory for {}"},
    {kCollectives, "more time communicating with other ranks", "less time communicating with other ranks", "", "much time in communication kernels"},
    {kStraggler, "waiting for the straggler '{}'", "no waiting for the straggler '{}'"},
    {kJit, "PTX compiled at run time", "less PTX compiled at run time"},
    {kHostFaults, "page faults on the host", "fewer page faults on the host"},
    {kHostSleeps, "the host waits or sleeps", "the host waits or sleeps less"},
    {kSystemTime, "more time in the operating system", "less time in the operating system"},
    {kHostInstructions, "more instructions on the host", "fewer instructions on the host"},
    {kHostBranchFree, "more instructions and fewer branches on the host", "fewer instructions and more branches on the host"},
    {kMispredictions, "mispredicted branches on the host", "fewer mispredicted branches on the host"},
    {kHostCycles, "more cycles for each instruction on the host", "fewer cycles for each instruction on the host"},
    {kSlowerHostCode, "slower host code", "faster host code"},
    {kOtherGpu, "another GPU", "another GPU"},
    {kGpuShare, "another share of the GPU", "another share of the GPU"},
    {kLowerClock, "a lower GPU clock", "a higher GPU clock", "", "the GPU was throttled"},
    {kSharedGpu, "another program on the GPU", "no other program on the GPU, or a lighter one"},
    {kOtherCpu, "another CPU", "another CPU"},
    {kSharedCpu, "other programs on the CPU", "fewer other programs on the CPU"},
    {kSlowerMachine, "the whole host ran slower", "the whole host ran faster"},
    {kModuleLoading, "code is loaded in another way", "code is loaded in another way"},
  });
  // clang-format on
}

constexpr auto kTitles = Titles();
static_assert(WordsEveryTerm(kTitles));

const char* StretchOf(Part part) {
  if (part == Part::kHost) return " before the first GPU work";
  if (part == Part::kHostAfter) return " after the last GPU work";
  return part == Part::kWarmUp ? " in warm-up and pauses" : " between launches";
}

}  // namespace

std::string TitleOf(const Diagnosis& diagnosis, Telling telling) {
  const TitleRow& row = kTitles[static_cast<size_t>(diagnosis.symptom)];
  const char* title = telling == Telling::kGain ? row.gain : row.loss;
  if (telling == Telling::kFinding && row.finding != nullptr) title = row.finding;
  // An operator is written as its call.
  const std::string operation = FormatOperator(diagnosis.subject);
  const bool is_operator = diagnosis.subject.starts_with("aten::");
  return absl::StrReplaceAll(title, {{"{}", is_operator ? operation + "()" : diagnosis.subject}}) +
         (diagnosis.when ? StretchOf(*diagnosis.when) : "");
}

const char* OwnInstructionsOf(Symptom symptom) {
  return kTitles[static_cast<size_t>(symptom)].instructions;
}

std::string SuspectOf(Symptom symptom) {
  static constexpr auto kShort = std::to_array<std::pair<Symptom, const char*>>({
      {Symptom::kSubnormalOperands, "subnormals"},
      {Symptom::kPromotion, "FP64"},
      {Symptom::kSpills, "spills"},
      {Symptom::kUncoalesced, "coalescing"},
      {Symptom::kBankConflicts, "bank conflicts"},
      {Symptom::kRegisterLimit, "occupancy"},
      {Symptom::kHostFaults, "page faults"},
      {Symptom::kMispredictions, "branch misses"},
  });
  for (const auto& [term, name] : kShort) {
    if (term == symptom) return name;
  }
  return TitleOf({symptom}, Telling::kLoss);
}

}  // namespace fpprobe::analyzer
