#include "inject/trace/output_path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "inject/host/settings.h"

namespace fpprobe::inject {
namespace {

namespace fs = std::filesystem;

std::string FillPlaceholders(const std::string& pattern, const ProcessInfo& process) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view rest = std::string_view{pattern}.substr(i);
    if (rest.starts_with("%p") || rest.starts_with("%h") || rest.starts_with("%%")) {
      text += rest[1] == 'p'   ? std::to_string(process.id)
              : rest[1] == 'h' ? process.host_name
                               : "%";
      ++i;
    } else if (rest.starts_with("%q{")) {
      const size_t close = rest.find('}');
      if (close == std::string_view::npos) {
        throw std::runtime_error("FPPROBE_OUTPUT=" + pattern + " has a %q{ without its }");
      }
      text += GetVariable(std::string(rest.substr(3, close - 3)).c_str());
      i += close;
    } else {
      text += rest[0];
    }
  }
  return text;
}

std::string WithSuffix(const fs::path& path, const std::string& suffix) {
  return path.parent_path() / (path.stem().string() + suffix + path.extension().string());
}

[[noreturn]] void ThrowUnwritable(const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(), "can't write " + path);
}

void MoveAside(const std::string& path) {
  for (int number = 1;; ++number) {
    const std::string aside = WithSuffix(path, "." + std::to_string(number));
    // Creating the name first reserves it against other processes, on any file system.
    const int reserved = open(aside.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (reserved < 0 && errno == EEXIST) continue;
    if (reserved < 0) ThrowUnwritable(path, errno);
    close(reserved);
    if (std::rename(path.c_str(), aside.c_str()) == 0) return;
    const int error = errno;
    unlink(aside.c_str());
    ThrowUnwritable(path, error);
  }
}

bool IsStillAt(const struct stat& opened, const std::string& path) {
  struct stat named {};
  return stat(path.c_str(), &named) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

}  // namespace

std::string ExpandOutputPath(const std::string& pattern, const ProcessInfo& process) {
  fs::path path = FillPlaceholders(pattern, process);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) {
    const std::string name = fs::path(process.executable).filename();
    path /= "fpprobe-" + name + "-" + std::to_string(process.id) + ".pb";
  }
  return fs::absolute(path).lexically_normal();
}

bool LockForWriting(int descriptor) {
  // A file system without locks gives another error. Moving a live file aside loses nothing.
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

ClaimedFile ClaimOutputFile(const std::string& path, uint32_t process_id) {
  constexpr int kMostAttempts = 100;
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  // Renaming a link would move the link aside, and not the file: /dev/stdout is one.
  std::string name = path;
  if (fs::is_symlink(path, ignored) && fs::is_regular_file(path, ignored)) {
    std::error_code error;
    name = fs::canonical(path, error);
    if (error) ThrowUnwritable(path, error.value());
  }
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    // Without O_NONBLOCK, a named pipe with no reader would hang the host.
    const int descriptor =
        open(name.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0) ThrowUnwritable(name, errno);
    fcntl(descriptor, F_SETFL, O_APPEND);
    const bool locked = LockForWriting(descriptor);
    struct stat file {};
    fstat(descriptor, &file);
    if (S_ISCHR(file.st_mode) || (locked && !S_ISREG(file.st_mode))) return {descriptor, name};
    const bool current = IsStillAt(file, name);
    if (locked && current && file.st_size == 0) return {descriptor, name};
    try {
      if (locked && current) MoveAside(name);
    } catch (...) {
      close(descriptor);
      throw;
    }
    close(descriptor);
    if (!locked) name = WithSuffix(name, "-" + std::to_string(process_id));
  }
  ThrowUnwritable(path, EBUSY);
}

}  // namespace fpprobe::inject
