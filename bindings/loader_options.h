#pragma once

#include <string>
#include <vector>

#include "tokenmill/loader.h"

namespace tokenmill {

// The native module's LoaderOptions.
struct PythonLoaderOptions : LoaderOptions {
  std::vector<std::string> fetch_command;  // The package's client for s3://.
};

}  // namespace tokenmill
