// The terms in which detectors speak. report/wording/ has the words for each, and says what it
// means.
#pragma once

#include <cstdint>

namespace fpprobe::analyzer {

// clang-format off

// The form that a cause takes, which gives it its title.
enum class Symptom : uint8_t {
  kDebugBuild, kAsserts, kPrintf, kNotInlined, kIndirectCalls,
  kIeeeDivision, kIeeeRoot, kIeeeDivisionAndRoot, kLibraryMath, kPreciseOperations, kFp64Division,
  kSubnormalScaling, kConversionFlushes, kSubnormalOperands, kSpecialOperands, kHugeAngles,
  kNans, kInfinities, kZeroDivisors, kNonfinite, kFlushedValues,
  kPromotion, kDoubleData, kUnfusedProducts, kScalarHalves,
  kNoTensorCores, kWiderMatrixType, kOlderTensorCode, kSerialisedTensorCode,
  kSwapLoop, kMoreAtomics, kContention, kSpills, kStackData,
  kIntegerDivision, kWideIntegers, kWideDivision,
  kNarrowAccesses, kAliasing, kRepeatedAccesses, kLostReuse,
  kUncoalesced, kMisaligned, kBankConflicts,
  kMoreBarriers, kSharedTree, kUnevenArrivals, kFences, kOrderedAccesses,
  kScatteredConstants, kConstantsInPieces,
  kChains, kCopiesLost, kFewerStages, kExposedLoads,
  kFartherData, kSmallerL1, kCacheBypassed, kImbalance,
  kRegisterLimit, kSharedMemoryLimit, kLaunchShape, kDivergence,
  kRolledLoops, kOversizedLoops, kShortLoopsUnrolled,
  kMoreInstructions, kMoreThreads, kDisturbedCode,
  kLibraryChoice, kGraphLost, kSmallerLaunches, kAddedLaunches, kAddedWork, kUnfusedAttention,
  kNotCompiled, kUnfusedOptimizer, kWiderData, kChannelsFirst, kUnalignedSizes, kLostFusion,
  kMoreSteps,
  kLaunchBlocking, kLostOverlap, kReadBacks, kWaits,
  kMigration, kKernelFaults, kPageableCopies, kMoreData, kSmallerCopies, kSlowerCopies,
  kDeviceCopies,
  kMoreCalls, kSlowerCalls, kPoolRelease, kCollectives, kStraggler, kJit,
  kHostFaults, kHostSleeps, kSystemTime, kHostInstructions, kHostBranchFree, kMispredictions,
  kHostCycles, kSlowerHostCode,
  kOtherGpu, kGpuShare, kLowerClock, kSharedGpu, kOtherCpu, kSharedCpu, kSlowerMachine,
  kModuleLoading,
  kCount,
};

// What a fact is about. Each has one unit.
enum class Metric : uint8_t {
  kInstructions, kInstructionsInCode, kSampledIssues, kOwnInstructions, kInstructionsOfClass,
  kExecutionsOfOpcode, kExecutionsOfLine, kThreads, kIdenticalCode,
  kCompilerOptions, kCompilerVersion, kArchitecture, kDebugOption, kFusedProducts,
  kRegisters, kRegisterCap, kStackBytes, kSharedBytes, kCarveOut, kGrid, kBlock, kCluster,
  kLaunchShapes, kOccupancy, kWarpsPerSm, kBusySms, kWaves, kLaneFill, kNextOccupancy,
  kRegistersForNext, kSharedBytesForNext,
  kChecks, kPrintfCalls, kFunctionCalls, kCallees, kMathOperations, kSlowPathRate,
  kNonfiniteResults, kSubnormalValues, kFlushable, kDenormalMode,
  kNewNans, kNewInfinities, kZeroDivisors, kFlushedInputs, kFlushedResults, kFlushesInAll,
  kFirstLaunch,
  kFp64Share, kFp64Slowness, kDeclaredDoubles, kSlowdownOnSlowFp64,
  kMatrixType, kMatrixInstruction, kProductsPerWait,
  kSwapAttempts, kGlobalAtomics, kSharedAtomics, kGenericAtomics,
  kLanesPerSector, kLanesPerBank, kSerialTime,
  kIntegerDivisions, kWideComparisons,
  kAccessWidth, kBytesAccessed, kLoadedWords, kShareOfPeak, kReadOnlyLoads, kCacheModifier,
  kSectorsPerRequest, kWavefrontsPerRequest, kLeastPerRequest,
  kWaitTime, kTimeOfLine, kBarriers, kShuffles, kFences, kOrderedAccesses,
  kConstantLoads, kAddressesPerLoad, kChainCycles, kAsynchronousCopies, kGroupsInFlight,
  kCoverCycles, kLoadsPerWait, kLoadLatency, kSameRequests, kUncachedLoads, kSharedBytesPerSm,
  kAchievedOccupancy, kTail,
  kActiveLanes, kStepsPerTrip, kHotCodeBytes, kStallCycles, kEstimatedGain,
  kKernelName, kKernelTime, kLibrary, kLoadingTime, kLaunches, kMeanLaunchTime, kLaunchCalls, kGraphShare,
  kHostTimePerLaunch, kIdleTime, kSteps, kAddedWork,
  kOperatorTime, kProductInputs, kConversionTime,
  kVariable, kWaits, kStreams, kOverlappedHostTime, kOverlappedCopyTime, kQueuedTime,
  kCopies, kCopiedBytes, kCopyTime, kPageableBytes, kMigratedBytes, kMigratingTime,
  kApiCalls, kIdleInCalls, kCaller, kCollectiveTime, kRankTime, kTypicalRankTime, kEqualWork,
  kCompilations, kCompileTime, kCacheLoadTime, kColdestCompileTime,
  kHostCodeTime, kHostTime, kHostCounter, kLaunchCallTime,
  kGpu, kSms, kCpu, kSmClock, kThrottledBy, kProcess,
  kCount,
};

enum class Remedy : uint8_t {
  kRemoveDebugFlag, kDisableAsserts, kGuardPrintf, kInline, kResolveCallee,
  kDivisionFlag, kRootFlag, kFastMathFlag,
  kFastDivision, kFastRoot, kFastSinCos, kFastExponentials, kFewerFp64Divisions,
  kFlush, kStopFlushing, kScaleOperands, kFlushOperands, kTestOperands, kReduceAngles,
  kKeepInRange, kGuardDomain, kKeepSubnormals,
  kFloatLiterals, kFloatVariables, kFloatData, kRemoveFmadFlag, kFuseProducts, kPackHalves,
  kAllowTf32, kSixteenBitInputs, kEightBitInputs, kFp64TensorCode, kTargetThisGpu,
  kBatchMatrixProducts,
  kNativeAtomics, kCombineAtomics, kAllowRegisters, kConstantIndices,
  kConstantDivisor, kNarrowIntegers,
  kWidenAccesses, kRestrictPointers, kKeepValues, kLargerTiles,
  kCoalesce, kAlignPointers, kPadRows,
  kFewerBarriers, kUseShuffles, kEvenOutWarps, kFewerFences, kRelaxAccesses,
  kConstantsToShared, kWidenConstants,
  kBreakChains, kCopyAsynchronously, kMoreStages, kLoadEarlier,
  kImproveLocality, kRestoreL1, kRestoreCaching, kBalanceWork,
  kCapRegisters, kLessSharedMemory, kFillGpu, kSortWork,
  kUnroll, kUnrollLess, kKeepRolled, kSeeGrownLines, kCheckInputs, kCoarsenThreads, kKeepBranches,
  kCompareArguments, kUseGraph, kFuseKernels, kDropKernels, kFuseAttention, kCheckStopping,
  kCallFusedAttention, kAdmitFusedAttention, kCompile, kFuseOptimizer, kBatchOptimizer,
  kSixteenBitData, kOrAllowTf32, kChannelsLast, kPadSizes, kCallFusedOperator, kMergeKernels,
  kUnsetBlocking, kWaitLess, kKeepOnGpu, kUseStreams, kRestoreDependentLaunch,
  kMoreConnections, kAsynchronousCalls,
  kPrefetch, kPinMemory, kCopyLess, kGatherCopies, kCheckBus, kSwapPointers,
  kPinOnce, kAllocateOnce, kKeepPool, kAskOnce, kCreateOnce, kLightenLaunches, kCallLess,
  kInspectCollectives, kBalanceRanks, kBuildForGpu,
  kReuseBuffers, kFindWaits, kCountSystemCalls, kProfileHost, kKeepHostBranches,
  kFindMispredictions, kFindCacheMisses,
  kSameMachine, kLockClock, kLoadLazily,
  kCount,
};

// clang-format on

}  // namespace fpprobe::analyzer
