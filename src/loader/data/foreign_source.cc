#include "loader/data/foreign_source.h"

#include <glob.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/checksum.h"
#include "base/quoting.h"
#include "engine/stored_checks.h"
#include "formats/shards/marks.h"

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;

// What llm.c's own scripts put before each document: GPT-2's <|endoftext|>, and Llama 3's
// <|begin_of_text|>.
constexpr TokenId kGpt2Marker = 50256;
constexpr TokenId kLlama3Marker = 128000;

std::vector<fs::path> matches_of(const fs::path& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed(&found, ::globfree);
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> files;
  for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error)) {
    if (!at->path().filename().native().starts_with('.')) files.push_back(at->path());
  }
  if (error) throw system_failure(folder, "list it", error.value());
  const auto has = [&files](std::string_view word) {
    return std::ranges::any_of(files, [word](const fs::path& file) {
      return file.extension() == ".bin" && file.filename().native().find(word) != std::string::npos;
    });
  };
  if (has("train") && (has("val_") || has("val.") || has("valid"))) {
    throw file_error(folder,
                     "it holds both training and validation files; choose some with a pattern, "
                     "such as " +
                         (folder / "*train*.bin").native());
  }
  return files;
}

// Absolute, and sorted by their bytes.
std::vector<std::string> stems_of(const fs::path& path) {
  std::error_code missing;
  std::vector<fs::path> files{path};
  if (fs::is_directory(path, missing)) {
    files = files_in(path);
  } else if (fs::exists(path.native() + ".bin", missing)) {
    files = {path.native() + ".bin"};
  } else if (!fs::exists(path, missing)) {
    files = matches_of(path);
    if (files.empty()) throw file_error(path, "there is no such folder or file; check the path");
  }
  std::vector<std::string> stems;
  for (const fs::path& file : files) {
    if (file.extension() != ".bin" && file.extension() != ".idx") continue;
    stems.push_back(fs::absolute(file).replace_extension());
  }
  // This also refuses the shards of a run that has not finished.
  const std::optional<fs::path> whole = prepared_folder_around(files.empty() ? path : files[0]);
  if (stems.empty() && whole) {
    throw file_error(path, "it is a part of a prepared folder; pass Dataset(" +
                               json_quoted(whole->native()) + ", split=..., domain=...)");
  }
  if (stems.empty()) {
    throw file_error(path,
                     "it is neither a prepared folder nor Megatron or llm.c files (.bin); run "
                     "`tokenmill prepare` first");
  }
  std::ranges::sort(stems);
  // NOLINTNEXTLINE(modernize-use-ranges): clang 14, which builds the fuzzers, has no subrange.
  stems.erase(std::unique(stems.begin(), stems.end()), stems.end());
  return stems;
}

// Reading all of it would take as long as an epoch.
void add_sample(const RangeReader& file, Checksum& fingerprint) {
  const std::uint64_t size = file.size();
  fingerprint.add(bytes_of(&size));
  std::string block(std::min<std::uint64_t>(size, 4096), '\0');
  for (const std::uint64_t at : {std::uint64_t{0}, size - block.size()}) {
    file.read_at(at, block);
    fingerprint.add(block);
  }
}

ShardInfo describe(std::string stem, const LoaderOptions& options, Checksum& fingerprint) {
  ShardInfo shard{.stem = std::move(stem), .layout = {}};
  const auto bin = open_file(shard.stem + ".bin");
  if (std::error_code missing; fs::exists(shard.stem + std::string(kMaskExtension), missing) &&
                               fs::exists(shard.stem + ".origins", missing)) {
    throw file_error(bin->path(),
                     "it is a shard of a fine-tuning folder, and would be read without its mask; "
                     "give that folder, or a Dataset for one split or domain");
  }
  shard.bin_modified_ns = bin->modified_ns();
  add_sample(*bin, fingerprint);
  if (std::error_code missing; fs::exists(shard.stem + ".idx", missing)) {
    const auto index = open_file(shard.stem + ".idx");
    shard.layout = megatron_layout(*index, bin->size());
    shard.index_modified_ns = index->modified_ns();
    add_sample(*index, fingerprint);
  } else if (const std::optional<ShardLayout> layout = llmc_layout(*bin)) {
    // Ours end each document with the marker, so its boundaries would all be one token off.
    if (!options.bos_id && fs::exists(shard.stem + ".ends", missing)) {
      throw file_error(bin->path(),
                       "it is a shard of a prepared folder; give that folder, or a Dataset for one "
                       "split or domain");
    }
    shard.layout = *layout;
    shard.marker =
        options.bos_id.value_or(layout->type == TokenType::kUint16 ? kGpt2Marker : kLlama3Marker);
    fingerprint.add(bytes_of(&shard.marker));
  } else {
    throw file_error(bin->path(),
                     "it has no llm.c header, and no Megatron .idx beside it; restore that, or "
                     "run `tokenmill prepare` on the text");
  }
  return shard;
}

}  // namespace

Source foreign_source(const LoaderSource& given, const LoaderOptions& options) {
  Source source{.name = given.path, .folder = {}, .shards = {}, .fingerprint = {}};
  Checksum fingerprint;
  for (std::string& stem : stems_of(given.path)) {
    source.shards.push_back(describe(std::move(stem), options, fingerprint));
  }
  if (given.selection.split != kTrain || given.selection.domain) {
    throw UsageError(printable(source.name + ": only a prepared folder has splits and domains"));
  }
  source.fingerprint = fingerprint.hex();
  return source;
}

}  // namespace tokenmill::loader
