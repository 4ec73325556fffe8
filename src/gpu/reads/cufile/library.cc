#include "gpu/reads/cufile/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include "base/quoting.h"
#include "gpu/reads/device_reader.h"

namespace tokenmill::gpu {
namespace {

namespace fs = std::filesystem;

constexpr const char* kName = "libcufile.so.0";

std::vector<fs::path>& package_folders() {
  static std::vector<fs::path> folders;
  return folders;
}

const char* chosen_library() {
  const char* const path = std::getenv("TOKENMILL_CUFILE");
  return path != nullptr && *path != '\0' ? path : nullptr;
}

std::vector<fs::path> usual_places() {
  std::vector<fs::path> places = {kName, fs::path("/usr/local/cuda/lib64") / kName};
  for (const char* const inside : {"nvidia/cu13/lib", "nvidia/cufile/lib"}) {
    for (const fs::path& folder : package_folders()) places.push_back(folder / inside / kName);
  }
  return places;
}

void* open_library() {
  if (const char* const path = chosen_library()) {
    if (void* const library = dlopen(path, RTLD_NOW)) return library;
    throw Error("cuFile can't be loaded: " + printable(dlerror()) +
                "; correct TOKENMILL_CUFILE, or unset it");
  }
  for (const fs::path& place : usual_places()) {
    if (void* const library = dlopen(place.c_str(), RTLD_NOW)) return library;
  }
  throw Refusal(Error(
      "cuFile is not installed: no libcufile.so.0 can be loaded; pip install nvidia-cufile, or "
      "name the library in TOKENMILL_CUFILE"));
}

// Where nvidia-fs is loaded and has no files in /dev, as in many containers, cuFile closes the
// standard input. The next file would get descriptor 0, which cuFile itself then refuses.
int open_driver_keeping_input(const CuFileApi& api) {
  const int kept = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int code = api.open_driver().code;
  if (kept < 0) return code;
  // Unlike dup2, this can't close a file that another thread has just opened.
  if (const int lowest = ::fcntl(kept, F_DUPFD, STDIN_FILENO); lowest > 0) ::close(lowest);
  ::close(kept);
  return code;
}

}  // namespace

void set_package_folders(std::vector<fs::path> folders) { package_folders() = std::move(folders); }

CuFileApi load_cufile() {
  void* const library = open_library();
  const auto find = [library]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
  };
  const auto require = [&](auto& function, const char* name) {
    find(function, name);
    if (function != nullptr) return;
    throw Error(std::string("the cuFile library has no ") + name +
                "; name NVIDIA's libcufile.so.0 in TOKENMILL_CUFILE");
  };
  CuFileApi api{};
  require(api.open_driver, "cuFileDriverOpen");
  require(api.get_properties, "cuFileDriverGetProperties");
  require(api.register_file, "cuFileHandleRegister");
  require(api.deregister_file, "cuFileHandleDeregister");
  require(api.register_memory, "cuFileBufRegister");
  require(api.deregister_memory, "cuFileBufDeregister");
  require(api.read, "cuFileRead");
  find(api.get_version, "cuFileGetVersion");
  find(api.set_statistics_level, "cuFileSetStatsLevel");
  find(api.start_statistics, "cuFileStatsStart");
  find(api.get_statistics, "cuFileGetStatsL3");
  return api;
}

CuFileApi load_cufile_for(const Device& device) {
  // Without a driver, some versions never return from their start.
  if (device.info().is_emulated && chosen_library() == nullptr) {
    throw Refusal(Error("cuFile needs a real GPU, and this is " + device.info().name));
  }
  return load_cufile();
}

void start_cufile(const CuFileApi& api, Device& device, std::chrono::milliseconds patience) {
  std::packaged_task<int()> task([api, &device] {
    const auto current = device.make_current();
    return open_driver_keeping_input(api);
  });
  std::future<int> outcome = task.get_future();
  std::thread thread(std::move(task));
  if (outcome.wait_for(patience) != std::future_status::ready) {
    thread.detach();
    throw Refusal(Error("cuFile has not started after " + std::to_string(patience.count()) +
                        " ms (cufile.log may say why); read in another way"));
  }
  thread.join();
  constexpr int kAlreadyOpen = 5026;
  if (const int code = outcome.get(); code != 0 && code != kAlreadyOpen) {
    throw Refusal(Error("cuFile can't start: " + cufile_problem(code) + "; read in another way"));
  }
}

std::string cufile_problem(int code) {
  const auto words = [code]() -> std::string {
    switch (code) {
      case 5001:
        return "nvidia-fs is not loaded, and cufile.json forbids compatibility mode";
      case 5007:
      case 5009:
        return "it doesn't support this machine or GPU";
      case 5008:
      case 5034:
        return "it doesn't support that file system, or cufile.json forbids it";
      case 5011:
        return "a call to CUDA failed";
      case 5025:
        return "permission is denied";
      case 5030:
        return "it failed inside, as it does in a container without /run/udev";
      case 5033:
        return "its driver can't be set up";
      default:
        return "it failed";
    }
  };
  return words() + " (error " + std::to_string(code) + "; cufile.log may say more)";
}

}  // namespace tokenmill::gpu
