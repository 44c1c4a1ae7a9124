// What the writers of probes share while one section is rewritten.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/rewrite/assembler.h"
#include "sass/rewrite/counter_map.h"
#include "sass/rewrite/scratch.h"

namespace fpprobe::sass {

// A move whose immediate the loader sets to half of an address.
struct AddressLoad {
  enum class Of : uint8_t { kCounters, kEventTable };
  uint32_t index;
  Of of;
  bool high;
};

struct ProbeContext {
  // Between these two, probes may use the scratch predicate.
  void BorrowPredicate();
  void ReturnPredicate();
  sm90::Predicate Flag() const { return {predicate.number}; }

  void LoadAddress(sm90::Register pair, AddressLoad::Of of);

  Assembler code;
  ScratchRegisters scratch;
  ScratchPredicate predicate;
  CounterMap& counters;
  std::vector<AddressLoad> address_loads;
};

}  // namespace fpprobe::sass
