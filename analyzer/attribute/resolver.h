// Shares a measured loss among the causes that claim it, inside kernels and outside them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analyzer/attribute/cause_test.h"
#include "analyzer/attribute/effects.h"
#include "analyzer/causes/claim.h"

namespace fpprobe::analyzer {

// A claim, and what became of it.
struct Bid {
  CauseId id = {};
  Claim claim;  // With its effects' prices and bounds, once it has taken them over.
  std::optional<CauseTest> test;

  double own_price_ns = 0;
  double given_ns = 0;
  std::optional<CauseId> root;  // The cause that took it over.
  bool is_tested = false;       // Its test measured most of what it was given.
};

// The bids get no more than `lost_ns` in all, and their order changes nothing. `change` is null for
// a loss outside a kernel.
//
// 1. Timed waits for memory that hold nearly all of the loss cap the prices of arithmetic.
// 2. A test holds its bid's price, and all that the bid is given, between its least and its most.
// 3. Effects pass to the roots that can account for them.
// 4. Each bid gets its price, tested ones first and then timed ones, scaled down if the prices are
// more than the loss.
// 5. Time that is left goes to bids with a bound, roots first.
// 6. If what is then left is within the model's error, or fits a guess, it goes to those bids.
// 7. The rest goes to changes that can reach that far. Without one, something unseen is at work,
//    and nobody gets any of it.
void Resolve(std::vector<Bid>& bids, double lost_ns, const KernelChange* change,
             const Tuning& tuning, std::span<const EffectRule> rules);

}  // namespace fpprobe::analyzer
