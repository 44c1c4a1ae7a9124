#include "sass/rewrite/probe_context.h"

namespace fpprobe::sass {

void ProbeContext::BorrowPredicate() {
  if (!predicate.in_use) return;
  if (predicate.written_late) code.AwaitEverything();
  code.AwaitPredicates();
  code.Add(sm90::SavePredicate(scratch.SavedPredicate(), predicate.number));
}

void ProbeContext::ReturnPredicate() {
  if (!predicate.in_use) return;
  code.Add(sm90::RestorePredicate(predicate.number, scratch.SavedPredicate()));
  code.Settle();
}

uint32_t ProbeContext::BranchIfAny(sm90::Predicate condition) {
  code.Add(sm90::Any(predicate.number, condition));
  return code.Add(sm90::Branch().If(Flag()));
}

void ProbeContext::LoadAddress(sm90::Register pair, AddressLoad::Of of) {
  for (const bool high : {false, true}) {
    const uint32_t index = code.Add(sm90::Move(high ? pair + 1 : pair, sm90::Source::Immediate(0)));
    address_loads.push_back({index, of, high});
  }
}

}  // namespace fpprobe::sass
