// What the analyzer accepts of a file, so that a small one can't take all its time or memory. Each
// limit is well above what real programs produce. docs/formats.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fpprobe::analyzer {

// The largest packets hold one kernel's compressed code and line table, a few megabytes.
inline constexpr size_t kMaxPacketBytes = 64 << 20;
// Once parsed, a field of two bytes may take a hundred, and a column's cell of one byte sixteen.
// The most fields are the words of a command line, which Linux keeps to fewer than this.
inline constexpr size_t kMaxPacketFields = 1 << 20;
inline constexpr size_t kMaxPacketCells = 1 << 23;

// Of any name, path or other text, and of a name once it is demangled.
inline constexpr size_t kMaxNameBytes = 1 << 20;

// Traces and machine code shrink to a few times less. So all that is unpacked from a file, the code
// within its packets included, may take the allowance plus that many times the file's size.
inline constexpr uint64_t kUnpackingAllowanceBytes = 64 << 20;
inline constexpr uint64_t kMaxExpansion = 200;
// 128 MiB, the largest that zstd uses unless it is given a number with --long.
inline constexpr int kMaxZstdWindowLog = 27;

// The recorder replays a kernel a few dozen times at most, each with a few dozen variants.
inline constexpr size_t kMaxReplaysOfKernel = 256;
inline constexpr size_t kMaxVariants = 256;
inline constexpr size_t kMaxEditsOfVariant = 16;

// Python's own limit on recursion is 1,000 frames, of which the recorder keeps fewer.
inline constexpr int kMaxSiteDepth = 1024;
// A longer name of a file, function, operator or range in a call site is cut there.
inline constexpr size_t kMaxSiteTextBytes = 4096;
// Past these, the callers of further launches are unknown. The second counts the frames of origins
// whose samples disagree.
inline constexpr size_t kMaxOrigins = 1 << 20;
inline constexpr size_t kMaxFramesToMerge = 1 << 22;

// The longest symbols in CUTLASS and PyTorch are a few kilobytes, and tens once demangled.
inline constexpr size_t kMaxSymbolBytes = 64 << 10;
// In levels of the demangler's tree, where each item of a list is one deeper than the one before.
inline constexpr size_t kMaxDemanglingDepth = 1000;

}  // namespace fpprobe::analyzer
