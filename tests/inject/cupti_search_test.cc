// Which libcupti is chosen: among empty files in made-up layouts, and then by the real recorder.
#include "inject/cuda/cupti_search.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "inject/cuda/cupti_version.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// A machine with nothing on it but what a test adds. Paths that begin with / are within it.
class MadeUpMachine {
 public:
  MadeUpMachine& File(const std::string& path, const std::string& bytes = "") {
    std::filesystem::create_directories(std::filesystem::path(Inside(path)).parent_path());
    test::WriteWholeFile(Inside(path), bytes);
    return *this;
  }
  MadeUpMachine& Link(const std::string& path, const std::string& target) {
    std::filesystem::create_directories(std::filesystem::path(Inside(path)).parent_path());
    std::filesystem::create_symlink(Inside(target), Inside(path));
    return *this;
  }
  MadeUpMachine& Set(const std::string& name, const std::string& path) {
    variables_[name] = Inside(path);
    return *this;
  }
  MadeUpMachine& Runs(const std::string& path) { return Add(host_.executables, path); }
  MadeUpMachine& Loaded(const std::string& path) { return File(path).Add(host_.libraries, path); }
  MadeUpMachine& LoadsFrom(const std::string& path) { return Add(host_.loader_folders, path); }
  MadeUpMachine& Caches(const std::string& soname) {
    cached_ = soname;
    return *this;
  }

  std::string Inside(const std::string& path) const {
    return path.starts_with('/') ? root_ + path : path;
  }

  // Everything that the search offers when each is turned down.
  std::vector<std::string> Offers(uint32_t driver_version = 13000) {
    host_.system_root = root_;
    host_.variable = [this](const char* name) { return variables_[name]; };
    std::vector<std::string> offers;
    SearchForCupti(host_, driver_version, [&](const std::string& path) {
      const bool is_soname = path.find('/') == std::string::npos;
      if (is_soname && path != cached_) return CuptiOffer::kUnknownToLoader;
      offers.push_back(is_soname ? path
                                 : std::filesystem::canonical(path).string().substr(root_.size()));
      return CuptiOffer::kRefused;
    });
    return offers;
  }

 private:
  MadeUpMachine& Add(std::vector<std::string>& list, const std::string& path) {
    list.push_back(Inside(path));
    return *this;
  }

  test::ScratchFolder folder_;
  std::string root_ = std::filesystem::canonical(folder_.path());
  Surroundings host_;
  std::string cached_;
  std::map<std::string, std::string> variables_;
};

TEST(CuptiSearch, FindsEachLayoutByAVariable) {
  const std::vector<std::vector<std::string>> cases = {
      {"CUDA_HOME", "/my cuda*", "/my cuda*/lib64"},
      {"CUDA_HOME", "/[a]\\?", "/[a]\\?/targets/x86_64-linux/lib"},
      {"CUDA_PATH", "/cuda/", "/cuda/extras/CUPTI/lib64"},
      {"CUDA_ROOT", "/cuda", "/cuda/targets/sbsa-linux/lib"},
      {"CONDA_PREFIX", "/env", "/env/lib"},
      {"CONDA_PREFIX", "/env", "/env/lib/python3.11/site-packages/nvidia/cuda_cupti/lib"},
      {"VIRTUAL_ENV", "/venv", "/venv/lib64/python3.12/site-packages/nvidia/cu13/lib"},
      {"HOME", "/home/u", "/home/u/.local/lib/python3.12/site-packages/nvidia/cu13/lib"},
      {"NVHPC_ROOT", "/sdk/25.9", "/sdk/25.9/cuda/13.0/extras/CUPTI/lib64"},
      {"PATH", "/sdk/25.9/compilers/bin", "/sdk/25.9/cuda/13.0/extras/CUPTI/lib64"},
      {"PATH", "/apps/cuda/bin/", "/apps/cuda/targets/x86_64-linux/lib"},
      {"PATH", "/venv/bin", "/venv/lib/python3.12/site-packages/nvidia/cu13/lib"}};
  for (const std::vector<std::string>& each : cases) {
    const std::string file = each[2] + "/libcupti.so.13";
    MadeUpMachine machine;
    EXPECT_THAT(machine.File(file).Offers(), IsEmpty()) << file;
    EXPECT_THAT(machine.Set(each[0], each[1]).Offers(), ElementsAre(file));
  }
}

TEST(CuptiSearch, FindsTheUsualPlacesUnaided) {
  for (const std::string folder :
       {"/usr/local/cuda/lib64", "/usr/local/cuda-12.4/extras/CUPTI/lib64", "/opt/cuda/lib64",
        "/usr/lib/x86_64-linux-gnu",
        "/opt/nvidia/hpc_sdk/Linux_x86_64/24.5/cuda/12.4/extras/CUPTI/lib64"}) {
    const std::string file = folder + "/libcupti.so.12";
    EXPECT_THAT(MadeUpMachine().File(file).Offers(), ElementsAre(file));
  }
}

TEST(CuptiSearch, FollowsALinkToTheCompiler) {
  MadeUpMachine machine;
  machine.File("/cuda/bin/nvcc")
      .Link("/links/bin/nvcc", "/cuda/bin/nvcc")
      .Set("PATH", "/links/bin");
  EXPECT_THAT(machine.File("/cuda/lib64/libcupti.so.13").Offers(), SizeIs(1));
}

TEST(CuptiSearch, OffersTheChosenToolkitThenTheNewestAndEachOnce) {
  MadeUpMachine machine;
  for (const std::string release : {"12.2", "12.9", "12.10"}) {
    machine.File("/usr/local/cuda-" + release + "/lib64/libcupti.so.12");
  }
  EXPECT_THAT(machine.Set("CUDA_HOME", "/usr/local/cuda-12.2").Offers(),
              ElementsAre(HasSubstr("-12.2/"), HasSubstr("-12.10/"), HasSubstr("-12.9/")));
}

TEST(CuptiSearch, SuitsTheDriverAndTheRuntime) {
  const auto majors = [](uint32_t driver, const std::string& library) {
    MadeUpMachine machine;
    for (const std::string major : {"11.8", "12", "13", "14"}) {
      machine.File("/opt/cuda/lib/libcupti.so." + major);
    }
    std::string found;
    for (const std::string& path : machine.Loaded("/app/" + library).Offers(driver)) {
      found += path.substr(path.rfind('.'));
    }
    return found;
  };
  EXPECT_EQ(majors(13000, "libm.so.6"), ".13.12");
  EXPECT_EQ(majors(14000, "libm.so.6"), ".13.12");
  EXPECT_EQ(majors(12080, "libm.so.6"), ".12");
  EXPECT_EQ(majors(13000, "libcudart.so.12"), ".12.13");
  EXPECT_EQ(majors(13000, "libcudart-0a1b2c.so.12.4.127"), ".12.13");
  EXPECT_EQ(majors(13000, "libcudart.so.11.0"), ".12.13");
  EXPECT_EQ(majors(13000, "libcudart.so.13"), ".13");
}

// Any other copy of that soname would be what the host gets when it asks for its own.
TEST(CuptiSearch, OffersOnlyTheCopyThatTheHostWouldLoad) {
  const auto expect_only = [](MadeUpMachine& machine, const std::string& folder) {
    const std::string file = folder + "/libcupti.so.12";
    machine.File(file).File("/cuda/lib64/libcupti.so.12").Set("CUDA_HOME", "/cuda");
    EXPECT_THAT(machine.Offers(), ElementsAre(file));
  };
  const std::string site = "/venv/lib/python3.12/site-packages";
  const std::string wheel = site + "/nvidia/cuda_cupti/lib";
  expect_only(MadeUpMachine().Runs("/venv/bin/pytest").Runs("/usr/bin/python3.12"), wheel);
  expect_only(MadeUpMachine().Loaded(site + "/cupy/core.so").LoadsFrom("/cuda/lib64"), wheel);
  expect_only(MadeUpMachine().Loaded("/usr/lib/libpython3.12.so").Set("PYTHONPATH", site), wheel);
  expect_only(MadeUpMachine().Loaded("/x/nvidia/cuda_runtime/lib/libcudart.so.12"),
              "/x/nvidia/cuda_cupti/lib");
  expect_only(MadeUpMachine().Loaded("/sdk/targets/x86_64-linux/lib/libcudart.so.12"),
              "/sdk/extras/CUPTI/lib64");
  expect_only(MadeUpMachine().LoadsFrom("/app/lib"), "/app/lib");
}

TEST(CuptiSearch, AsksTheLoaderAfterTheHostsFoldersAndBeforeInstallations) {
  MadeUpMachine machine;
  machine.File("/opt/cuda/lib64/libcupti.so.13").Caches("libcupti.so.13");
  EXPECT_THAT(machine.Offers(), ElementsAre("libcupti.so.13"));
  EXPECT_THAT(machine.File("/app/libcupti.so.13").LoadsFrom("/app").Offers(),
              ElementsAre("/app/libcupti.so.13"));
}

TEST(CuptiSearch, NeverFollowsARelativePath) {
  MadeUpMachine machine;
  machine.File("/here/lib/libcupti.so.13").File("/here/libcupti.so.13");
  const std::string here = std::filesystem::relative(machine.Inside("/here"));
  machine.Set("CUDA_HOME", here).Set("PATH", here + "/bin").LoadsFrom(here);
  EXPECT_THAT(machine.Caches("libcupti.so.13").Runs(here + "/bin/python").Offers(), IsEmpty());
}

TEST(CuptiVersion, NamesItsRelease) {
  const std::map<uint32_t, std::string> names = {
      {17, "11 or older"}, {18, "12.0 or 12.1"}, {19, "12.0 or 12.1"}, {20, "12.2"},
      {24, "12.6"},        {26, "12.8"},         {28, "12.9"},         {130101, "13.1"}};
  for (const auto& [version, name] : names) EXPECT_EQ(CuptiName(version), name);
}

class RecorderFindsCupti : public RecordingTest {
 protected:
  // The made-up CUPTI as DIRECTORY/libcupti.so.12, and the variables of a run that must search.
  std::string Install(const std::string& directory) {
    std::filesystem::create_directories(folder() / directory);
    std::filesystem::create_symlink(FPPROBE_FAKE_CUDA, folder() / directory / "libcupti.so.12");
    return "FPPROBE_CUPTI= FPPROBE_QUIET=1 FAKE_DRIVER_VERSION=12080 FAKE_CUPTI_VERSION=26 ";
  }
};

TEST_F(RecorderFindsCupti, OnTheLoadersPathButNotInTheCurrentFolder) {
  test::WriteWholeFile(folder() / "libcupti.so.12", "not a library");
  EXPECT_THAT(Record(Install("cuda") + "LD_LIBRARY_PATH=.::\"$PWD\"/cuda"), IsEmpty());
  EXPECT_EQ(Read().header.cupti_version(), 26U);
  EXPECT_THAT(Read().launches, SizeIs(3));
}

TEST_F(RecorderFindsCupti, InTheWheelsOfTheProgramsPython) {
  const std::string variables = Install("lib/python3.12/site-packages/nvidia/cuda_cupti/lib");
  const std::string module = "lib/python3.12/site-packages/extension.so";
  std::filesystem::create_symlink(FPPROBE_FAKE_FOLDER "/libtorch_cpu.so", folder() / module);
  EXPECT_THAT(Record(variables + "LD_PRELOAD=\"$PWD\"/" + module), IsEmpty());
  EXPECT_THAT(Read().launches, SizeIs(3));
}

TEST_F(RecorderFindsCupti, AndSaysWhichToGetIfItIsTooNew) {
  EXPECT_THAT(Record(Install("cuda") + "LD_LIBRARY_PATH=\"$PWD\"/cuda FAKE_CUPTI_VERSION=140000"),
              ElementsAre(AllOf(HasSubstr("cuda/libcupti.so.12 is CUPTI 14.0"),
                                HasSubstr("nvidia-cuda-cupti-cu12==12.8.*"))));
  EXPECT_THAT(Read().launches, IsEmpty());
}

TEST_F(RecorderFindsCupti, OfEveryCheckedRelease) {
  for (const char* version : {"18", "22", "28", "130001", "130299"}) {
    EXPECT_THAT(Record(std::string("FPPROBE_QUIET=1 FAKE_CUPTI_VERSION=") + version), IsEmpty());
    EXPECT_THAT(Read().launches, SizeIs(3)) << version;
  }
}

TEST_F(RecorderFindsCupti, AndSamplesOnlyWithOneThatIsKnownToBeSafe) {
  for (const std::string version : {"24", "26", "130300"}) {
    EXPECT_THAT(Record("FPPROBE_QUIET=1 FPPROBE_SAMPLING=1 FAKE_CUPTI_VERSION=" + version),
                ElementsAre(HasSubstr("FPPROBE_SAMPLING needs CUPTI 12.9 to 13.2")));
    EXPECT_THAT(Read().pc_samples, IsEmpty());
    EXPECT_THAT(Read().launches, SizeIs(3));
  }
}

}  // namespace
}  // namespace fpprobe::inject
