#pragma once

#include <filesystem>

#include "base/staged_file.h"

// A worker in another process writes only while it has a permit, so that one which was given up for
// dead, or whose driver is gone, can't replace what others have written since.
//
// On a file system a permit is the folder that the worker stages its files in, so once it is gone
// they can't be renamed. In an object store it is an object, looked for before each upload.

namespace tokenmill {

// `unfinished` is Layout::unfinished().
std::filesystem::path grant_permit(const Staging& staging, const std::filesystem::path& unfinished);
void revoke_permit(Storage& storage, const std::filesystem::path& permit);
// Whoever granted them.
void revoke_permits(Storage& storage, const std::filesystem::path& unfinished);

// For the worker. `scratch` is a local folder, needed only if the permit is in an object store.
Staging staging_under(Storage& storage, const std::filesystem::path& permit,
                      const std::filesystem::path& scratch);

}  // namespace tokenmill
