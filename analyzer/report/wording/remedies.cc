#include "analyzer/report/wording/remedies.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "analyzer/match/owner.h"
#include "analyzer/report/wording/framework_remedies.h"
#include "analyzer/report/wording/table.h"

namespace fpprobe::analyzer {
namespace {

// The advice for CUDA C++ holds whoever wrote the kernel.
constexpr const char* kAnyone = "";

struct RemedyRow {
  Remedy term;
  const char* cuda;
  const char* triton = nullptr;  // Null if there is no such remedy.
  const char* numba = nullptr;
};

consteval auto Remedies() {
  using enum Remedy;
  constexpr const char* kFastNumba = "@cuda.jit(fastmath=True), which also flushes subnormals";
  // clang-format off
  return std::to_array<RemedyRow>({
    {kRemoveDebugFlag, "remove -G, which an IDE's debug configuration adds; -lineinfo gives source lines at no cost", nullptr, "use @cuda.jit(lineinfo=True) in place of debug=True, opt=False"},
    {kDisableAsserts, "build with -DNDEBUG, or check once outside the loop; errors then go unreported", "unset TRITON_DEBUG; errors then go unreported", "drop debug=True; errors then go unreported"},
    {kGuardPrintf, "put printf behind a compile-time switch", "remove tl.device_print", "remove print"},
    {kInline, "remove __noinline__; under -rdc, define the function in a header or link with -dlto. Inlining may fuse more multiply-adds, which changes the last bits", "remove noinline=True"},
    {kResolveCallee, "pass the function as a template argument or a lambda, or use a switch. Inlining may fuse more multiply-adds, which changes the last bits"},
    {kDivisionFlag, "-prec-div=false (up to 2 ulp of error)", nullptr, kFastNumba},
    {kRootFlag, "-prec-sqrt=false (about 2 ulp)", nullptr, kFastNumba},
    {kFastMathFlag, "--use_fast_math (it implies -ftz, and makes powf of a negative base NaN)", nullptr, kFastNumba},
    {kFastDivision, "or, only here, __fdividef (2 ulp for divisors from 2^-126 to 2^126, and 0 above that) or a product with the reciprocal", "use / or tl.fdiv in place of tl.div_rn", "or multiply by the reciprocal"},
    {kFastRoot, "or, only here, x * rsqrtf(x) (NaN at 0 and at infinity)", "use tl.sqrt in place of tl.sqrt_rn"},
    {kFastSinCos, "or, only here, __sinf and __cosf (poor beyond ±π)", "use libdevice.fast_sinf and fast_cosf (poor beyond ±π)"},
    {kFastExponentials, "or, only here, __expf, __logf (poor near 1), __powf (NaN for a negative base), __tanhf (11 bits; not in CUDA 12.4), and products for small whole powers", "use tl.exp or tl.exp2 in place of libdevice's functions"},
    {kFewerFp64Divisions, "no flag changes FP64 division and roots: multiply by a reciprocal that is computed once, put terms over one denominator, or use rsqrt; the last bits change", "multiply by a reciprocal that is computed once; the last bits change", "multiply by a reciprocal that is computed once; the last bits change"},
    {kFlush, "-ftz=true, which treats FP32 values under 1.2e-38 as zero", nullptr, kFastNumba},
    {kStopFlushing, "convert less often, or build this file with -ftz=false"},
    {kScaleOperands, "keep the operands normal, by scaling them or adding a small floor", kAnyone},
    {kFlushOperands, "or -ftz=true, though zeros may take the slow path too"},
    {kTestOperands, "keep special values from the operation, by a test or a clamp", kAnyone},
    {kReduceAngles, "keep angles under 105,615 radians, or use sinpif and cospif", "keep angles under 105,615 radians", "keep angles under 105,615 radians"},
    {kKeepInRange, "if it overflows, scale the operands or use a wider type (FP16 ends at 65,504)", kAnyone},
    {kGuardDomain, "test for the operands that have no finite result: inf - inf, 0 * inf, x / 0, log(0), and the root or logarithm of a negative number", kAnyone},
    {kKeepSubnormals, "if values this small matter, scale them up, use a wider type, or build without -ftz=true and --use_fast_math. CuPy adds -ftz=true itself", kAnyone},
    {kFloatLiterals, "unless the precision is wanted, write literals with an f (3.14f) and keep variables and calls in float; fast math doesn't change FP64", "unless the precision is wanted, cast with .to(tl.float32)", "unless the precision is wanted, write constants as np.float32(3.14): a Python float is a double"},
    {kFloatVariables, "unless the precision is wanted, declare it a float; a long sum then needs Kahan's or pairwise summation to stay accurate", "unless the precision is wanted, accumulate in tl.float32", "unless the precision is wanted, start sums from np.float32(0): a Python float is a double"},
    {kFloatData, "if 7 significant digits will do in place of 16, keep the data in float (float32)", kAnyone},
    {kRemoveFmadFlag, "remove -fmad=false, or call fmaf; a fused operation rounds once, so the last bits of results change", "drop enable_fp_fusion=False; the last bits of results change"},
    {kFuseProducts, "drop -fmad=false, __fmul_rn and __fadd_rn, or call fmaf; a fused operation rounds once, so the last bits of results change", "drop enable_fp_fusion=False; the last bits of results change"},
    {kPackHalves, "compute on pairs, as __half2 or __nv_bfloat162: an instruction does two values in the time of one", "give each thread an even number of neighbouring elements: use larger blocks or fewer warps"},
    {kAllowTf32, "allow TF32 (in PyTorch, torch.set_float32_matmul_precision('high') and torch.backends.cudnn.allow_tf32; CUBLAS_TF32_TENSOR_OP_MATH; no NVIDIA_TF32_OVERRIDE=0), which rounds inputs to 10 bits of mantissa in place of 23", kAnyone},
    {kSixteenBitInputs, "keep the inputs in FP16 or BF16 (10 or 7 bits of mantissa), aligned and in sizes that are multiples of 8, and multiply them on tensor cores", kAnyone},
    {kEightBitInputs, "keep the inputs in 8 bits, in sizes that are multiples of 16, if that is precise enough", kAnyone},
    {kFp64TensorCode, "multiply with cuBLAS or wmma, whose FP64 tensor instructions lose no precision", kAnyone},
    {kTargetThisGpu, "build for this GPU's own features (-arch=sm_90a on Hopper), and multiply with wgmma; results change only by the order of sums", "use tiles of at least 64 rows, and at least 4 warps"},
    {kBatchMatrixProducts, "leave the accumulators alone between wgmma instructions, inline the functions around them, and heed ptxas's note C7510"},
    {kNativeAtomics, "use a native atomic: atomicAdd on global memory, or an integer one on shared memory (atomicMax on a float's bits orders values that aren't negative)", "use tl.atomic_add or tl.atomic_max in place of tl.atomic_cas", "use cuda.atomic.add, or an integer atomic"},
    {kCombineAtomics, "combine within the warp or block first (shuffles, or a copy in shared memory) and issue one atomic for each; a float sum then rounds in another order", "reduce with tl.sum first and issue one atomic for each program; a float sum then rounds in another order", "combine in shared memory first and issue one atomic for each block; a float sum then rounds in another order"},
    {kAllowRegisters, "if -maxrregcount, __launch_bounds__ or __maxnreg__ caps the registers, allow more, or keep fewer values live", "use smaller blocks or more warps, and drop maxnreg", "raise or drop max_registers"},
    {kConstantIndices, "index arrays only by constants, and mark a struct parameter const __grid_constant__ if it is indexed by a variable or its address is taken", nullptr, "index cuda.local.array only by constants"},
    {kConstantDivisor, "make the divisor a constant or a template argument, use a shift and a mask for a power of two, or step the quotient and remainder along with the loop", "make the divisor a tl.constexpr", "make the divisor a global constant"},
    {kNarrowIntegers, "use int or unsigned where values stay under 2^31", "keep offsets in tl.int32 where they stay under 2^31", "cast indices to int32 where they stay under 2^31"},
    {kWidenAccesses, "move 16 bytes at a time, as float4 or a struct with alignas(16), from pointers that are aligned so", "make the last dimension contiguous and its stride a multiple of 16, or say so with tl.multiple_of"},
    {kRestrictPointers, "mark pointers const and __restrict__ if they never overlap"},
    {kKeepValues, "keep reused values in local variables or shared memory", "load reused values once, outside the loop", "keep reused values in local variables or cuda.shared.array"},
    {kLargerTiles, "load each value once and use it many times: keep a tile in shared memory, and let each thread compute several outputs", "use larger blocks, so that each loaded value is used more often", "keep a tile in cuda.shared.array, and let each thread compute several outputs"},
    {kCoalesce, "let threadIdx.x run along the contiguous dimension, keep a struct of arrays in place of an array of structs, sort the indices, or transpose through shared memory", "let the block's last dimension run along the contiguous one", "let threadIdx.x run along the array's last axis"},
    {kAlignPointers, "if a base pointer or row pitch is off a 32-byte boundary, align it", kAnyone},
    {kPadRows, "pad each row by one element (tile[32][33]), swizzle the index, or let threadIdx.x pick the last dimension", nullptr, "pad each row of the shared array by one element"},
    {kFewerBarriers, "keep only the __syncthreads that separate a write to shared memory from another warp's access to it; use __syncwarp within a warp, or do more between barriers", "use larger blocks, so that more is done between barriers", "keep only the cuda.syncthreads that separate a write to shared memory from another warp's access to it"},
    {kUseShuffles, "reduce or scan within each warp by shuffles (__shfl_down_sync), and pass one value per warp through shared memory; a float sum then rounds in another order", nullptr, "reduce within each warp by cuda.shfl_down_sync; a float sum then rounds in another order"},
    {kEvenOutWarps, "all wait for the block's slowest warp: give its warps equal work between barriers, or use smaller blocks", kAnyone},
    {kFewerFences, "fence once after a batch of writes, in the narrowest scope that holds the readers (block, then device, then system), and use relaxed atomics where nothing is published by them", "give atomics sem='relaxed' where nothing is published by them, and the narrowest scope", "fence once after a batch of writes, with cuda.threadfence_block if the readers are in the block"},
    {kRelaxAccesses, "drop volatile, or memory_order_acquire, from data that nobody writes while the kernel runs: each such load goes past L1", "drop volatile=True from loads of data that nobody writes while the kernel runs"},
    {kConstantsToShared, "constant memory serves one address at a time: keep a table that lanes index differently in shared memory, or in global memory behind a const __restrict__ pointer", nullptr, "keep a table that lanes index differently in cuda.shared.array or a device array"},
    {kWidenConstants, "keep constants and parameters in aligned members of 4 bytes or more, without packing, and read neighbours together"},
    {kBreakChains, "give each thread independent work, such as several partial sums or elements at once, or launch more warps; partial sums round in another order", "give each thread more elements, or raise num_warps", "give each thread independent work, such as several partial sums, or launch more warps; partial sums round in another order"},
    {kCopyAsynchronously, "copy the next tile to shared memory with cp.async (cuda::memcpy_async) while this one is in use; it needs 4, 8 or 16 aligned bytes", "raise num_stages, and keep the loads' last dimension contiguous and aligned"},
    {kMoreStages, "keep more buffers in flight, and wait only for the oldest (__pipeline_wait_prior(stages - 2), not 0); each stage takes shared memory", "raise num_stages; each stage takes shared memory"},
    {kLoadEarlier, "start the loads for the next tile or element before computing on this one, into a second buffer", "raise num_stages", "start the loads for the next element before computing on this one"},
    {kImproveLocality, "let blocks that run at the same time read the same data (order them in groups of tiles), or work on a part of the data that fits in L2 at a time", "order the programs in groups of rows, as GROUP_SIZE_M does, so that those that run together share tiles", "let blocks that run at the same time read the same data, or work on a part of it that fits in L2 at a time"},
    {kRestoreL1, "L1 is what shared memory leaves: lower cudaFuncAttributePreferredSharedMemoryCarveout, or use less shared memory per block", "use less shared memory: smaller blocks or a lower num_stages", "use less shared memory per block"},
    {kRestoreCaching, "load data that is read again with plain loads: drop -Xptxas -dlcm=cg, __ldcg, __ldcs and their kin", "drop cache_modifier and eviction_policy from loads of data that is read again"},
    {kBalanceWork, "split the long items among many blocks, start the longest first, or let blocks take items from a queue", kAnyone},
    {kCapRegisters, "cap registers with __launch_bounds__ or -maxrregcount, and check that it doesn't spill", "use smaller blocks, or set maxnreg and check that it doesn't spill", "set max_registers, and check that it doesn't spill"},
    {kLessSharedMemory, "use less shared memory per block", "use smaller blocks or a lower num_stages", "use less shared memory per block"},
    {kFillGpu, "use blocks of 128 to 512 threads, a multiple of 32, and enough of them to fill every SM several times", "use enough programs to fill every SM several times, and tune num_warps", "use blocks of 128 to 512 threads, a multiple of 32, and enough of them to fill every SM several times"},
    {kSortWork, "order the data so that neighbouring threads take the same path and loop equally often", kAnyone},
    {kUnroll, "put #pragma unroll (or unroll 4) before the loop, and make its bound a constant", "make the loop's bound a tl.constexpr, and use tl.static_range", "make the loop's bound a global constant"},
    {kUnrollLess, "limit it with #pragma unroll 4, or unroll 1 on the outer loop", "use range in place of tl.static_range"},
    {kKeepRolled, "put #pragma unroll 1 before loops that make only a few trips"},
    {kSeeGrownLines, "see what changed on the lines that now execute more (--kernel shows them)", "see what changed on the lines that now execute more (--kernel shows them)", "see what changed on the lines that now execute more (--kernel shows them)"},
    {kCheckInputs, "its arguments or data differ: compare their sizes, shapes and strides", kAnyone},
    {kCoarsenThreads, "if the problem is the same size, give each thread more of it, so that it is set up and loaded less often", "if the problem is the same size, use larger blocks", "if the problem is the same size, give each thread more of it"},
    {kKeepBranches, "if the code now computes both sides of a condition, branch around the one that isn't needed: a branch on which a warp's lanes agree costs next to nothing"},
    {kCompareArguments, "libraries pick by version, data type, layout, workspace and determinism settings, and by alignment: compare those at this call, and pad sizes to multiples of 16 bytes"},
    {kUseGraph, "capture the loop's body in a CUDA graph and replay it"},
    {kFuseKernels, "fuse small kernels, or give each launch more work (in PyTorch: fused=True, torch.compile)"},
    {kDropKernels, "find what launches the added kernels, and drop or fuse them"},
    {kFuseAttention, "call a fused kernel, which never stores the matrix of scores (in PyTorch: scaled_dot_product_attention, or attn_implementation='sdpa'); if that is called already, see whether the mask, data type or head size rules its fused kernels out"},
    {kCheckStopping, "check that both sides were given the same problem; if so, look at what decides when the loop ends, such as a tolerance or the precision"},
    {kCallFusedAttention, "call F.scaled_dot_product_attention (in transformers, attn_implementation=\"sdpa\"), whose fused kernels never store the matrix of scores"},
    {kAdmitFusedAttention, "scaled_dot_product_attention fell back to its unfused math backend: drop any sdpa_kernel(SDPBackend.MATH), and look at the mask, the data type and the head size. Under sdpa_kernel(SDPBackend.FLASH_ATTENTION) it says what rules that kernel out"},
    {kCompile, "compile this module or function with torch.compile, which fuses its element-wise operators; if it is compiled already, TORCH_LOGS=graph_breaks,recompiles shows why it runs eagerly"},
    {kFuseOptimizer, "pass fused=True to the optimizer, which then updates all parameters in a few kernels"},
    {kBatchOptimizer, "drop foreach=False, or pass fused=True to the optimizer, so that one kernel updates many parameters"},
    {kSixteenBitData, "keep the data in bfloat16 or float16 (7 or 10 bits of mantissa in place of 23)"},
    {kOrAllowTf32, "or allow TF32, which speeds up the products alone"},
    {kChannelsLast, "keep the images and the filters in NHWC, the layout in which tensor cores convolve"},
    {kPadSizes, "pad the sizes of this product, such as a vocabulary or a hidden size, to a multiple of 8 (64 is better still); if they are already, look for a slice that starts at an odd offset"},
    {kCallFusedOperator, "call the fused operator that the faster build calls, which passes over the data once"},
    {kMergeKernels, "merge these kernels into one, so that the values between them stay in registers"},
    {kUnsetBlocking, "unset CUDA_LAUNCH_BLOCKING: it is for debugging"},
    {kWaitLess, "wait once, after the loop or every hundred steps; order dependent work with streams and events, not on the host"},
    {kKeepOnGpu, "keep the value on the GPU and read it once, after the loop or every hundred steps. In PyTorch, .item(), float(x), print(x) and 'if x' each read one back"},
    {kUseStreams, "give independent work streams of its own, and keep it out of the legacy default stream, which waits for all others (nvcc --default-stream per-thread)"},
    {kRestoreDependentLaunch, "look for added dependencies between kernels, or a lost programmatic dependent launch (cudaLaunchAttributeProgrammaticStreamSerialization)"},
    {kMoreConnections, "unset or raise CUDA_DEVICE_MAX_CONNECTIONS: streams that share a connection to the GPU wait for each other"},
    {kAsynchronousCalls, "call cudaMemsetAsync or cudaMemcpyAsync on the work's own stream: cudaMemset and cudaMemcpy go to the legacy default stream, which waits for all others"},
    {kPrefetch, "prefetch with cudaMemPrefetchAsync before the kernels, keep the host from touching the data between them, or use cudaMalloc"},
    {kPinMemory, "allocate host buffers with cudaMallocHost or register them with cudaHostRegister (pin_memory in PyTorch), and copy with cudaMemcpyAsync"},
    {kCopyLess, "keep the data on the GPU between kernels, and copy only what changed"},
    {kGatherCopies, "gather them into one copy (or cudaMemcpy2D), since each costs microseconds whatever its size"},
    {kCheckBus, "the same copies took longer: look at other traffic on the bus, and at the NUMA node of the host's buffers"},
    {kSwapPointers, "swap pointers in place of copying, and let the kernel that fills a buffer do its clearing"},
    {kPinOnce, "pin host buffers once and reuse them: pinning touches every page"},
    {kAllocateOnce, "allocate once, outside the loop, or use cudaMallocAsync with a release threshold; cudaFree also waits for the GPU"},
    {kKeepPool, "raise the pool's release threshold (cudaMemPoolAttrReleaseThreshold): by default it gives its memory back at every wait"},
    {kAskOnce, "ask once and keep the answer"},
    {kCreateOnce, "create it once and reuse it"},
    {kLightenLaunches, "each launch costs more: look at the size of its parameters, and at threads that contend for the driver"},
    {kCallLess, "move the call out of the loop, or make it less often"},
    {kInspectCollectives, "such a kernel also waits for the slowest rank, so compare folders with all ranks' traces; then look at message sizes, at the transport (NCCL_DEBUG=INFO) and at overlap with computation"},
    {kBalanceRanks, "share the work evenly among the ranks; if it is even, look at that rank's GPU, host and input"},
    {kBuildForGpu, "build machine code for this GPU (-arch=native, or a -gencode for it); otherwise keep the driver's cache on and large (CUDA_CACHE_MAXSIZE)"},
    {kReuseBuffers, "reuse large buffers in place of allocating and freeing them, or use huge pages"},
    {kFindWaits, "little of the added time is CPU time: look for file or network I/O, locks, sleeps, other ranks, and threads that were lost"},
    {kCountSystemCalls, "count both builds' system calls with strace -c"},
    {kProfileHost, "profile the host's code in both builds (perf record; py-spy for Python), and compare the compilers' flags"},
    {kKeepHostBranches, "this suggests branch-free code that computes both sides of a condition. Find the hot loop with perf record; where a condition is easy to predict, try profile-guided optimisation, __builtin_expect, or gcc's -fno-if-conversion"},
    {kFindMispredictions, "find them with perf record -e branch-misses; sort the data, or make that code branch-free"},
    {kFindCacheMisses, "look at cache misses and subnormal values (perf stat -d), and at the order in which loops walk memory"},
    {kSameMachine, "record both builds on one otherwise idle machine, taking turns (fpprobe compare does)"},
    {kLockClock, "times vary with the GPU's temperature and load: compare with repeats, or lock the clock (nvidia-smi -lgc)"},
    {kLoadLazily, "leave CUDA_MODULE_LOADING unset or LAZY, so that only the kernels that run are loaded"},
  });
  // clang-format on
}

constexpr auto kRemedies = Remedies();
static_assert(WordsEveryTerm(kRemedies));

const char* AdviceFor(Owner owner, const RemedyRow& row) {
  if (owner == Owner::kUser || (row.triton != nullptr && *row.triton == '\0')) return row.cuda;
  return owner == Owner::kTriton ? row.triton : owner == Owner::kNumba ? row.numba : nullptr;
}

}  // namespace

std::string WordRemedies(std::span<const Remedy> remedies, const Audience& audience) {
  const Kernel* kernel = audience.kernel;
  Owner owner = kernel != nullptr ? OwnerOf(*kernel) : Owner::kUser;
  if (kernel != nullptr && owner == Owner::kUser && audience.in_operator) owner = Owner::kLibrary;
  // A kernel that the user wrote has its own language's advice.
  const Framework framework = owner == Owner::kNumba                          ? Framework::kNumba
                              : kernel == nullptr || owner == Owner::kLibrary ? audience.framework
                                                                              : Framework::kNone;
  std::vector<std::string> advice;
  for (const Remedy remedy : remedies) {
    const char* text = AdviceIn(framework, remedy);
    if (text == nullptr) text = AdviceFor(owner, kRemedies[static_cast<size_t>(remedy)]);
    if (text != nullptr && std::ranges::count(advice, text) == 0) advice.emplace_back(text);
  }
  // Of several edits in a row, only the first needs its lead.
  constexpr std::string_view kLead = "or, only here, ";
  for (size_t i = advice.size(); i-- > 1;) {
    if (advice[i].starts_with(kLead) && advice[i - 1].starts_with(kLead))
      advice[i].erase(0, kLead.size());
  }
  if (!advice.empty()) return absl::StrJoin(advice, "; ");
  if (owner != Owner::kLibrary) {
    return "the compiler decides this: compare its version, and the kernel's parameters";
  }
  const std::string library = LibraryOf(*kernel);
  return absl::StrCat("this kernel is ", library.empty() ? "the framework" : library,
                      "'s: look at the shapes, strides, alignment and types that it is given, and "
                      "at the library's version");
}

}  // namespace fpprobe::analyzer
