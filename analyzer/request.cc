#include "analyzer/request.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <memory>
#include <new>
#include <set>
#include <string_view>
#include <system_error>

#include "analyzer/input/input_file.h"
#include "analyzer/input/invalid_trace.h"
#include "analyzer/input/packet_store.h"
#include "analyzer/match/sampled_runs.h"
#include "analyzer/report/result.h"
#include "analyzer/report/wording/account.h"
#include "base/progress.h"

namespace fpprobe::analyzer {
namespace {

using Patterns = std::vector<std::shared_ptr<const RE2>>;
using Spellings = std::initializer_list<const std::string*>;

// A flag that picks things by name, and its --exclude twin.
struct Selection {
  Patterns wanted;
  Patterns unwanted;

  bool Keeps(Spellings name) const {
    const auto matches = [&](const std::shared_ptr<const RE2>& pattern) {
      return std::ranges::any_of(
          name, [&](const std::string* text) { return RE2::PartialMatch(*text, *pattern); });
    };
    return (wanted.empty() || std::ranges::any_of(wanted, matches)) &&
           std::ranges::none_of(unwanted, matches);
  }
};

// A request with its texts parsed.
struct ParsedRequest {
  Selection kernels;
  Selection tests;
  std::optional<double> percent;
  std::set<std::string> cause_ids;
};

absl::Status Compile(const std::vector<std::string>& texts, Patterns& patterns) {
  for (const std::string& text : texts) {
    patterns.push_back(std::make_shared<RE2>(text, RE2::Quiet));
    if (!patterns.back()->ok()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("'%s' is not a regular expression: %s", text, patterns.back()->error()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ParsedRequest> ParseRequest(const Request& request) {
  if (request.sides.empty() || request.sides.size() > 2) {
    return absl::InvalidArgumentError("give one trace or folder, or two to compare (see --help)");
  }
  ParsedRequest parsed;
  absl::Status status = Compile(request.kernels, parsed.kernels.wanted);
  status.Update(Compile(request.excluded_kernels, parsed.kernels.unwanted));
  status.Update(Compile(request.tests, parsed.tests.wanted));
  status.Update(Compile(request.excluded_tests, parsed.tests.unwanted));
  if (!status.ok()) return status;
  if (request.fail_if_slower) {
    const absl::StatusOr<double> percent = ParsePercent(*request.fail_if_slower);
    if (!percent.ok()) return percent.status();
    if (request.sides.size() < 2) {
      return absl::InvalidArgumentError("--fail-if-slower needs two sides to compare");
    }
    parsed.percent = *percent;
  }
  for (const std::string& text : request.fail_on) {
    const absl::StatusOr<std::vector<std::string>> ids = ParseCauseIds(text);
    if (!ids.ok()) return ids.status();
    parsed.cause_ids.insert(ids->begin(), ids->end());
  }
  return parsed;
}

absl::Status WouldOverwrite(const Request& request) {
  return absl::InvalidArgumentError(
      request.output + ": the report would overwrite this trace; give -o another file");
}

// Only a regular file is looked into: reading would block on a pipe, or take its data.
absl::Status CheckOutputIsNoTrace(const Request& request) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(request.output, missing)) return absl::OkStatus();
  // To InputFile, a bare "-" is the standard input.
  InputFile file(std::filesystem::path(".") / request.output);
  // An empty line begins as a trace does.
  return file.BeginsAsTrace() && file.Peek(2) != "\n" ? WouldOverwrite(request) : absl::OkStatus();
}

// An input may also be a printout of perf stat.
absl::Status CheckOutputIsNot(const std::string& input, const Request& request) {
  std::error_code missing;
  return std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, request.output, missing)
             ? WouldOverwrite(request)
             : absl::OkStatus();
}

void TellGate(const Gate& gate, std::ostream& err) {
  constexpr size_t kMostReasons = 10;
  err << gate.flag << ": " << gate.Summary() << '\n';
  const std::vector<const Objection*> objections = gate.Decisive();
  for (size_t i = 0; i < std::min(objections.size(), kMostReasons); ++i) {
    const std::string& test = objections[i]->test;
    err << "  " << test << (test.empty() ? "" : ": ") << ReasonOf(*objections[i]) << '\n';
  }
  if (objections.size() > kMostReasons) {
    err << "  and " << objections.size() - kMostReasons << " more, which the JSON report lists\n";
  }
}

absl::Status OutOfMemory(const Request& request) {
  return absl::ResourceExhaustedError(absl::StrJoin(request.sides, " and ") +
                                      ": the analysis ran out of memory");
}

// A replay run of PTX probes alone reads as a count run does.
bool HasOnlyExperiments(const Run& run) {
  return run.replaying && std::ranges::none_of(run.kernels, [](const KernelRun& kernel) {
           return kernel.ptx && !kernel.replays;
         });
}

// The one that was named, or else the one that the output file's name ends in, or else text.
const Format& FormatOf(const Request& request) {
  // From the back, as a later extension may end in an earlier one.
  const auto format = std::find_if(kFormats.rbegin(), kFormats.rend(), [&](const Format& one) {
    return request.format.empty() ? absl::EndsWithIgnoreCase(request.output, one.extension)
                                  : request.format == one.name;
  });
  return format == kFormats.rend() ? kFormats.front() : *format;
}

}  // namespace

absl::Status CheckRequest(const Request& request) {
  const absl::Status status = ParseRequest(request).status();
  return status.ok() ? CheckOutputIsNoTrace(request) : status;
}

absl::StatusOr<Result> Answer(const Request& request) try {
  const absl::StatusOr<ParsedRequest> parsed = ParseRequest(request);
  if (!parsed.ok()) return parsed.status();
  const auto keeps = [&](const KernelName& name) {
    return parsed->kernels.Keeps({&name.full, &name.qualified, &name.mangled});
  };
  const KernelFilter filter{.keeps = keeps,
                            .kernels_only = !request.kernels.empty(),
                            .range = request.range,
                            .keeps_timeline = FormatOf(request).shows_timeline};
  absl::Status status = CheckOutputIsNoTrace(request);
  for (const std::string& path : request.sides) status.Update(CheckOutputIsNot(path, request));
  if (!status.ok()) return status;
  Progress progress(STDERR_FILENO);
  absl::StatusOr<std::vector<Side>> sides = LoadSides(request.sides, filter, progress);
  if (!sides.ok()) return sides.status();
  for (Side& side : *sides) {
    SetSampledRunsApart(side);
    for (const Run& run : side.runs) status.Update(CheckOutputIsNot(run.path, request));
  }
  if (!status.ok()) return status;

  const SuiteOptions options{
      .kernels_only = filter.kernels_only,
      .per_process =
          request.per_process || !request.tests.empty() || !request.excluded_tests.empty(),
      .looks = request.looks,
      .keeps_test = [&](const std::string& name, const std::string& whole_name) {
        return parsed->tests.Keeps({&name, &whole_name});
      }};
  const bool experiments_only =
      sides->size() == 1 &&
      (request.experiments_only || HasOnlyExperiments(sides->front().runs.front()));
  Result result{.verbose = request.verbose || (filter.kernels_only && !experiments_only),
                .experiments_only = experiments_only};
  if (filter.keeps_timeline) result.timelines = *sides;
  result.suite = AnalyzeSuite(*std::move(sides), options, progress);
  for (TestResult& test : result.suite.tests) test.analysis.drill_down = filter.kernels_only;
  if (parsed->percent) result.gates.push_back(JudgeSlowdown(result.suite, *parsed->percent));
  for (const std::string& id : parsed->cause_ids)
    result.gates.push_back(JudgeCause(result.suite, id));
  for (Gate& gate : result.gates) ObjectToDoubts(result.suite, gate);
  return result;
} catch (const std::bad_alloc&) {
  return OutOfMemory(request);
}

absl::StatusOr<int> Deliver(const Result& result, const Request& request, std::ostream& out,
                            std::ostream& err) try {
  const std::string& path = request.output;
  std::ofstream file;
  if (!path.empty()) file.open(path);
  std::ostream& report = path.empty() ? out : file;
  if (report) {
    // A report on its way to the terminal shows for itself.
    std::error_code no_file;
    Progress progress(std::filesystem::is_regular_file(path, no_file) ? STDERR_FILENO : -1);
    progress.Begin("Writing the report");
    FormatOf(request).write(result, report);
  }
  if (!report.flush()) {
    return absl::UnavailableError(absl::StrFormat("%s: can't write the report: %s",
                                                  path.empty() ? "standard output" : path,
                                                  std::generic_category().message(errno)));
  }
  GateStatus worst = GateStatus::kPassed;
  for (const Gate& gate : result.gates) {
    TellGate(gate, err);
    worst = std::max(worst, gate.Status());
  }
  if (worst == GateStatus::kPassed) return kExitReportWritten;
  return worst == GateStatus::kTripped ? kExitGateTripped : kExitGateUnjudged;
} catch (const std::bad_alloc&) {
  return OutOfMemory(request);
} catch (const InvalidTrace&) {
  // A timeline reads a large trace once more.
  return absl::DataLossError(absl::StrJoin(request.sides, " or ") + ": " + kFileChanged);
}

}  // namespace fpprobe::analyzer
