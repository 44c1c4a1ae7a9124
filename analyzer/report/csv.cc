// The JSON report's figures as one long table, a figure to a row. docs/exports.md describes the
// columns, whose names and order are a contract.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <initializer_list>
#include <ostream>
#include <string>
#include <utility>

#include "analyzer/report/formats.h"
#include "analyzer/report/json.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

constexpr const char* kCsvHeader =
    "record,test,process,kernel_id,kernel,name,side,metric,value,text,confidence,file,line\n";

// Spark wants a quote in a field as \" and other readers as "", and they disagree on backslashes
// too, so a field holds neither. Where a semicolon separates cells, one may start a formula too.
std::string CsvText(const std::string& text) {
  static const RE2 kFormulaStart(R"((^|;)([\p{Z}\p{Cf}]*[-=+@＝＋－＠]))");
  std::string field = absl::StrReplaceAll(Printable(text), {{"\"", "'"}, {"\\", "/"}});
  RE2::GlobalReplace(&field, kFormulaStart, R"(\1'\2)");
  return field.empty() ? "" : absl::StrCat("\"", field, "\"");
}

std::string CsvCell(const Json& value) {
  if (value.is_string()) return CsvText(value.get_ref<const std::string&>());
  return value.is_number() ? value.dump() : "";
}

// Always with a point, as a reader guesses a column's type from its first rows.
std::string CsvFigure(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "1.0" : "0.0";
  return value.is_number() ? Json(value.get<double>()).dump() : "";
}

// Null if `object` is null or lacks the field.
const Json& FieldOf(const Json& object, const char* name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

// What a row is about. Each member is a finished cell, or several.
struct CsvSubject {
  const char* record = "";
  std::string test;
  std::string kernel = ",,";
  std::string name;
  std::string side;
};

class CsvWriter {
 public:
  CsvWriter(const Json& report, std::ostream& out) : report_(report), out_(out) {}

  void Write() {
    out_ << kCsvHeader;
    const Json& tests = FieldOf(report_, "tests");
    WriteVerdict({.record = tests.is_null() ? "verdict" : "suite"}, report_);
    for (const Json& gate : FieldOf(report_, "gates")) WriteGate(gate);
    for (const Json& warning : report_["warnings"]) Row({.record = "warning"}, "warning", warning);
    WriteRuns();
    if (tests.is_null()) {
      WriteFigures(report_, "");
      for (const Json& kernel : report_["kernels"]) WriteKernel(kernel, "");
    }
    for (const Json& test : tests) {
      const CsvSubject verdict{.record = "verdict", .test = CsvCell(test["name"])};
      WriteVerdict(verdict, test);
      Fields(verdict, test, {"only_in", "shared_gpu", "gpu_work_only"});
      WriteFigures(test, verdict.test);
      for (const Json& id : test["kernels"]) WriteKernel(KernelWithId(id), verdict.test);
    }
  }

 private:
  using Names = std::initializer_list<const char*>;

  void Cells(const CsvSubject& subject, const std::string& metric, const Json& value,
             const Json& text, const std::string& rest = ",,") {
    out_ << absl::StrCat(subject.record, ",", subject.test, ",", subject.kernel, ",", subject.name,
                         ",", subject.side, ",", metric, ",", CsvFigure(value), ",", CsvCell(text),
                         ",", rest, "\n");
  }

  // Text has a column of its own, so that `value` is read as numbers.
  void Row(const CsvSubject& subject, const std::string& metric, const Json& value) {
    Cells(subject, metric, value, value.is_string() ? value : Json());
  }

  void Fields(const CsvSubject& subject, const Json& object, Names names, const char* prefix = "") {
    for (const char* name : names) Row(subject, absl::StrCat(prefix, name), FieldOf(object, name));
  }

  const Json& KernelWithId(const Json& id) const { return report_["kernels"][id.get<size_t>()]; }

  static std::string KernelCells(const Json& kernel) {
    return absl::StrCat(CsvCell(kernel["process"]), ",", CsvCell(kernel["id"]), ",",
                        CsvCell(kernel["short_name"]));
  }

  void WriteVerdict(const CsvSubject& subject, const Json& analysis) {
    Fields(
        subject, analysis,
        {"verdict", "why_inconclusive", "delta_ns", "interval_ns", "unexplained_ns", "resolution"});
  }

  void WriteGate(const Json& gate) {
    // With its dashes, a spreadsheet would take the flag for a formula.
    CsvSubject subject{.record = "gate",
                       .name = CsvText(gate["flag"].get<std::string>().substr(2))};
    Row(subject, "status", gate["status"]);
    for (const Json& reason : gate["reasons"]) {
      subject.test = CsvCell(reason["test"]);
      Row(subject, reason["status"].get<std::string>() + "_reason", reason["text"]);
    }
  }

  void WriteRuns() {
    for (const auto& [side, run] : report_["sides"].items()) {
      const CsvSubject subject{.record = "run", .side = side};
      Fields(subject, run, {"path", "runs", "wall_ns", "estimated_ns"});
      for (const auto& [counter, count] : FieldOf(run["activity"], "host_counters").items()) {
        Row(subject, counter, count);
      }
    }
  }

  void WriteFigures(const Json& analysis, const std::string& test) {
    for (const auto& side : report_["sides"].items()) {
      const Json& step = analysis["step"];
      if (step.is_null()) continue;
      const CsvSubject subject{.record = "step", .test = test, .side = side.key()};
      Row(subject, "step_ns", step[side.key() + "_ns"]);
      Row(subject, "steps", step[side.key() + "_steps"]);
    }
    for (const Json& part : analysis["parts"]) {
      CsvSubject subject{.record = "part", .test = test, .name = CsvCell(part["name"])};
      if (IsComparison()) Fields(subject, part, {"noise_ns", "interval_ns", "significant"});
      for (const auto& side : report_["sides"].items()) {
        subject.side = side.key();
        Row(subject, "total_ns", part[side.key() + "_ns"]);
      }
    }
    CsvSubject kernels{.record = "kernels", .test = test};
    if (IsComparison()) Fields(kernels, analysis["kernel_total"], {"delta_ns"});
    for (const auto& side : report_["sides"].items()) {
      kernels.side = side.key();
      Row(kernels, "total_ns", analysis["kernel_total"][side.key() + "_ns"]);
      Row(kernels, "probed_share", analysis["probed_share"][side.key()]);
    }
    for (const Json& cause : analysis["causes"]) WriteAccount("cause", test, cause, "delta_ns");
    for (const Json& finding : analysis["findings"]) {
      WriteAccount("finding", test, finding, "estimated_gain_ns");
    }
  }

  void WriteAccount(const char* record, const std::string& test, const Json& account,
                    const char* metric) {
    CsvSubject subject{.record = record,
                       .test = test,
                       .name = CsvCell(account["id"]),
                       .side = account.value("side", "")};
    if (account["kernel"].is_number())
      subject.kernel = KernelCells(KernelWithId(account["kernel"]));
    const Json source = account["source"].empty() ? Json() : account["source"].front();
    Cells(subject, metric, account[metric], account["title"],
          absl::StrCat(CsvCell(FieldOf(account, "confidence")), ",",
                       CsvCell(FieldOf(source, "file")), ",", CsvCell(FieldOf(source, "line"))));
  }

  void WriteKernel(const Json& kernel, const std::string& test) {
    CsvSubject subject{.record = "kernel", .test = test, .kernel = KernelCells(kernel)};
    Row(subject, "full_name", kernel["name"]);
    Fields(subject, kernel, {"rank"});
    if (IsComparison()) Fields(subject, kernel, {"delta_ns", "significant", "identical_code"});
    for (const char* name : kSideNames) {
      const Json& side = FieldOf(kernel, name);
      if (side.is_null()) continue;
      subject.side = name;
      Fields(
          subject, side,
          {"launches", "timed_launches", "probed_launches", "median_ns", "shape_median_ns",
           "total_ns", "estimated_ns", "registers", "local_bytes", "shared_bytes", "occupancy",
           "occupancy_limiter", "active_lanes", "sectors_per_request", "wavefronts_per_request"});
      Fields(subject, side["instructions"], {"basis", "level", "total"}, "instructions_");
      for (const MixColumn& column : kMixColumns) {
        Fields(subject, side["instructions"], {column.id}, "instructions_");
      }
      Fields(subject, side["denormals"],
             {"mode", "checked_launches", "inputs", "results", "flushed_inputs", "flushed_results",
              "new_nonfinite_results", "underflows", "saturations"},
             "denormals_");
      Json unchecked = side["denormals"]["unchecked_types"];
      if (unchecked.is_array())
        unchecked = absl::StrJoin(unchecked.get<std::vector<std::string>>(), " ");
      Row(subject, "denormals_unchecked_types", unchecked);
    }
  }

  bool IsComparison() const { return report_["sides"].size() > 1; }

  const Json& report_;
  std::ostream& out_;
};

}  // namespace

void WriteCsv(const Result& result, std::ostream& out) {
  CsvWriter(ResultJson(result), out).Write();
}

}  // namespace fpprobe::analyzer
