// How long a launch takes for a given demand.
//
// Three things can hold a launch up: the busiest unit of its multiprocessors, the memory behind
// them, and the time that each warp needs alone, which more warps hide. The launch takes a smooth
// maximum of the three. Nothing recorded tells which cache serves an access, so that is the model's
// one free parameter, which is fitted to the measured time.
#pragma once

#include <optional>

#include "analyzer/model/run.h"
#include "analyzer/profile/residency.h"
#include "analyzer/profile/workload.h"

namespace fpprobe::analyzer {

class LaunchModel {
 public:
  // `launch_ns` is 0 if unknown.
  LaunchModel(const Workload& work, const std::optional<Residency>& residency, const Gpu& gpu,
              double launch_ns);

  double Ns(const Demand& demand) const;
  // What `part` of the workload adds to the rest of it.
  double LastNs(const Demand& part) const;
  // The most that `part` could take with nothing beside it, wherever its data is.
  double AloneNs(const Demand& part) const;

  // The same for a part whose amounts are real, although the workload's are not.
  double RealAloneNs(const Demand& part) const;

  // The same, with caches at least as good as those of `other`.
  LaunchModel CachedAsWellAs(const LaunchModel& other) const;
  LaunchModel WithWarpsTimes(double factor) const;

  // Whether amounts are real, so that time is left over where the model knows no reason for it.
  bool absolute() const { return absolute_; }

 private:
  double NsAt(const Demand& demand, double distance) const;

  Demand total_;
  double sms_ = 1;
  double warps_per_sm_ = 32;
  double cycles_per_ns_ = 1;
  double dram_sectors_per_cycle_ = 0;
  bool knows_gpu_ = false;
  bool absolute_ = false;
  double distance_ = 0;  // 0 if every access hits in L1, 1 in L2, and 2 if all go to DRAM.
  // For a workload that is only proportions: its size at that distance, and the most it can be.
  double scale_ = 1;
  double most_scale_ = 1;
};

}  // namespace fpprobe::analyzer
