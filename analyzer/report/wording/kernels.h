// Phrases on what was seen of one kernel.
#pragma once

#include <string>

#include "analyzer/profile/kernel_profile.h"

namespace fpprobe::analyzer {

// Never under 1%, since what an estimate rests on is not known that well.
std::string FormatRelativeError(double relative_error);

// "3 of 10 launches probed", "no launch had its values checked"
std::string CheckedLaunches(const KernelProfile& profile);
// What the finding that there are no subnormals rests on. It completes "none in ".
std::string CheckedValues(const KernelProfile& profile);

// Which subnormals the kernel met, when they began, and whether they cost anything. Then its other
// unusual values.
std::string SubnormalSummary(const KernelProfile& profile);

// "IEEE square root (a.cu:4), approximate division (a.cu:5)". Empty if it has no such operation.
std::string ListMath(const CodeProfile& code);

// "other warps (barrier)", for a stall reason of PC sampling.
std::string DescribeStall(const std::string& reason);
// What warps do meanwhile, as in "waiting for memory". `name` is a Wait's.
std::string DescribeWait(const std::string& name);

}  // namespace fpprobe::analyzer
