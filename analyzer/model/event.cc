#include "analyzer/model/event.h"

#include <tuple>

namespace fpprobe::analyzer {

bool PrecedesAtSameStart(const Event& x, const Event& y) {
  // The longer comes first, since it may hold the other.
  const auto rank = [](const Event& event) {
    return std::tuple(-event.time.duration_ns, event.kind, event.subject, event.lane,
                      event.correlation, uint64_t{event.bytes}, event.pageable, event.foreign,
                      uint64_t{event.origin});
  };
  return rank(x) < rank(y);
}

}  // namespace fpprobe::analyzer
