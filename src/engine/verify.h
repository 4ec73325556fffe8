#pragma once

#include "tokenmill/verify.h"

namespace tokenmill {

// As verify(), for a caller that goes on to read every document with CheckedShard. It leaves
// records unparsed, and ignores files that the manifest doesn't list.
VerifyReport verify_before_reading(const std::filesystem::path& folder,
                                   const std::function<void(const Progress&)>& on_progress);

}  // namespace tokenmill
