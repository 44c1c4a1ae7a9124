// Joins the JSON reports of a suite's tests into one of the same form, and adds the gates.
// docs/json.md describes the fields.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "analyzer/report/formats.h"
#include "analyzer/report/json.h"
#include "analyzer/report/suite_digest.h"
#include "analyzer/report/wording/account.h"

namespace fpprobe::analyzer {
namespace {

// Unknown plus a time is that time: a total is over the tests that have one.
void AddTime(Json& total, const Json& ns) {
  if (ns.is_number()) total = (total.is_number() ? total.get<int64_t>() : 0) + ns.get<int64_t>();
}

void AddFlag(Json& any, const Json& flag) {
  if (any != true && !flag.is_null()) any = flag;
}

void ShiftKernelIds(Json& account, size_t by) {
  const auto shift = [&](Json& id) {
    if (id.is_number()) id = id.get<size_t>() + by;
  };
  if (account.contains("kernel")) shift(account["kernel"]);
  if (account.contains("kernels")) std::ranges::for_each(account["kernels"], shift);
}

void AddTotals(const Json& report, Json& joined) {
  for (const char* field : {"delta_ns", "unexplained_ns"}) AddTime(joined[field], report[field]);
  for (const auto& [field, ns] : report["kernel_total"].items()) {
    AddTime(joined["kernel_total"][field], ns);
  }
  AddFlag(joined["fixed_time"], report["fixed_time"]);
  // The coarsest test's. A null is less than any number.
  joined["resolution"] = std::max(joined["resolution"], report["resolution"]);
  for (size_t i = 0; i < report["parts"].size(); ++i) {
    const Json& part = report["parts"][i];
    Json& total = joined["parts"][i];
    for (const char* field : {"a_ns", "b_ns", "machine_ns"}) AddTime(total[field], part[field]);
    for (const char* flag : {"significant", "set_apart", "may_hold_unreported_work"}) {
      AddFlag(total[flag], part[flag]);
    }
  }
  for (const auto& [name, side] : report["sides"].items()) {
    Json& total = joined["sides"][name];
    total["runs"] = total["runs"].is_null() ? side["runs"] : std::min(total["runs"], side["runs"]);
    for (const char* field : {"wall_ns", "estimated_ns"}) AddTime(total[field], side[field]);
  }
}

// The analysis of a test that ran on one side calls that side a.
void PutOnItsSide(const TestResult& test, Json& report) {
  const auto place = [&](Json& holder, const char* a, const char* b) {
    holder[b] = nullptr;
    if (test.ran[1]) holder[a].swap(holder[b]);
  };
  for (Json& part : report["parts"]) place(part, "a_ns", "b_ns");
  place(report["kernel_total"], "a_ns", "b_ns");
  place(report["probed_share"], "a", "b");
  if (!report["step"].is_null()) {
    place(report["step"], "a_ns", "b_ns");
    place(report["step"], "a_steps", "b_steps");
  }
  for (Json& experiment : report["experiments"]) experiment["side"] = test.ran[1] ? "b" : "a";
  for (Json& kernel : report["kernels"]) {
    for (const char* field : {"identical_code", "delta_ns", "significant"}) kernel[field] = nullptr;
    place(kernel, "a", "b");
    for (Json& caller : kernel["callers"]) place(caller, "a", "b");
  }
  for (Json& caller : report["callers"]) place(caller, "a", "b");
}

void AddTest(const Suite& suite, const TestResult& test, Json& joined) {
  Json report = AnalysisJson(test.analysis);
  const bool lone = suite.comparing && !test.analysis.comparing;
  if (lone) {
    PutOnItsSide(test, report);
  } else {
    AddTotals(report, joined);
  }
  const size_t first_kernel = joined["kernels"].size();
  Json entry = {{"name", test.name},
                {"only_in", lone ? Json(kSideNames[test.ran[1] ? 1 : 0]) : Json()},
                {"shared_gpu", test.shared_gpu},
                {"gpu_work_only", test.gpu_work_only},
                {"kernels", Json::array()}};
  for (size_t side = 0; side < (suite.comparing ? 2 : 1); ++side) {
    entry["exit"][kSideNames[side]] =
        test.ran[side] ? ExitJson(test.analysis.sides[lone ? 0 : side].exit) : Json();
  }
  for (Json& kernel : report["kernels"]) {
    kernel["id"] = joined["kernels"].size();
    kernel["test"] = test.name;
    entry["kernels"].push_back(kernel["id"]);
    joined["kernels"].push_back(std::move(kernel));
  }
  for (const char* list :
       {"causes", "findings", "differences", "claims", "experiments", "callers"}) {
    for (Json& account : report[list]) {
      ShiftKernelIds(account, first_kernel);
      account["test"] = test.name;
      joined[list].push_back(account);
    }
  }
  for (const char* field : {"schema_version", "sides", "kernels"}) report.erase(field);
  entry.update(report);
  joined["tests"].push_back(std::move(entry));
}

Json SuiteJson(const Suite& suite) {
  // An empty analysis gives every field that a report has, as unknown or empty.
  Analysis blank{.comparing = suite.comparing};
  blank.verdict = suite.Overall();
  if (suite.comparing && blank.verdict == Verdict::kInconclusive) {
    blank.why_inconclusive = SuiteHeadline(suite);
  }
  blank.warnings = SuiteWarnings(suite);
  for (size_t side = 0; side < blank.SideCount(); ++side) {
    blank.sides[side].side = kSideNames[side];
    blank.sides[side].path = suite.paths[side];
    blank.sides[side].exit = suite.exits[side];
  }
  Json joined = AnalysisJson(blank);
  for (Json& side : joined["sides"]) side["runs"] = nullptr;
  joined["tests"] = Json::array();
  for (const TestResult& test : suite.tests) AddTest(suite, test, joined);
  std::ranges::stable_sort(
      joined["causes"].get_ref<Json::array_t&>(), std::greater(),
      [](const Json& cause) { return std::abs(cause["delta_ns"].get<double>()); });
  return joined;
}

}  // namespace

Json GateJson(const Gate& gate) {
  const auto name = [](GateStatus status) {
    return std::array{"passed", "unjudged", "tripped"}[static_cast<size_t>(status)];
  };
  Json reasons = Json::array();
  for (const Objection& objection : gate.objections) {
    reasons.push_back({{"status", name(objection.status)},
                       {"test", objection.test.empty() ? Json() : Json(objection.test)},
                       {"text", ReasonOf(objection)}});
  }
  return {{"flag", gate.flag}, {"status", name(gate.Status())}, {"reasons", reasons}};
}

Json ResultJson(const Result& result) {
  const Suite& suite = result.suite;
  Json json = suite.by_test ? SuiteJson(suite) : AnalysisJson(suite.tests.front().analysis);
  for (const Gate& gate : result.gates) json["gates"].push_back(GateJson(gate));
  return json;
}

std::string ResultAsJson(const Result& result) { return Serialised(ResultJson(result), 2) + "\n"; }

}  // namespace fpprobe::analyzer
