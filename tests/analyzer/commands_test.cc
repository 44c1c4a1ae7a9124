// How much of a command reports show. These traces hold their secrets, as older ones do.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "analyzer/report/formats.h"
#include "tests/analyzer/made_up_process.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

std::set<std::string> NamesIn(const std::vector<MadeUpProcess>& side, const char* field = "process",
                              const Arguments& options = {}) {
  const Report report = ReportOn({SideOf(side)}, options);
  std::set<std::string> names;
  for (const Report& kernel : report["kernels"]) names.insert(kernel[field].get<std::string>());
  return names;
}

TEST(Commands, AreCutToWhatTellsThemApart) {
  using testing::UnorderedElementsAre;
  EXPECT_THAT(NamesIn({{"/opt/solve --site=zurich -n 4"}}), UnorderedElementsAre("solve"));
  const std::vector<MadeUpProcess> side = {{"python train.py --site=zurich --lr 3 -q"},
                                           {"python train.py --site=zurich --lr 4 -q"},
                                           {"python score.py --site=zurich"},
                                           {"gen --tokens=512"},
                                           {"gen --tokens=512 --keep"},
                                           {"gen --tokens=64 batch=8"}};
  const auto names =
      UnorderedElementsAre("python train.py --lr 3", "python train.py --lr 4", "python score.py",
                           "gen --tokens=512", "gen --tokens=512 --keep", "gen --tokens=64");
  EXPECT_THAT(NamesIn(side), names);
  EXPECT_THAT(NamesIn(side, "test", {"--per-process"}), names);
  EXPECT_THAT(NamesIn(side, "test", {"--test=batch=8"}), UnorderedElementsAre("gen --tokens=64"));
  EXPECT_THAT(NamesIn({{.command = "/bin/t --site=zurich 1", .test = "t --site=zurich 1"},
                       {.command = "/bin/t --site=zurich 2", .test = "t --site=zurich 2"},
                       {.command = "u", .test = "t.py::parse[key=a b=c]"}},
                      "test"),
              UnorderedElementsAre("t 1", "t 2", "t.py::parse[key=a b=c]"));
}

TEST(Commands, RunsThatDifferOnlyInASecretAreOneProcess) {
  const Report report = ReportOn({SideOf({{"solve --token=s3a"}, {"solve --token=s3b"}}),
                                  SideOf({{"solve --token=s3c"}, {"solve --token=s3d"}})});
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(report["sides"]["b"]["runs"], 2);
}

TEST(Commands, NoFormatShowsASecret) {
  const auto side = [](const std::string& secret, uint64_t ns, bool named) {
    std::vector<MadeUpProcess> processes = {
        {.command = "solve --site=zurich --token=x/" + secret,
         .test = "solve --site=zurich " + secret},
        {.command = "solve --site=zurich --password " + secret},
        {.command = "solve --site=zurich KEY=" + secret, .status = ns % 3},
        {.command = "solve --site=zurich ftp://me:" + secret + "@host",
         .test = "wrap me:" + secret + "@host"},
        {.command = secret.substr(0, 1) + " --token " + secret, .test = "wrap --token " + secret}};
    for (MadeUpProcess& process : processes) {
      process.launch_ns = ns;
      if (!named) process.test.clear();
    }
    return SideOf(processes);
  };
  const std::string printout =
      " Performance counter stats for 'solve --token cs3cret':\n"
      " 1.000000000 seconds time elapsed\n Performance counter stats for 'solve -v':\n"
      " 1.000000000 seconds time elapsed\n";
  for (const std::vector<std::string>& sides : std::vector<std::vector<std::string>>{
           {side("as3cret", 1'000'000, false), side("bs3cret", 2'000'000, false)},
           {side("as3cret", 1'000'000, true), side("bs3cret", 2'000'000, true)},
           {printout, printout}}) {
    for (const Format& format : kFormats) {
      for (const char* option : {"--per-process", "--fail-on=debug-build"}) {
        const test::ShellResult result =
            InvokeOn(sides, {"--format", format.name, "--fail-if-slower=5", option});
        EXPECT_NE(result.status, 2) << result.err;
        for (const char* unseen : {"s3cret", "zurich"}) {
          EXPECT_EQ((result.out + result.err).find(unseen), std::string::npos) << format.name;
        }
      }
    }
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
