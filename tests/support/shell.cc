#include "tests/support/shell.h"

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace fpprobe::test {

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "fpprobe-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("can't create " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::vector<std::string> ScratchFolder::Files() const {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
    if (!entry.is_directory()) files.push_back(entry.path().lexically_relative(path_));
  }
  std::ranges::sort(files);
  return files;
}

ShellResult RunShell(const std::string& command, const std::filesystem::path& folder) {
  const ScratchFolder streams;
  const std::string line = "(cd " + Quoted(folder) + " && {\n" + command + "\n}) </dev/null >" +
                           Quoted(streams / "out") + " 2>" + Quoted(streams / "err");
  const int status = std::system(line.c_str());
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = ReadWholeFile(streams / "out"),
          .err = ReadWholeFile(streams / "err")};
}

std::string OutputOf(const std::string& command, const std::filesystem::path& folder) {
  ShellResult result = RunShell(command, folder);
  if (result.status != 0) throw std::runtime_error(command + " failed: " + result.err);
  return std::move(result.out);
}

std::string Quoted(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string ReadWholeFile(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("can't read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void WriteWholeFile(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("can't write " + path.string());
}

}  // namespace fpprobe::test
