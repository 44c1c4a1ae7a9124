#include "tests/analyzer/reports.h"

#include <gtest/gtest.h>

#include <sstream>
#include <stdexcept>

#include "analyzer/command_line.h"

namespace fpprobe::analyzer {
namespace {

Report Checked(const test::ShellResult& result) {
  if (result.status != 0) throw std::runtime_error(result.err);
  Report report = Report::parse(result.out);
  if (report["delta_ns"].is_null()) return report;
  int64_t explained_ns = report["unexplained_ns"];
  for (const Report& cause : report["causes"]) explained_ns += cause["delta_ns"].get<int64_t>();
  int64_t significant_ns = 0;
  for (const Report& part : report["parts"]) {
    if (part["significant"])
      significant_ns += part["b_ns"].get<int64_t>() - part["a_ns"].get<int64_t>();
  }
  EXPECT_EQ(report["delta_ns"], explained_ns);
  EXPECT_EQ(report["delta_ns"], significant_ns);
  return report;
}

}  // namespace

std::string SamplePath(const std::string& sample, const std::string& side) {
  return FPPROBE_SOURCE_DIR "/samples/traces/" + sample + "/" + side + ".pb";
}

test::ShellResult Invoke(const Arguments& arguments) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = RunAnalyzer(arguments, out, err);
  return {status, out.str(), err.str()};
}

test::ShellResult InvokeOn(const std::vector<std::string>& sides, Arguments options) {
  const test::ScratchFolder folder;
  for (size_t side = sides.size(); side-- > 0;) {
    options.insert(options.begin(), folder / (side == 0 ? "a.pb" : "b.pb"));
    test::WriteWholeFile(options.front(), sides[side]);
  }
  return Invoke(options);
}

Report ReportOf(Arguments arguments) { return ReportOn({}, std::move(arguments)); }

Report ReportOn(const std::vector<std::string>& sides, Arguments options) {
  options.emplace_back("--format=json");
  return Checked(InvokeOn(sides, std::move(options)));
}

Report Inspect(const MadeUpKernel& kernel) { return ReportOn({MadeUpTrace(kernel).Bytes()}); }

Report Compare(const MadeUpTrace& a, const MadeUpTrace& b) {
  Report report = ReportOn({a.Bytes(), b.Bytes()});
  ExpectMirrored(report, ReportOn({b.Bytes(), a.Bytes()}));
  return report;
}

Report Compare(const MadeUpKernel& a, const MadeUpKernel& b) {
  return Compare(MadeUpTrace(a), MadeUpTrace(b));
}

void ExpectMirrored(const Report& forward, const Report& backward) {
  if (forward["delta_ns"].is_null()) return;
  EXPECT_EQ(forward["delta_ns"], -backward["delta_ns"].get<int64_t>());
  ASSERT_EQ(Ids(forward["causes"]), Ids(backward["causes"]));
  for (size_t i = 0; i < forward["causes"].size(); ++i) {
    EXPECT_EQ(forward["causes"][i]["delta_ns"], -backward["causes"][i]["delta_ns"].get<int64_t>());
    EXPECT_EQ(forward["causes"][i]["confidence"], backward["causes"][i]["confidence"]);
  }
}

std::vector<std::string> Ids(const Report& list) {
  std::vector<std::string> ids;
  for (const Report& item : list) ids.push_back(item["id"]);
  return ids;
}

const Report& PartNamed(const Report& report, const std::string& name) {
  for (const Report& part : report["parts"]) {
    if (part["name"] == name) return part;
  }
  throw std::runtime_error("no part is named " + name);
}

const Report& KernelNamed(const Report& report, const std::string& name) {
  for (const Report& kernel : report["kernels"]) {
    if (kernel["name"] == name) return kernel;
  }
  throw std::runtime_error("no kernel is named " + name);
}

}  // namespace fpprobe::analyzer
