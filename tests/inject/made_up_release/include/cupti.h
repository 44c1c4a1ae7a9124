// A made-up release, whose kernel record has a new field in the middle. scripts/check-cupti must
// notice.
// clang-format off
#define clusterX madeUpField; uint32_t clusterX
// clang-format on
#include_next <cupti.h>
