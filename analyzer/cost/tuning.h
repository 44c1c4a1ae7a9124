// Every number by which causes are detected and shares are given, other than the hardware's rates.
// All are doubles, so that bench/accuracy/sensitivity can move each in turn.
#pragma once

namespace fpprobe::analyzer {

struct Tuning {
  // A smaller rise in any measure is the compiler shuffling things about.
  double clear_growth = 0.15;
  // Most of a doubling. Unrolled loops leave remainders, and some accesses are outside any loop.
  double large_growth = 0.4;
  // A factor that no reshaping of the same computation brings about.
  double far_more = 3;
  // A part that is a minority, but can't be overlooked.
  double minor_share = 0.25;
  // A part that is too small to make a difference.
  double slight_share = 0.01;
  // Instructions that stop the optimiser can add at most this many times their own share of a
  // kernel.
  double sway = 20;
  // A smaller loss of active lanes comes with any change to a loop's tail.
  double least_lane_loss = 0.05;

  // The factor by which the cost model may be off, either way.
  double model_error = 2;
  // A smaller part of a change is within that error, or within the unsteadiness of the host.
  double least_share = 0.04;
  // A cause is sure only with this much of its change, and this much of its cost on its own lines.
  double sure_share = 0.5;
  // A replay's gain may miss that of a real rebuild by this part of it.
  double replay_error = 0.05;

  // With this many warps on an SM, more of them hide no more waiting.
  double plenty_of_warps = 48;
  // The most that a warp waits for memory, or for another that does, when the queues are full.
  double most_wait_cycles = 2000;
  // Schedulers favour older warps, so equal ones end one after another. That empties this much of
  // the GPU at most.
  double most_unfairness = 0.6;
  // What an instruction takes in a loop that is far larger than the instruction cache.
  double fetch_cycles = 6;
  // The driver's printf isn't in the trace. Its calls queue for one buffer.
  double most_printf_ns = 5e3;

  // A suspect on the host must be able to account for this much of the loss.
  double fair_share = 0.4;
  // Hardware counters and sampled clocks repeat within this.
  double counter_error = 0.03;
  // What a Python framework takes to dispatch an operation.
  double most_dispatch_ns = 100e3;
  // The GPU's own pause between two kernels, in a graph too.
  double most_pause_ns = 3e3;
  // The host's wake-up after a wait or a copy, and a launch into an empty queue with cold caches.
  double most_restart_ns = 50e3;
  // A launch call's own work. One that takes longer is waiting for room in the queue.
  double most_launch_ns = 10e3;
  // A page fault that reads no disk, in a virtual machine.
  double most_fault_ns = 10e3;
  // Clearing or migrating a huge page stops the host for this many times as long as it seems to.
  double huge_page_factor = 30;
  // A mispredicted branch costs 10 to 20 cycles, at 2 GHz or more.
  double most_miss_ns = 10;
  // A thread that is preempted loses at most this.
  double cpu_turn_ns = 10e6;
  // The GPU gives another program turns of at least this.
  double gpu_turn_ns = 1e6;
  // With fewer launch calls, their mean time says little of the host's speed.
  double many_launches = 500;

  bool ClearlyMore(double more, double less) const { return more > (1 + clear_growth) * less; }
  bool MuchMore(double more, double less) const { return more > (1 + large_growth) * less; }
  bool FarMore(double more, double less) const { return more > far_more * less; }
};

// From where a fact about one build is worth a finding. No cause depends on these.
namespace worth {

inline constexpr double kShare = 0.2;  // Of a kernel's time, for what every kernel has some of.
inline constexpr double kIdleLanes = 0.3;
inline constexpr double kIdleGpu = 0.5;
inline constexpr double kKernelNs = 50e3;  // A shorter kernel has too little work to spread.
inline constexpr double kNearStep = 1.1;   // Low occupancy far from a step is often by design.
inline constexpr double kWaste = 1.9;      // Times the least number of sectors or wavefronts.
inline constexpr double kNarrowBytes = 2;
inline constexpr double kCalls = 20;
inline constexpr double kCallNs = 20e3;  // Recording an event takes about a microsecond.
inline constexpr double kWaits = 50;
inline constexpr double kLaunches = 1000;
inline constexpr double kCopies = 16;  // Any program needs an upload and a download.
inline constexpr double kBytes = 32e6;

}  // namespace worth
}  // namespace fpprobe::analyzer
