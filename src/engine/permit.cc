#include "engine/permit.h"

#include <random>
#include <system_error>

#include "base/quoting.h"
#include "engine/remote_storage.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "permit-";

}  // namespace

fs::path grant_permit(const Staging& staging, const fs::path& unfinished) {
  std::random_device random;
  const std::uint64_t number = std::uniform_int_distribution<std::uint64_t>()(random);
  fs::path permit = unfinished / (std::string(kPrefix) + std::to_string(number));
  if (is_remote(permit)) {
    commit_file(staging, permit, "");
  } else {
    staging.storage->make_folder(permit);
  }
  return permit;
}

void revoke_permit(Storage& storage, const fs::path& permit) {
  if (is_remote(permit)) {
    storage.remove(permit);
    return;
  }
  // First, or the worker could add files as fast as they are removed.
  const fs::path revoked = fs::path(permit) += ".revoked";
  std::error_code error;
  fs::rename(permit, revoked, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw system_failure(permit, "remove it", error.value());
  }
  fs::remove_all(revoked, error);  // What is left is harmless, and is tried again at the end.
}

void revoke_permits(Storage& storage, const fs::path& unfinished) {
  for (const StorageEntry& entry : storage.list(unfinished)) {
    if (entry.path.filename().native().starts_with(kPrefix)) revoke_permit(storage, entry.path);
  }
}

Staging staging_under(Storage& storage, const fs::path& permit, const fs::path& scratch) {
  const auto check = [&storage, permit] {
    if (storage.find(permit)) return;
    throw SystemError(file_error(permit,
                                 "it is not there, so another run has taken the folder over, or "
                                 "this machine has only a copy of it; all must share the folder"));
  };
  check();
  return {
      .storage = &storage, .folder = is_remote(permit) ? scratch : permit, .before_naming = check};
}

}  // namespace tokenmill
