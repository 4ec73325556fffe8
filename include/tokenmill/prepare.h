#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

// The last two need the Python package.
enum class Runner : std::uint8_t { kThreads, kSingle, kProcesses, kRay };
enum class OnBadFile : std::uint8_t { kFail, kSkip };

// The flags of `tokenmill prepare`; docs/prepare.md describes them.
struct PrepareOptions {
  std::string eos;  // A token, "none", or empty to go by the tokenizer's files.
  bool parse_special_tokens = false;
  std::string text_field = "text";
  std::string id_field;
  std::string domain_field;
  std::string input_format;  // Empty to go by each input's content and name.
  std::string encoding;      // Empty for UTF-8, or what a byte order mark says.
  std::string text_split;    // Empty for a document a file.
  std::string format;        // Empty for megatron, or for jsonl if there is no tokenizer.
  std::string keep_fields;   // Names, with commas between them.
  double val_fraction = 0;
  std::optional<std::uint64_t> shuffle;  // The seed.
  std::optional<std::uint64_t> max_rows;
  std::optional<std::uint64_t> max_tokens;
  std::uint64_t shard_size = std::uint64_t{1} << 30;
  Runner runner = Runner::kThreads;
  unsigned workers = 0;  // 0 is as many as the process may use.
  std::uint64_t memory = std::uint64_t{4} << 30;
  std::string tmp_dir;  // Empty for the system's.
  bool strict = false;
  double max_rejects = 0.01;  // A share of a file's records.
  OnBadFile on_bad_file = OnBadFile::kFail;
  bool overwrite = false;

  // docs/curation.md describes these. A plain string holds names with commas between them.
  std::string normalize;
  std::string filter;
  std::optional<std::uint64_t> min_chars;
  std::optional<std::uint64_t> max_chars;
  std::vector<std::string> drop_regex;
  std::vector<std::string> keep_regex;
  std::vector<std::string> block_words;  // Files.
  std::vector<std::string> block_urls;   // Files.
  std::string url_field;                 // Empty for "url".
  std::vector<std::string> where;
  std::string language;
  std::vector<std::string> classifier;
  std::vector<std::string> decontaminate;  // Files.
  std::string dedup;
  bool pii = false;
  std::vector<std::string> set;  // Each is KEY=VALUE, or several with commas between them.
  bool keep_dropped = false;

  std::string ray_address;

  // docs/finetune.md describes these. They need the Python package, which renders chat templates.
  std::string task;           // Empty to go by the inputs' fields.
  std::string chat_template;  // Empty for the tokenizer's own.
  std::string train_on;       // Empty for every assistant turn.
  std::optional<std::uint64_t> max_length;
  std::string overlong;  // Empty to drop.
  std::string messages_field;
  std::string prompt_field;
  std::string response_field;
  std::string system_field;
  std::string chosen_field;
  std::string rejected_field;

  // "cuda" or "cuda:N" needs the Python package. See docs/gpu-prepare.md.
  std::string device = "cpu";
};

struct Progress {
  std::uint64_t bytes_read = 0;  // As stored, so compressed if the input is.
  std::uint64_t bytes_total = 0;
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;
  std::string_view
      phase{};  // Such as "signing", in a run of several. The counts restart with each.
};

// Both are optional, and are called only on the thread that called prepare().
struct PrepareCallbacks {
  // About ten times a second. Throw to stop the run: prepare() rethrows.
  std::function<void(const Progress&)> on_progress;
  // Without it, warnings go to standard error.
  std::function<void(const std::string&)> on_warning;
};

// records_read = documents + all of dropped + rejected.
struct Counts {
  std::uint64_t records_read = 0;
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;
  std::map<std::string, std::uint64_t, std::less<>> dropped;  // By reason.
  std::uint64_t rejected = 0;
  std::uint64_t repaired = 0;
  // Conversations among `documents` that lost a part, by what they lost.
  std::map<std::string, std::uint64_t, std::less<>> shortened{};

  bool operator==(const Counts&) const = default;
};

struct PrepareReport {
  Counts counts;
  std::string json;  // As in report.json, which is left as it is if there was nothing to do.
};

// Tokenizes files, folders and globs into the folder `out`. The bytes written depend
// on neither the runner nor the number of workers. Throws Error, leaving no manifest, on failure.
// Called again, it goes on from the shards that were finished.
PrepareReport prepare(const std::vector<std::string>& inputs, const std::filesystem::path& out,
                      const Tokenizer& tokenizer, const PrepareOptions& options = {},
                      const PrepareCallbacks& callbacks = {});

// The same with no tokenizer: the shards hold the documents' text.
PrepareReport prepare_text(const std::vector<std::string>& inputs, const std::filesystem::path& out,
                           const PrepareOptions& options = {},
                           const PrepareCallbacks& callbacks = {});

}  // namespace tokenmill
