#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file_stamp.h"
#include "engine/job.h"
#include "engine/manifest.h"

namespace tokenmill {

const char* tokenmill_version();

// All that decides a run's output. Work is kept only between runs that agree on it.
struct Identity {
  std::string version;
  std::optional<std::string> libraries;  // A manifest doesn't say.
  std::string tokenizer_name;            // For messages: the same tokenizer can go by many.
  std::string tokenizer_checksum;
  std::string eos;
  std::string template_checksum;
  std::string stages = "none";
  std::map<std::string, std::string> recipe;  // Values are JSON.
  std::vector<std::string> names;
  std::vector<FileStamp> stamps;
};

// The content of Layout::identity(). Its members are the manifest's, with modification times.
std::string identity_json(const Job& job, const Manifest& manifest);

// Takes that, or a manifest, whose times are all 0. `path` is for messages.
Identity parse_identity(const std::string& json, const std::filesystem::path& path);

// In words, how the version, tokenizer, options or list of inputs differ. Empty if they don't.
std::string recipe_change(const Identity& before, const Identity& now);

// Likewise for the curation options alone, in which a file stands for its checksum.
std::string curation_change(const Identity& before, const PrepareOptions& options);

// Likewise for one input.
std::string input_change(const FileStamp& before, const FileStamp& now);

// A checksum of the inputs' modification times, which the manifest must not hold.
std::string times_checksum(const std::vector<FileStamp>& stamps);

}  // namespace tokenmill
