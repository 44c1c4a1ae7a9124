#include "launcher/reporting.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "launcher/run/installation.h"
#include "launcher/run/trace_folder.h"

namespace fpprobe::launcher {
namespace {

void ThrowUnlessOk(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(absl::StrCat(status.message()));
}

}  // namespace

void CheckBeforeRuns(analyzer::Request request, size_t sides) {
  request.sides.resize(sides);
  ThrowUnlessOk(analyzer::CheckRequest(request));
  FindLibrary();
}

void CheckReportPath(const std::filesystem::path& path) {
  if (path.empty()) return;
  std::error_code missing;
  const std::filesystem::path target =
      std::filesystem::exists(path, missing) ? path : std::filesystem::absolute(path).parent_path();
  const bool is_folder = std::filesystem::is_directory(path, missing);
  if (!is_folder && access(target.c_str(), W_OK) == 0) return;
  throw std::system_error(is_folder ? EISDIR : errno, std::generic_category(),
                          path.string() + ": can't write the report");
}

std::filesystem::path HomeOfTraces(const std::string& given, const std::string& command) {
  if (!given.empty()) return given;
  for (int number = 1;; ++number) {
    std::filesystem::path folder = absl::StrCat("fpprobe-", command, "-", number);
    std::error_code error;
    if (std::filesystem::create_directory(folder, error)) return folder;
    if (error && error != std::errc::file_exists) {
      throw std::system_error(error, "can't make " + folder.string() + " (see --traces)");
    }
  }
}

void PrepareSide(const std::filesystem::path& folder) {
  if (!TracesIn(folder).empty()) {
    throw std::runtime_error(folder.string() +
                             " holds traces already: give another folder to --traces");
  }
  PrepareFolder(folder);
}

analyzer::Result Analyze(const analyzer::Request& request) {
  absl::StatusOr<analyzer::Result> result = analyzer::Answer(request);
  ThrowUnlessOk(result.status());
  return *std::move(result);
}

int Report(const analyzer::Result& result, const analyzer::Request& request) {
  const absl::StatusOr<int> status = analyzer::Deliver(result, request, std::cout, std::cerr);
  ThrowUnlessOk(status.status());
  return *status;
}

}  // namespace fpprobe::launcher
