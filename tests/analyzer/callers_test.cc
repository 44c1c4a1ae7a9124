// Who launched a kernel, and where two builds meet, on made-up scripts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>

#include "analyzer/report/detail.h"
#include "tests/analyzer/made_up_script.h"
#include "tests/analyzer/reordered_trace.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string Spot(const Report& caller) {
  const auto text = [&](const char* field) {
    return caller[field].is_string() ? caller[field].get<std::string>() : caller[field].dump();
  };
  return text("function") + ":" + text("line");
}

std::vector<std::string> Spots(const Report& callers) {
  std::vector<std::string> spots;
  for (const Report& caller : callers) spots.push_back(Spot(caller));
  return spots;
}

// Of a script that launches one kernel, from an origin with those samples.
Report CallerOfSamples(const std::vector<MadeUpSite>& samples, const std::string& kernel = "step") {
  const MadeUpScript script = Stepping([&](auto& s) { s.From(samples).Launch({.name = kernel}); });
  return ReportOn({script.Bytes()})["kernels"][0]["callers"].at(0);
}

TEST(Callers, PlumbingIsSkippedAndAnInstalledModelIsNot) {
  const Report caller = CallerOfSamples(
      {{{"/usr/lib/python3.12/runpy.py 88 _run_code", "@_pytest/python.py 159 pytest_pyfunc_call",
         "job/train.py 9 main.<locals>.step", "@torch/nn/modules/module.py 1784 Module._call_impl",
         "@zoo/generic.py 5 timed.<locals>.wrapper", "@zoo/net.py 40 Block.forward",
         "@torch/nn/modules/linear.py 134 Linear.forward"},
        "aten::linear",
        "",
        "epoch"}});
  EXPECT_EQ(Spot(caller), "Block.forward:40");
  EXPECT_EQ(caller["operator"], "aten::linear");
  EXPECT_EQ(caller["range"], "epoch");
  EXPECT_EQ(caller["backward"], false);
  EXPECT_EQ(Spot(caller["user"]), "step:9");
  EXPECT_EQ(caller["a"]["launches"], 20);
  EXPECT_EQ(caller["a"]["total_ns"], 2 * kMilli);
}

TEST(Callers, LaunchersAreSkipped) {
  for (const char* launcher :
       {"@triton/runtime/jit.py 7 JITFunction.run", "@cupy/_math/sumprod.py 7 sum",
        "@numba_cuda/numba/cuda/dispatcher.py 7 _Kernel.launch", "@jax/_src/pjit.py 7 cache_miss",
        "src/pytorch/torch/nn/functional.py 7 relu"}) {
    EXPECT_EQ(Spot(CallerOfSamples({{{"run.py 3 go", launcher}}})), "go:3") << launcher;
  }
  EXPECT_EQ(
      Spot(CallerOfSamples({{{"<string> 3 go", "@triton/x.py 1 run", "<string> 5 launcher"}}})),
      "go:3");
  EXPECT_EQ(Spot(CallerOfSamples({{{"run.py 3 go", "torch/own.py 7 own"}}})), "own:7");
  EXPECT_EQ(Spot(CallerOfSamples({{{"run.py 3 go", "run.py 7 wrapper"}}})), "wrapper:7");
  EXPECT_EQ(Spot(CallerOfSamples({{{"run.py 3 go", "run.py 4 go.<locals>.<genexpr>"}}})), "go:4");
}

TEST(Callers, ABackwardKernelHasItsForwardLine) {
  const Report caller = CallerOfSamples({{{"run.py 3 go"}, "aten::mm", "AddmmBackward0"}});
  EXPECT_EQ(Spot(caller), "go:3");
  EXPECT_EQ(caller["operator"], "AddmmBackward0");
  EXPECT_EQ(caller["backward"], true);
}

TEST(Callers, XlasRangesNameTheOperation) {
  const Report caller =
      CallerOfSamples({{.stack = {"run.py 3 go"}, .range = "Thunk:#name=jit(f)/tanh,hlo_op=t.1#"}});
  EXPECT_EQ(caller["operator"], "tanh");
  EXPECT_EQ(caller.at("range"), nullptr);
}

TEST(Callers, SamplesThatDisagreeGiveOnlyWhatTheyShare) {
  const Report lines = CallerOfSamples(
      {{{"run.py 3 go"}, "aten::mul", "", "x"}, {{"run.py 4 go"}, "aten::add", "", "y"}});
  EXPECT_EQ(Spot(lines), "go:null");
  EXPECT_EQ(lines.at("operator"), nullptr);
  EXPECT_EQ(lines.at("range"), nullptr);
  EXPECT_EQ(
      Spot(CallerOfSamples({{{"run.py 3 go", "run.py 8 f"}}, {{"run.py 3 go", "run.py 9 g"}}})),
      "go:3");
  EXPECT_EQ(Spot(CallerOfSamples({{{"run.py 3 f", "run.py 8 h"}}, {{"run.py 5 g", "run.py 8 h"}}})),
            "h:8");
}

TEST(Callers, NvccsStubsAreNoCallers) {
  const MadeUpSite site{.symbols = {"_Z25__device_stub__Z5scalePfPf", "_Z5scalePf",
                                    "_ZN6Solver4StepEv", "main", "__libc_start_main"}};
  EXPECT_EQ(Spot(CallerOfSamples({site}, "_Z5scalePf")), "Solver::Step:null");
  // Stripped, with the runtime linked in.
  EXPECT_EQ(Spot(CallerOfSamples({{.symbols = {"", "__cudart512", "main"}}})), "main:null");
  // A host function may share its kernel's name.
  EXPECT_EQ(Spot(CallerOfSamples({{.symbols = {"_Z5scalePf", "_ZN4host5scaleEv"}}}, "_Z5scalePf")),
            "host::scale:null");
}

MadeUpScript PartlySampled() {
  return Stepping([](MadeUpScript& s) {
    s.Run({{"run.py 3 go"}, "aten::mul"}, "at::native::mul", 100);
    s.From({}).Launch({.name = "at::native::mul", .ns = 300 * kMicro});
  });
}

TEST(Callers, AnOriginWithoutASampleIsUnknownAndCounted) {
  const Report report = ReportOn({PartlySampled().Bytes()});
  const Report& callers = report["kernels"][0]["callers"];
  ASSERT_THAT(Spots(callers), ElementsAre("null:null", "go:3"));
  EXPECT_EQ(callers[0]["a"]["total_ns"], 6 * kMilli);
  EXPECT_EQ(callers[1]["a"]["total_ns"], 2 * kMilli);
  EXPECT_THAT(
      InvokeOn({PartlySampled().Bytes()}, {"--verbose"}).out,
      testing::ContainsRegex("\\[caller unknown\\] +20 +6.00 ms\n +all kernels +40 +8.00 ms"));
}

TEST(Callers, AnUnknownCallerIsNeverGuessed) {
  const auto script = [](int64_t micros) {
    return Stepping([=](MadeUpScript& s) {
      s.Run({{"run.py 3 go"}, "aten::mul"}, "at::native::mul", 100);
      for (int i = 0; i < micros / 100; ++i) s.From({}).Launch({.name = "at::native::mul"});
    });
  };
  const Report report = Compare(script(100), script(900));
  ASSERT_THAT(Ids(report["causes"]), ElementsAre("launch-count"));
  EXPECT_THAT(report["causes"][0]["callers"], IsEmpty());
}

TEST(Callers, LaunchesThatOnlyLostTheirSampleAreNoChange) {
  const auto script = [](bool is_sampled, int64_t micros) {
    return Stepping([=](MadeUpScript& s) {
      s.Run({{"run.py 3 go"}, "aten::mul"}, "at::native::mul", 100);
      if (!is_sampled) s.From({});
      s.Launch({.name = "at::native::mul", .ns = 100 * kMicro});
      s.Run({{"run.py 4 go"}, "aten::add"}, "at::native::add", micros);
    });
  };
  for (const Report& report : {Compare(script(true, 100), script(false, 150)),
                               Compare(script(false, 150), script(true, 100))}) {
    std::map<std::string, bool> significant;
    for (const Report& row : report["callers"]) {
      EXPECT_NE(row["delta_ns"], 0);
      significant[Spot(row)] = row.at("significant");
    }
    EXPECT_FALSE(significant.at("go:3"));
    EXPECT_TRUE(significant.at("go:4"));
  }
}

TEST(Callers, AFewSampledLaunchesThatGrewAreToldAsSuch) {
  const auto script = [](int64_t micros) {
    MadeUpScript s;
    s.Run({{"run.py 3 go"}, "aten::mul"}, "at::native::mul", micros).From({});
    return s.Repeat(20,
                    [&](auto& p) { p.Launch({.name = "at::native::mul", .ns = micros * kMicro}); });
  };
  const Report notes = Compare(script(100), script(900))["unexplained_notes"];
  EXPECT_THAT(notes.at(0), HasSubstr("from run.py:3 in go (mul), as far as callers were sampled"));
}

TEST(Callers, UntracedLaunchesKeepTheirOrigin) {
  MadeUpScript script = Stepping([](auto& s) { s.Run({{"run.py 3 go"}}, "step", 100); });
  for (int i = 0; i < 5; ++i) {
    script.Call("cudaLaunchKernel", kMicro);
    UntracedLaunches& untraced = *script.AddPacket().mutable_untraced_launches();
    untraced.add_config_id(1);
    untraced.add_call_end_delta_ns(script.now_ns());
    untraced.add_stream(1);
    untraced.add_correlation_delta(22 + i);
    untraced.add_origin_id(1);
    script.Compute(200 * kMicro);
  }
  const Report kernel = ReportOn({script.Bytes()})["kernels"][0];
  ASSERT_THAT(Spots(kernel["callers"]), ElementsAre("go:3"));
  EXPECT_EQ(kernel["callers"][0]["a"]["launches"], 25);
  EXPECT_EQ(kernel["callers"][0]["a"]["total_ns"], 2500 * kMicro);
}

// Three lines, of which the second takes that long.
MadeUpScript ThreeLines(const std::string& file, int first, int64_t micros,
                        const std::vector<std::string>& above = {}) {
  return Stepping([&](MadeUpScript& s) {
    int line = first;
    for (const std::string operation : {"mul", "tanh", "mul"}) {
      std::vector<std::string> stack = above;
      stack.push_back(file + " " + std::to_string(line++) + " go");
      s.Run({stack, "aten::" + operation}, "at::native::" + operation,
            operation == "tanh" ? micros : 500);
    }
  });
}

TEST(CallerTable, LinesMeetThoughTheyShiftAndTheirFileMoves) {
  const Report report = Compare(ThreeLines("old/x.py", 10, 100),
                                ThreeLines("new/y.py", 11, 300, {"new/y.py 2 train"}));
  ASSERT_THAT(Spots(report["callers"]), ElementsAre("go:12", testing::_, testing::_));
  EXPECT_EQ(report["callers"][0]["delta_ns"], 4 * kMilli);
  EXPECT_EQ(report["callers"][1]["delta_ns"], 0);
  EXPECT_EQ(report["callers"][2]["delta_ns"], 0);
}

MadeUpScript Gated(bool fused) {
  const auto in = [](std::vector<std::string> inner) {
    inner.insert(inner.begin(), "job/train.py 9 step");
    return inner;
  };
  return Stepping([&](MadeUpScript& s) {
    s.Run({in({"@zoo/net.py 30 Gate.forward"}), "aten::linear"}, "nvjet_tst_64x64", 400);
    if (fused) {
      s.Run({in({"@zoo/net.py 31 Gate.forward", "@zoo/fast.py 5 gate"}), "aten::glu"},
            "at::native::glu", 100);
      return;
    }
    s.Run({in({"@zoo/net.py 31 Gate.forward", "@zoo/net.py 7 plain_gate"}), "aten::sigmoid"},
          "at::native::elementwise_a", 90);
    s.Run({in({"@zoo/net.py 31 Gate.forward", "@zoo/net.py 8 plain_gate"}), "aten::mul"},
          "at::native::elementwise_b", 80);
    s.Run({in({"@zoo/net.py 31 Gate.forward", "@zoo/net.py 8 plain_gate"}), "", "MulBackward0"},
          "at::native::elementwise_c", 70);
  });
}

TEST(CallerTable, AFusedOperatorAndItsPiecesMeetInOneRow) {
  const Report report = Compare(Gated(true), Gated(false));
  ASSERT_THAT(Spots(report["callers"]), ElementsAre("plain_gate:8", "Gate.forward:30"));
  const Report& row = report["callers"][0];
  EXPECT_EQ(row["module"], "Gate.forward");
  EXPECT_EQ(row["a"]["total_ns"], 2 * kMilli);
  EXPECT_EQ(row["b"]["total_ns"], 4800 * kMicro);
  EXPECT_EQ(row["delta_ns"], report["kernel_total"]["delta_ns"]);
  EXPECT_THAT(Spots(report["causes"][0]["callers"]),
              ElementsAre("plain_gate:8", "plain_gate:7", "Gate.forward:31", "step:9"));
}

TEST(CallerTable, AKernelThatOnlyMovedIsNotTheLineThatAddedMost) {
  const auto script = [](const std::string& function, int64_t micros) {
    return Stepping([&](MadeUpScript& s) {
      s.Run({{"run.py 3 go", "run.py 7 " + function}, "aten::mm"}, "nvjet_tst_64x64", 900);
      s.Run({{"run.py 3 go", "run.py 8 " + function}, "aten::mul"}, "at::native::mul", micros);
    });
  };
  EXPECT_THAT(Spots(Compare(script("f", 100), script("g", 300))["callers"]), ElementsAre("g:8"));
}

TEST(CallerTable, TheReportsSpeakOfModulesAndLines) {
  const std::vector<std::string> sides = {Gated(true).Bytes(), Gated(false).Bytes()};
  const std::string text = InvokeOn(sides).out;
  EXPECT_LE(std::ranges::count(text, '\n'), kMostReportLines);
  const std::string answer = text.substr(text.find('%'));
  for (const char* words : {"in place of glu() in Gate.forward", "net.py:8 in plain_gate (mul)",
                            "train.py:9", "  Caller  "}) {
    EXPECT_THAT(answer, HasSubstr(words));
  }
  EXPECT_THAT(answer, Not(HasSubstr("elementwise_")));
  EXPECT_THAT(InvokeOn(sides, {"--format=markdown"}).out,
              HasSubstr("at `net.py:8`, from `train.py:9 in step`"));
  EXPECT_THAT(InvokeOn(sides, {"--kernel=elementwise_c"}).out,
              HasSubstr("net.py:8 in plain_gate (backward: MulBackward0)"));
}

TEST(CallerTable, DoesNotDependOnTheOrderOfRecords) {
  std::mt19937 random(1);
  const std::string slow = Gated(false).Bytes();
  EXPECT_EQ(ReportOn({Gated(true).Bytes(), Reordered(slow, random)})["callers"],
            ReportOn({Gated(true).Bytes(), slow})["callers"]);
}

TEST(CallerTable, NeedsCallersOnBothSides) {
  const auto without_samples = [](const MadeUpScript& script) {
    return WithPackets(script.Bytes(), [](Packet& packet) { packet.clear_origin_samples(); });
  };
  const std::string a = without_samples(Gated(true));
  const std::string neither = InvokeOn({a, without_samples(Gated(false))}, {"--verbose"}).out;
  EXPECT_THAT(neither, Not(HasSubstr("Caller")));
  EXPECT_EQ(InvokeOn({a, Gated(false).Bytes()}, {"--verbose"}).out, neither);
  EXPECT_THAT(ReportOn({a, Gated(false).Bytes()})["kernels"][0].at("callers"), IsEmpty());
}

TEST(CallerLines, AWaitHasTheLineWhoseWaitingGrew) {
  const auto script = [](bool logs) {
    MadeUpScript s;
    for (int i = 0; i < 200; ++i) {
      s.Compute(60 * kMicro);
      s.Run({{"run.py 3 go"}, "aten::mul"}, "at::native::mul", 100);
      if (logs) s.ReadBack({{"run.py 4 go"}, "aten::item"});
    }
    return s.Run({{"run.py 6 go"}, "aten::sum"}, "at::native::sum", 50'000)
        .ReadBack({{"run.py 7 go"}, "aten::item"});
  };
  const Report cause = Compare(script(false), script(true))["causes"][0];
  EXPECT_EQ(cause["id"], "synchronization");
  EXPECT_EQ(Spot(cause["callers"][0]), "go:4");
  EXPECT_EQ(cause["source"][0]["line"], 4);
  EXPECT_THAT(cause["title"], HasSubstr("with item()"));
  EXPECT_THAT(cause["advice"], HasSubstr("remove .item()"));
}

TEST(CallerLines, AWaitWithoutACopyHasItsSampledLine) {
  const auto script = [](bool waits) {
    MadeUpScript s;
    for (int i = 0; i < 200; ++i) {
      s.Compute(60 * kMicro);
      s.Run({{"run.py 3 go"}, "aten::mul"}, "at::native::mul", 100);
      if (waits) s.WaitAt({{"run.py 4 go"}});
    }
    return s.Run({{"run.py 6 go"}, "aten::sum"}, "at::native::sum", 50'000)
        .WaitAt({{"run.py 7 go"}});
  };
  const Report cause = Compare(script(false), script(true))["causes"][0];
  EXPECT_EQ(Spot(cause["callers"][0]), "go:4");
  EXPECT_THAT(cause["advice"], HasSubstr("torch.cuda.synchronize()"));
}

TEST(CallerLines, AddedLaunchesInNativeCodeHaveTheirFunction) {
  const auto script = [](bool checks) {
    return Stepping([=](MadeUpScript& s) {
      s.Run({.symbols = {"_Z4Stepv", "main"}}, "step", 100);
      if (checks) s.Run({.symbols = {"_Z5Checkv", "main"}}, "check", 100);
    });
  };
  EXPECT_EQ(Compare(script(false), script(true))["causes"][0]["evidence"][0], "from Check");
}

TEST(CallerLines, ACopyHasItsLine) {
  const auto script = [](bool copies) {
    return Stepping([=](MadeUpScript& s) {
      s.Run({{"run.py 3 go", "@cupy/_math/sumprod.py 7 sum"}}, "cupy_sum", 100);
      s.From({{{"run.py 4 go", "@cupy/__init__.py 7 asnumpy"}}});
      s.Copy(TRANSFER_KIND_DEVICE_TO_HOST, copies ? 64 << 20 : 4096, copies ? 3 * kMilli : kMicro);
    });
  };
  const Report cause = Compare(script(false), script(true))["causes"][0];
  EXPECT_EQ(cause["id"], "transfers");
  EXPECT_EQ(Spot(cause["callers"][0]), "go:4");
  EXPECT_THAT(cause["advice"], HasSubstr("cupy.asnumpy"));
}

TEST(CallerInput, BadSitesAreRefused) {
  const auto refusal = [](const std::function<void(Packet&)>& write) {
    MadeUpScript script = PartlySampled();
    write(script.AddPacket());
    const test::ShellResult result = InvokeOn({script.Bytes()});
    EXPECT_EQ(result.status, 2);
    return result.err;
  };
  EXPECT_THAT(refusal([](Packet& p) { p.mutable_origin_samples()->add_origin_id(1); }),
              HasSubstr("columns differ"));
  EXPECT_THAT(refusal([](Packet& p) {
                p.mutable_origin_samples()->add_origin_id(1);
                p.mutable_origin_samples()->add_site_id(99);
              }),
              HasSubstr("a call site that was never defined"));
  EXPECT_THAT(refusal([](Packet& p) { p.mutable_call_site()->add_operator_name_id(99); }),
              HasSubstr("a name that was never defined"));
  EXPECT_THAT(refusal([](Packet& p) {
                for (int i = 0; i < 1025; ++i) p.mutable_call_site()->add_forward_frame();
              }),
              HasSubstr("limit of 1024 Python frames"));
}

TEST(CallerInput, TextsAreMadePrintableAndShort) {
  const std::string hostile = "\x1b[31m\xff" + std::string(100'000, 'x');
  const MadeUpScript script = Stepping([&](MadeUpScript& s) {
    s.Run({{hostile + " 3 " + hostile}, hostile, "", hostile}, "at::native::mul", 100);
  });
  const std::string function = ReportOn({script.Bytes()})["callers"][0]["function"];
  EXPECT_THAT(function, testing::StartsWith("?[31m?x"));
  EXPECT_EQ(function.size(), 4096);
  const std::string text = InvokeOn({script.Bytes()}).out;
  EXPECT_THAT(text, HasSubstr("?[31m?x"));
  EXPECT_LE(std::ranges::count(text, '\n'), kMostReportLines);
}

TEST(Callers, OfATestThatOnlyBRanAreOnThatSide) {
  const auto running = [](const char* test) {
    MadeUpScript script;
    script.MarkTest(test);
    return script.Run({{"test.py 3 test"}}, "scale", 100).Wait().Bytes();
  };
  const Report report = ReportOn({running("old"), running("new")});
  ASSERT_EQ(report["tests"].size(), 2U);
  for (const Report& test : report["tests"]) {
    const std::string side = test["only_in"];
    const Report& kernel = report["kernels"].at(test["kernels"].at(0).get<size_t>());
    for (const Report& caller : {test["callers"].at(0), kernel["callers"].at(0)}) {
      EXPECT_EQ(caller.at(side).at("launches"), 1);
      EXPECT_EQ(caller.at(side == "a" ? "b" : "a"), nullptr);
    }
    EXPECT_EQ(test["callers"][0]["test"], test["name"]);
    EXPECT_THAT(report["callers"], testing::Contains(test["callers"][0]));
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
