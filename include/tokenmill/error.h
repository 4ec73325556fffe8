#pragma once

#include <stdexcept>

namespace tokenmill {

// Every failure that tokenmill reports. The message names the file, the cause and the fix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The options make no sense, whatever the data holds.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace tokenmill
