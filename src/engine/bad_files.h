#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "base/quoting.h"
#include "engine/commit_record.h"

// When an input as a whole is bad. Verdicts are never stored, only the tallies that they rest on,
// so that work which is kept is judged by the present options.

namespace tokenmill {

// The cause and the fix, or empty if the file will do. `tally` is that of a whole file.
std::string why_bad(const Tally& tally, const PrepareOptions& options);

// Whether a file has opened with so many bad records that reading on is a waste.
bool is_hopeless(const Tally& tally, const PrepareOptions& options);

// Whether a tally ends early where, under these options, the file has to be read again.
bool is_stale(const Tally& tally, const PrepareOptions& options);

// Runs `read`. If the content of `file` makes it fail, returns why, without the file's name. A
// failure of the system says nothing about the file, and is passed on.
template <typename Read>
std::string fault_of(const std::filesystem::path& file, const Read& read) {
  try {
    read();
    return {};
  } catch (const SystemError&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    const std::string name = file_error(file, "").what();
    const std::string message = error.what();
    return message.starts_with(name) ? message.substr(name.size()) : message;
  }
}

// What the user is told under --on-bad-file fail.
Error bad_file_error(const std::filesystem::path& file, const std::string& why);

// From a task, which knows only its own range. Whoever catches it can add what came before.
struct BadRange : Error {
  BadRange(std::uint64_t in_task, Tally so_far)
      : Error("a bad input"), task(in_task), tally(std::move(so_far)) {}

  std::uint64_t task;
  Tally tally;
};

}  // namespace tokenmill
