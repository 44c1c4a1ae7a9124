// A CUDA program for the made-up driver: fake_host CUBIN STEP... It prints "done" if it gets
// through its steps, each of which is a word and one argument.
#include <cuda.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

using Argument = const std::string&;

CUmodule the_module = nullptr;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::cerr << "fake_host: " << what << " failed\n";
  std::exit(1);
}

std::string ContentsOf(Argument path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void Load(Argument path) {
  Require(cuModuleLoadData(&the_module, ContentsOf(path).c_str()) == CUDA_SUCCESS, "loading");
}

// Launch i has a grid of 1 + i % 3 by 2 blocks.
void Launch(Argument kernel, int count) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, the_module, kernel.c_str());
  for (int i = 0; i < count; ++i) {
    errno = EDOM;
    const CUresult result =
        cuLaunchKernel(function, 1 + i % 3, 2, 1, 128, 1, 1, 64, nullptr, nullptr, nullptr);
    Require(result == CUDA_SUCCESS && errno == EDOM, "a launch");
  }
}

void LaunchFromThreads(Argument count) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const char* kernel : {"Straight", "Straight", "Inlining", "Calling"}) {
    threads.emplace_back(Launch, kernel, std::stoi(count));
  }
}

void ForkAndLaunch(Argument kernel) {
  const pid_t child = fork();
  if (child == 0) {
    Launch(kernel, 1);
    std::exit(0);
  }
  int status = -1;
  Require(waitpid(child, &status, 0) == child && status == 0, "the child");
}

// As a daemon does. Every descriptor then stands for `path`, which must stay empty.
void ReuseDescriptors(Argument path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  for (int descriptor = 3; descriptor < 1000; ++descriptor) dup2(file, descriptor);
}

void DieOnceTraceHolds(Argument text) {
  for (int tries = 0; tries < 6000; ++tries) {
    // The trace's copy of the command line holds it once already.
    const std::string trace = ContentsOf(std::getenv("FPPROBE_OUTPUT"));
    if (trace.find(text) != trace.rfind(text)) raise(SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  Require(false, "waiting for the trace");
}

// A signal that the main thread has blocked must wait for it, and not kill another thread.
void TakeOwnSignal(Argument number) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, std::stoi(number));
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), std::stoi(number));
  int taken = 0;
  Require(sigwait(&signals, &taken) == 0, "sigwait");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(Argument)>> steps = {
      {"load", Load},
      {"launch", [](Argument kernel) { Launch(kernel, 3); }},
      {"threads", LaunchFromThreads},
      {"copy", [](Argument bytes) { cuMemcpyHtoD(0, nullptr, std::stoul(bytes)); }},
      {"fork", ForkAndLaunch},
      {"run", [](Argument command) { Require(std::system(command.c_str()) == 0, "a command"); }},
      {"chdir", [](Argument folder) { Require(chdir(folder.c_str()) == 0, "chdir"); }},
      {"reuse-descriptors", ReuseDescriptors},
      {"signal", TakeOwnSignal},
      {"die-after", DieOnceTraceHolds},
      {"exit", [](Argument status) { std::exit(std::stoi(status)); }},
  };
  Require(argc % 2 == 0, "reading the steps");
  Require(cuInit(0) == CUDA_SUCCESS, "cuInit");
  CUcontext context = nullptr;
  Require(cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS, "making a context");
  Load(argv[1]);
  for (int i = 2; i < argc; i += 2) steps.at(argv[i])(argv[i + 1]);
  std::cout << "done\n";
}
