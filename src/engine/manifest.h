#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_writer.h"
#include "engine/shard.h"
#include "formats/shards/shard_kind.h"
#include "tokenmill/prepare.h"
#include "tokenmill/training.h"

namespace tokenmill {

struct ManifestToken {
  TokenId id = 0;
  std::string token;
};

struct ManifestTokenizer {
  std::string name;
  std::string fingerprint;
  std::string checksum;
  std::string config_checksum;  // Empty if no tokenizer_config.json was written.
  std::uint64_t vocab_size = 0;
  std::optional<ManifestToken> bos;
  std::optional<ManifestToken> eos;
  std::string template_checksum{};  // Of chat_template.jinja. Empty unless it is for fine-tuning.
};

struct ManifestInput {
  std::string name;
  std::uint64_t bytes = 0;
  std::string sample;  // FileStamp's.
  Counts counts;
  std::string schema{};  // What its records were read as. Empty unless it is for fine-tuning.
};

struct SkippedFile {
  std::string name;
  std::string reason;
};

// docs/output-folder.md specifies it.
struct Manifest {
  std::string format;
  unsigned token_bytes = 0;  // 0, with an empty `tokenizer`, if the shards hold text.
  Counts counts;
  std::optional<std::uint64_t> paragraphs_cut;  // Only under --dedup paragraphs.
  ManifestTokenizer tokenizer;
  std::string stages;  // The names and fingerprints of users' own, if there are any.
  std::vector<ManifestInput> inputs;
  std::vector<SkippedFile> skipped_files;
  std::vector<ManifestShard> shards;
  std::vector<FileSummary> logs;  // The side logs but rejects.jsonl.
  // Only in one that was read: each option's name and its value as JSON.
  std::vector<std::pair<std::string, std::string>> recipe;

  [[nodiscard]] const ShardKind& kind() const { return *find_shard_kind(format); }
  // The value in `recipe`, or empty unless it is a string.
  [[nodiscard]] std::string option(std::string_view name) const;
  [[nodiscard]] bool is_shuffled() const;
  [[nodiscard]] Training training() const;
  // Whether it has tokens, and they are for fine-tuning.
  [[nodiscard]] bool has_marks() const;
  void set_option(std::string_view name, std::string json);
};

std::string to_json(const Manifest& manifest, const PrepareOptions& options);
// With its own `recipe`.
std::string to_json(const Manifest& manifest);

// Of all the shards' files.
std::uint64_t stored_bytes(const Manifest& manifest);

// Adds the member "tokenizer".
void write_tokenizer(const ManifestTokenizer& tokenizer, JsonWriter& json);

// Adds the member "skipped_files".
void write_skipped_files(const Manifest& manifest, JsonWriter& json);

// Throws Error if it is damaged, at odds with itself, or from a newer format.
Manifest read_manifest(const std::filesystem::path& path);
Manifest parse_manifest(const std::string& json, const std::filesystem::path& path);

}  // namespace tokenmill
