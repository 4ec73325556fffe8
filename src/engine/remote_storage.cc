#include "engine/remote_storage.h"

#include <atomic>

#include "base/quoting.h"
#include "base/stoppable_storage.h"

namespace tokenmill {
namespace {

std::atomic<StorageOpener>& registered() {
  static std::atomic<StorageOpener> opener = nullptr;
  return opener;
}

}  // namespace

bool is_remote(const std::filesystem::path& folder) {
  const std::string& text = folder.native();
  const std::size_t colon =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
  if (colon == 0 || colon == std::string::npos) return false;
  // pathlib makes one slash of two, and that must not become a local folder named "s3:".
  return text.compare(colon, 3, "://") == 0 || text.starts_with("s3:/");
}

std::unique_ptr<Storage> open_remote_storage(const std::filesystem::path& url) {
  const StorageOpener opener = registered();
  if (opener != nullptr) return stoppable(opener(url));
  throw UsageError(printable(url.native()) +
                   ": only the Python package writes to a URL; give a local folder");
}

void register_remote_storage(StorageOpener opener) { registered() = opener; }

}  // namespace tokenmill
