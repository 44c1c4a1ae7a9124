// Replays that no GPU ran. Every time and every change in the outputs is invented by the test.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer::replays {

inline constexpr EditKind kDivision = EDIT_KIND_DIVISION;
inline constexpr EditKind kRoot = EDIT_KIND_ROOT;
inline constexpr EditKind kFlush = EDIT_KIND_FLUSH;
inline constexpr EditKind kNarrowing = EDIT_KIND_NARROWING;
inline constexpr EditKind kCap = EDIT_KIND_REGISTER_CAP;

inline Variant Taking(uint64_t us, const std::vector<EditKind>& kinds = {}) {
  Variant variant;
  for (const EditKind kind : kinds) variant.add_edit()->set_kind(kind);
  // One run is held up, as a median must bear.
  for (const uint64_t more_ns : {0, 50, 900'000, 0, 0})
    variant.add_duration_ns(1000 * us + more_ns);
  variant.mutable_outputs()->set_values(1000);
  return variant;
}

inline Variant Changing(Variant variant, uint64_t changed, double error) {
  variant.mutable_outputs()->set_changed(changed);
  variant.mutable_outputs()->set_max_relative_error(error);
  return variant;
}

// By that part of the largest output. Another is near zero, and so changes many times over.
inline Variant Moving(Variant variant, double of_peak) {
  variant.mutable_outputs()->set_max_magnitude(8);
  variant.mutable_outputs()->set_max_absolute_error(8 * of_peak);
  return Changing(variant, 500, 1e6);
}

inline Variant Capped(uint64_t us, uint32_t registers, uint32_t local_bytes) {
  Variant variant = Taking(us, {kCap});
  variant.mutable_edit(0)->set_amount(registers);
  variant.set_registers(registers);
  variant.set_local_bytes(local_bytes);
  return variant;
}

inline Variant Failing(EditKind kind, bool fatal = false) {
  Variant variant;
  variant.add_edit()->set_kind(kind);
  variant.set_failure(VARIANT_FAILURE_FAULTED);
  variant.set_failure_detail("an illegal address");
  variant.set_fatal(fatal);
  return variant;
}

inline Replay Launch(uint64_t us, const std::vector<Variant>& variants, uint64_t number = 2) {
  Replay replay;
  replay.set_function_id(1);
  replay.set_launch_number(number);
  replay.add_grid(MadeUpKernel().blocks);
  replay.add_block(MadeUpKernel().threads);
  *replay.mutable_original() = *replay.mutable_control() = Taking(us);
  replay.mutable_variant()->Add(variants.begin(), variants.end());
  return replay;
}

inline std::string ReplayRun(MadeUpKernel kernel, const std::vector<Replay>& replays,
                             Trace more = {}) {
  kernel.launch_ns.clear();
  kernel.probes.clear();
  for (const Replay& replay : replays) *more.add_packet()->mutable_replay() = replay;
  more.add_packet()->mutable_end();
  const auto in_replay_mode = [](Packet& packet) {
    packet.mutable_header()->set_mode(MODE_REPLAY);
  };
  return MadeUpTrace(kernel).Edit(Packet::kHeader, in_replay_mode).Bytes(false) +
         more.SerializeAsString();
}

inline std::string Both(const MadeUpKernel& kernel, const std::vector<Replay>& replays,
                        Trace more = {}) {
  return MadeUpTrace(kernel).Bytes() + ReplayRun(kernel, replays, std::move(more));
}

// On one line, wherever it was wrapped.
inline std::string TextOn(const std::vector<std::string>& sides, Arguments options = {}) {
  const test::ShellResult result = InvokeOn(sides, std::move(options));
  EXPECT_EQ(result.status, 0) << result.err;
  std::string text = result.out;
  std::ranges::replace(text, '\n', ' ');
  const auto rest = std::ranges::unique(text, [](char x, char y) { return x == ' ' && y == ' '; });
  text.erase(rest.begin(), rest.end());
  return text;
}

inline const MadeUpKernel kDivide{"Divide"};

}  // namespace fpprobe::analyzer::replays
