// Reads and checks the packets of replays. Everything here throws InvalidTrace.
#pragma once

#include "analyzer/model/replay.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

void AddReplay(const Replay& packet, KernelReplays& replays);
void AddReplayRefusal(const ReplayRefusal& packet, KernelReplays& replays);

}  // namespace fpprobe::analyzer
