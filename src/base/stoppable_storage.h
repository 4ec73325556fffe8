#pragma once

#include <functional>
#include <memory>

#include "base/storage.h"

namespace tokenmill {

// `inner`, for a run that Ctrl-C must stop even within a long commit. After interrupt(), steps on
// any thread throw, but for those that clearing up needs: find, list, remove and sync_folder.
//
// The thread that makes it can't notice Ctrl-C while it does such steps itself, so there they call
// `poll` ten times a second. To stop the run, `poll` throws.
std::unique_ptr<Storage> stoppable(Storage& inner, std::function<void()> poll);
std::unique_ptr<Storage> stoppable(std::unique_ptr<Storage> inner);

}  // namespace tokenmill
