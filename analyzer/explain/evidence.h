// Sentences on a kernel's instructions and registers. Each says what it rests on.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "analyzer/explain/cause.h"

namespace fpprobe::analyzer {

// "the 3 of 10 launches probed"
std::string ProbedLaunches(const KernelProfile& profile, double launches);

// What holds the kernel's registers down, if anything is known to: "-maxrregcount=32".
std::optional<std::string> RegisterCap(const KernelProfile& profile);

// "32 → 40"
std::string RegisterChange(const KernelChange& change);

// `count`, which is for a whole launch, for each of its threads.
std::string PerThread(const Workload& work, double count);
// "calls per thread: 0 → 64". Without executed counts it is relative to all instructions.
std::string PerThreadChange(const KernelChange& change, const char* what,
                            double (*count)(const Workload&));

// How the whole kernel's instructions changed, and then those of one purpose, which `what` names.
std::string InstructionGrowth(const KernelChange& change);
std::string InstructionGrowth(const KernelChange& change, std::span<const Purpose> purposes,
                              const char* what);

// A finding about a purpose, with its amount and lines. Absent if the kernel would save less than
// `least_share` of its time without it.
std::optional<Observation> Observe(const KernelProfile& profile, std::span<const Purpose> purposes,
                                   const char* what, double least_share = 0);

// "IEEE square root (a.cu:4), approximate division (a.cu:5)". Empty if `wanted` picks no site.
std::string ListMath(const CodeProfile& code, bool (*wanted)(const MathSite&));

}  // namespace fpprobe::analyzer
