// Which edit undoes which cause, and what replays with that edit say of the cause's cost.
#pragma once

#include <vector>

#include "analyzer/attribute/resolver.h"

namespace fpprobe::analyzer {

// What to replay in order to test the bids on one kernel.
struct ReplayNeeds {
  KernelEdits edits;  // Empty if no bid can be undone.
  // The fast build would gain from them too, and that gain is no part of the loss.
  bool in_fast_build = false;
};

ReplayNeeds NeedsOf(const std::vector<Bid>& bids, const KernelChange& change);

// Gives a test to each bid that the builds' replays bear on.
void TestBids(const KernelChange& change, double lost_ns, std::vector<Bid>& bids);

}  // namespace fpprobe::analyzer
