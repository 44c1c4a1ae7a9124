#include "analyzer/model/event.h"

#include <tuple>

namespace fpprobe::analyzer {

bool PrecedesAtSameStart(const Event& x, const Event& y) {
  // The longer comes first, since it may hold the other.
  const auto rank = [](const Event& event) {
    return std::tuple(-event.time.duration_ns, event.kind, event.subject, event.lane,
                      event.correlation, event.bytes_and_origin, event.pageable, event.foreign);
  };
  return rank(x) < rank(y);
}

}  // namespace fpprobe::analyzer
