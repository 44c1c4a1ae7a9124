// Compares what two runs did, by counts. Unlike times, these don't vary from run to run, so a
// difference in them is the program's own.
#pragma once

#include "analyzer/model/activity.h"
#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

// A run, with its activity scaled to the work that both sides did.
struct ScaledRun {
  const Run* run = nullptr;
  Activity activity;
};

// Each is true where the first run does clearly more of it than the second.
struct Habits {
  bool launch_calls = false;
  bool launches = false;  // Of kernels, in graphs or not.
  bool copies = false;    // By number or by bytes, and without read-backs that only add waits.
  bool pageable = false;
  bool migrations = false;
  bool waits = false;  // Beyond what more launches or more copies would bring.
  bool launch_blocking = false;
  bool fewer_streams = false;
  bool other_calls = false;

  bool Transfers() const { return copies || pageable || migrations; }
  bool Any() const {
    return launch_calls || launches || Transfers() || waits || launch_blocking || fewer_streams ||
           other_calls;
  }
};

Habits HabitsOf(const ScaledRun& more, const ScaledRun& less);

// Whether `more` calls that function clearly more often, beyond what its launches would bring.
bool CallsMoreOften(const ApiFunction& function, const Activity& more, const Activity& less);

// The same function in another run. All zeros if it was never called.
CallTotals CounterpartOf(const ApiFunction& function, const Activity& activity);

// Stalls in waits, read-backs and blocking copies.
double StallsOf(const Activity& activity);

bool CopiesMoreBytes(const Activity& more, const Activity& less);
bool BlocksLaunches(const Run& run);

}  // namespace fpprobe::analyzer
