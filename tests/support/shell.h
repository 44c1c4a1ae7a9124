// Runs other programs from a test, and gives them a folder to work in.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace fpprobe::test {

// A new, empty folder, removed with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  // The files in it and below it, relative to it and sorted.
  std::vector<std::string> Files() const;

 private:
  std::filesystem::path path_;
};

struct ShellResult {
  int status = 0;  // As the shell gives it: 128 plus the number of a fatal signal.
  std::string out;
  std::string err;
};

// Runs `command` with /bin/sh in `folder`, with nothing on its standard input.
ShellResult RunShell(const std::string& command, const std::filesystem::path& folder = ".");
// Its standard output. Throws, with its standard error, if it fails.
std::string OutputOf(const std::string& command, const std::filesystem::path& folder = ".");

// `text` as one word of a command.
std::string Quoted(const std::string& text);

// Both throw on failure.
std::string ReadWholeFile(const std::filesystem::path& path);
void WriteWholeFile(const std::filesystem::path& path, const std::string& bytes);

}  // namespace fpprobe::test
