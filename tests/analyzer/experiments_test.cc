// One build's table of experiments, from made-up replays.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "analyzer/input/limits.h"
#include "analyzer/report/detail.h"
#include "tests/analyzer/made_up_replays.h"

namespace fpprobe::analyzer::replays {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

TEST(Experiments, AreRankedWithTheirGainsErrorsAndRecipes) {
  Variant on_line = Changing(Taking(900, {kRoot}), 10, 1e-7);
  on_line.mutable_edit(0)->set_file("/src/made_up.cu");
  on_line.mutable_edit(0)->set_line(7);
  const std::string side =
      Both(kDivide, {Launch(1000, {on_line, Taking(995, {kFlush}), Capped(2000, 16, 64),
                                   Changing(Taking(600, {kDivision}), 500, 2e-6)})});
  const std::string text = TextOn({side});
  EXPECT_THAT(text,
              HasSubstr("fast division 600 µs -40% -40% 500 2.0e-06 ? "
                        "fast root at made_up.cu:7 900 µs -10% -10% 10 1.0e-07 ? "
                        "No gain beyond noise: flush to zero, at most 16 registers (+100%)."));
  EXPECT_THAT(text, AllOf(HasSubstr("fast division: -prec-div=false"), HasSubstr("sqrt.approx.f32"),
                          Not(HasSubstr("Note: the")), Not(HasSubstr("CAREFUL"))));
  const Report experiments = ReportOn({side})["experiments"];
  ASSERT_EQ(experiments.size(), 4);
  EXPECT_EQ(experiments[0]["edit"], "division");
  EXPECT_EQ(experiments[0]["base_ns"], 1'000'000);
  EXPECT_EQ(experiments[0]["edited_ns"], 600'000);
  EXPECT_EQ(experiments[0]["values_changed"], 500);
  EXPECT_EQ(experiments[0]["max_relative_error"], 2e-6);
  EXPECT_EQ(experiments[0].at("source"), nullptr);
  EXPECT_EQ(experiments[1]["source"]["line"], 7);
  EXPECT_EQ(experiments[3]["amount"], 16);
  EXPECT_THAT(TextOn({side}, {"--format=md"}), HasSubstr("| fast division | 600 µs | -40% |"));
}

TEST(Experiments, TimesAreScaledToTheRecordedOnes) {
  EXPECT_THAT(TextOn({Both(kDivide, {Launch(900, {Taking(450, {kDivision})})})}),
              AllOf(HasSubstr("1.00 ms a launch"), HasSubstr("fast division 500 µs -50%")));
}

TEST(Experiments, NoiseThatCouldHideAGainIsStated) {
  Variant unsteady = Taking(1000, {kFlush});
  unsteady.clear_duration_ns();
  for (const uint64_t us : {700, 800, 950, 1100, 1200}) unsteady.add_duration_ns(1000 * us);
  EXPECT_THAT(TextOn({Both(kDivide, {Launch(1000, {unsteady})})}),
              HasSubstr("No gain beyond noise: flush to zero (noise ±"));
}

TEST(Experiments, AReplayTraceAloneHasNoGainInTheStep) {
  const std::string side = ReplayRun(kDivide, {Launch(1000, {Taking(600, {kDivision})})});
  EXPECT_THAT(TextOn({side}),
              AllOf(StartsWith("Best edit: fast division saves 40% of the kernel's time"),
                    HasSubstr("Edit time kernel changed"), Not(HasSubstr("step"))));
  EXPECT_EQ(ReportOn({side})["experiments"].at(0).at("step_gain"), nullptr);
}

TEST(Experiments, AreWordedForTheKernelsOwner) {
  const MadeUpKernel numba{.source = "Divide", .name = "_ZN6cudapy4stepE"};
  EXPECT_THAT(TextOn({ReplayRun(numba, {Launch(1000, {Capped(600, 24, 0)})})}),
              HasSubstr("@cuda.jit(max_registers=24)"));
}

TEST(Experiments, ThatTheOwnerCannotGetAreNotOffered) {
  const auto write_in_triton = [](Packet& packet) {
    if (packet.has_function())
      packet.mutable_function()->mutable_code()->mutable_line_table()->set_file(0, "made_up.py");
  };
  const std::string side = ReplayRun(
      kDivide, {Launch(1000, {Taking(300, {kDivision, kFlush}), Taking(600, {kDivision})})});
  EXPECT_THAT(TextOn({WithPackets(side, write_in_triton)}),
              AllOf(StartsWith("Best edit: fast division saves 40%"), HasSubstr("tl.fdiv"),
                    HasSubstr("no setting for: fast division + flush to zero (-70%)")));
}

TEST(Experiments, LeadWithTheKernelThatHasMostToGain) {
  const MadeUpKernel other{.source = "Divide", .name = "other"};
  EXPECT_THAT(
      TextOn({ReplayRun(kDivide, {Launch(100, {Taking(10, {kDivision})})}) +
              ReplayRun(other, {Launch(1000, {Taking(600, {kDivision})})})}),
      StartsWith("Best edit: fast division in other saves 40% of the kernel's time other: "));
}

TEST(Experiments, TakeThePlaceOfAFindingsEstimate) {
  const Report finding =
      ReportOn({Both(kDivide, {Launch(1000, {Taking(100, {kDivision})})})})["findings"].at(0);
  EXPECT_EQ(finding["estimated_gain_ns"], 9'000'000);
  EXPECT_THAT(finding["evidence"].dump(),
              AllOf(HasSubstr("100 µs in place of 1.00 ms"), Not(HasSubstr("by a model"))));
}

TEST(Experiments, RuinedOutputsAreCalledOutAndNeverLeadOverASafeEdit) {
  Variant flush = Changing(Taking(300, {kFlush}), 1000, 1);
  flush.mutable_outputs()->set_new_zeros(1000);
  Variant root = Changing(Taking(1000, {kRoot}), 1, 0);
  root.mutable_outputs()->set_new_nonfinite(1);
  EXPECT_THAT(TextOn({ReplayRun(kDivide, {Launch(1000, {flush, root})})}),
              AllOf(HasSubstr("70% of the kernel's time, but 1,000 outputs become ZERO"),
                    HasSubstr("CAREFUL: 1 output becomes NaN OR INFINITE with fast root")));
  EXPECT_THAT(TextOn({ReplayRun(kDivide, {Launch(1000, {flush, Taking(900, {kDivision})})})}),
              AllOf(StartsWith("Best edit: fast division"), HasSubstr("1,000 ZEROS ZEROS")));
}

TEST(Experiments, ALargeErrorIsCalledOutAndNeverLeadsOverASafeEdit) {
  const Variant wrong = Moving(Taking(300, {kDivision}), 0.53);
  const std::string alone = ReplayRun(kDivide, {Launch(1000, {wrong})});
  const std::string alarm = "outputs MOVE BY UP TO 53% of the largest one";
  EXPECT_THAT(TextOn({alone}),
              AllOf(HasSubstr("70% of the kernel's time, but " + alarm), HasSubstr("LARGE 5.3e-01"),
                    HasSubstr("CAREFUL: " + alarm + " with fast division")));
  EXPECT_EQ(ReportOn({alone})["experiments"].at(0)["alarm"], alarm);
  const MadeUpKernel other{.source = "Divide", .name = "other"};
  EXPECT_THAT(TextOn({alone + ReplayRun(other, {Launch(10, {Taking(8, {kRoot})})})}),
              StartsWith("Best edit: fast root in other saves 20% of the kernel's time other: "));
  // A flag for the other kernel would reach this one too.
  const Variant both = Taking(5, {kDivision, kRoot});
  EXPECT_THAT(TextOn({alone + ReplayRun(other, {Launch(10, {both, Taking(8, {kRoot})})})}),
              StartsWith("Best edit: fast root in other"));
  EXPECT_THAT(TextOn({alone + ReplayRun(other, {Launch(10'000, {both})})}),
              HasSubstr("time, but with the same flags in kernel, " + alarm));

  std::vector<Variant> many = {Taking(950, {kRoot})};
  for (uint32_t cap = 16; cap < 99; ++cap) many.push_back(Moving(Capped(cap, cap, 0), 7));
  EXPECT_THAT(TextOn({ReplayRun(kDivide, {Launch(1000, many)})}),
              AllOf(StartsWith("Best edit: fast root"), HasSubstr("of peak fast root 950 µs"),
                    HasSubstr("-prec-sqrt=false (and"), HasSubstr("BY MORE THAN the largest")));
}

TEST(Experiments, RoundingAndAKernelsOwnUnsteadinessRaiseNoAlarm) {
  const auto alarm_at = [](double error, double own_error) {
    Replay replay = Launch(1000, {Moving(Taking(300, {kDivision}), error)});
    *replay.mutable_original() = Moving(Taking(1000), own_error);
    return ReportOn({ReplayRun(kDivide, {replay})})["experiments"].at(0).at("alarm");
  };
  EXPECT_EQ(alarm_at(1.0 / 128, 0), nullptr);  // The last bit of a bfloat16.
  EXPECT_EQ(alarm_at(0.3, 0.25), nullptr);
  EXPECT_NE(alarm_at(0.02, 1e-6), nullptr);
}

TEST(Experiments, TheHeadlineTellsOfChangesWhoseSizeIsUnknown) {
  Variant variant = Changing(Taking(300, {kDivision}), 40, 0);
  variant.mutable_outputs()->set_changed_integers(40);
  EXPECT_THAT(TextOn({ReplayRun(kDivide, {Launch(1000, {variant})})}),
              HasSubstr("kernel's time, but changes 40 outputs that are not floating-point"));
}

TEST(Experiments, AGainWithinTheSpreadOfItsRunsIsNone) {
  Variant unsteady = Taking(0, {kDivision});
  unsteady.clear_duration_ns();
  for (const uint64_t us : {700, 800, 900, 1000, 1100}) unsteady.add_duration_ns(1000 * us);
  EXPECT_THAT(TextOn({ReplayRun(kDivide, {Launch(1000, {unsteady})})}),
              StartsWith("No edit that was tried gains beyond noise"));
}

TEST(Experiments, AFractionOfAMicrosecondIsNoGain) {
  Variant variant;
  variant.add_edit()->set_kind(kFlush);
  variant.add_duration_ns(1800);
  EXPECT_THAT(TextOn({ReplayRun(kDivide, {Launch(2, {variant})})}), StartsWith("No edit"));
}

TEST(Experiments, WhatACrashLeftUntimedHasNotFailed) {
  Replay replay = Launch(1000, {Failing(kFlush, /*fatal=*/true)});
  replay.mutable_original()->clear_duration_ns();
  replay.mutable_control()->clear_duration_ns();
  const Report experiments = ReportOn({ReplayRun(kDivide, {replay})})["experiments"];
  ASSERT_EQ(experiments.size(), 1);
  EXPECT_EQ(experiments[0]["edit"], "flush");
}

TEST(Experiments, EachReplayCountsForTheLaunchesThatAreLikeIt) {
  MadeUpKernel decaying = kDivide.Taking(4'000'000);
  std::fill_n(decaying.launch_ns.begin(), 2, 1'000'000);
  const std::string side = Both(decaying, {Launch(1000, {Taking(1000, {kFlush})}, 2),
                                           Launch(4000, {Taking(1000, {kFlush})}, 9)});
  const Report experiment = ReportOn({side})["experiments"].at(0);
  EXPECT_EQ(experiment["base_ns"], 3'400'000);
  EXPECT_EQ(experiment["stands_for_run"], true);
  EXPECT_THAT(TextOn({side}),
              ContainsRegex("disagree: flush to zero gives 0% in launch 2 and -75% in launch 9"));
}

TEST(Experiments, SayWhatLimitsThem) {
  const auto text = [](const std::function<void(Replay&)>& edit) {
    Replay replay = Launch(1000, {Taking(600, {kDivision})});
    edit(replay);
    return TextOn({Both(kDivide, {replay})});
  };
  EXPECT_THAT(text([](Replay& r) { *r.mutable_control() = Taking(800); }),
              AllOf(HasSubstr("takes 800 µs in place of 1.00 ms"), HasSubstr("600 µs -25%")));
  EXPECT_THAT(text([](Replay& r) { *r.mutable_control() = Changing(Taking(1000), 30, 1e-7); }),
              HasSubstr("compiled again with no edit, 30 of 1,000 outputs change"));
  EXPECT_THAT(text([](Replay& r) { *r.mutable_original() = Changing(Taking(1000), 30, 1e-7); }),
              HasSubstr("1.0e-07 of their value; errors of that size mean nothing"));
  EXPECT_THAT(text([](Replay& r) { *r.mutable_original() = *r.mutable_control() = Taking(700); }),
              HasSubstr("a replay took 700 µs and a recorded launch 1.00 ms"));
  EXPECT_THAT(text([](Replay& r) { r.set_untried_variants(3); }),
              HasSubstr("3 edits were left untried"));
  EXPECT_THAT(text([](Replay& r) { *r.mutable_control() = Failing(kRoot); }),
              AllOf(HasSubstr("'no edit' failed, not the program"), Not(HasSubstr("-40%"))));
}

TEST(Experiments, AKernelWithoutReplaysIsToldWhy) {
  Trace refusals;
  ReplayRefusal& refusal = *refusals.add_packet()->mutable_replay_refusal();
  refusal.set_function_id(1);
  refusal.set_reason("it calls printf");
  EXPECT_THAT(TextOn({Both(kDivide, {}, refusals)}),
              HasSubstr("Not replayed: kernel: it calls printf"));
  EXPECT_THAT(TextOn({Both(kDivide, {Launch(1000, {})}, refusals)}), Not(HasSubstr("printf")));
  refusal.set_lacks_ptx(true);
  EXPECT_THAT(TextOn({Both(kDivide, {}, refusals)}),
              HasSubstr("no PTX for this GPU; if it is yours, build it with -lineinfo"));
  EXPECT_THAT(TextOn({Both(kDivide, {})}), HasSubstr("never came to the planned launches"));

  const std::string graph = WithPackets(MadeUpTrace(kDivide).Bytes(), [](Packet& packet) {
    if (packet.has_launch_config()) packet.mutable_launch_config()->set_in_graph(true);
  });
  EXPECT_THAT(TextOn({graph + ReplayRun(kDivide, {})}), HasSubstr("only from graphs"));
}

TEST(Experiments, OfAnotherBuildAreLeftOut) {
  const Report report = ReportOn({MadeUpTrace(MadeUpKernel{"Divide", "fast"}).Bytes() +
                                  ReplayRun(kDivide, {Launch(1000, {Taking(600, {kDivision})})})});
  EXPECT_THAT(report["experiments"], IsEmpty());
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("no other run launched that build"));
  EXPECT_EQ(report["sides"]["a"]["runs"], 1);
}

TEST(Experiments, OfManyKernelsFitAScreen) {
  MadeUpTrace timed;
  std::string replays;
  for (int number = 0; number < 12; ++number) {
    const MadeUpKernel kernel{.source = "Divide", .name = "kernel" + std::to_string(number)};
    std::vector<Variant> variants = {Failing(kNarrowing)};
    for (uint32_t cap = 16; cap < 40; ++cap) variants.push_back(Capped(500 + cap, cap, 0));
    timed.Run(kernel);
    replays += ReplayRun(kernel, {Launch(1000, variants)});
  }
  for (const std::string& side : {replays, timed.Bytes() + replays}) {
    const std::string text = InvokeOn({side}).out;
    EXPECT_LE(std::ranges::count(text, '\n'), kMostReportLines) << text;
    EXPECT_THAT(text, ContainsRegex("more kernels; [0-9]+ experiments failed"));
  }
}

TEST(Experiments, ThatBreakARuleAreRefused) {
  const auto error = [](const std::string& side) { return InvokeOn({side}).err; };
  const auto of_variant = [&](const Variant& variant) {
    return error(ReplayRun(kDivide, {Launch(1, {variant})}));
  };
  EXPECT_THAT(of_variant(Changing(Taking(1, {kRoot}), 1001, 0)),
              HasSubstr("more values than it stored"));
  EXPECT_THAT(of_variant(Changing(Taking(1, {kRoot}), 1, NAN)), HasSubstr("not a number"));
  EXPECT_THAT(of_variant(Taking(1, std::vector(kMaxEditsOfVariant + 1, kRoot))),
              HasSubstr("limit of 16 edits"));
  EXPECT_THAT(
      error(ReplayRun(kDivide, {Launch(1, std::vector(kMaxVariants + 1, Taking(1, {kRoot})))})),
      HasSubstr("limit of 256 variants"));
  EXPECT_THAT(error(ReplayRun(kDivide, std::vector(kMaxReplaysOfKernel + 1, Launch(1, {})))),
              HasSubstr("limit of 256 replays"));
  Replay stray = Launch(1, {});
  stray.set_function_id(2);
  EXPECT_THAT(error(ReplayRun(kDivide, {stray})), HasSubstr("never defined"));
  EXPECT_THAT(
      error(MadeUpTrace(kDivide)
                .Edit(Packet::kReplay, [](Packet& p) { *p.mutable_replay() = Launch(1, {}); })
                .Bytes()),
      HasSubstr("of another mode"));
}

}  // namespace
}  // namespace fpprobe::analyzer::replays
