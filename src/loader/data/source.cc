#include "loader/data/source.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "base/checksum.h"
#include "base/quoting.h"
#include "engine/layout.h"
#include "engine/remote_storage.h"
#include "engine/selection.h"
#include "engine/stored_checks.h"
#include "formats/shards/marks.h"
#include "loader/data/foreign_source.h"
#include "loader/remote/file_cache.h"

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;

bool is_prepared(const fs::path& path) {
  std::error_code missing;
  const Layout layout{path};
  return is_remote(path) || fs::exists(layout.manifest(), missing) ||
         fs::exists(layout.unfinished(), missing);
}

void read_local(const fs::path& path, PreparedFolder& folder) {
  folder.path = fs::absolute(path);
  std::error_code missing;
  folder.written = fs::last_write_time(Layout{path}.manifest(), missing);
  folder.opened_ns =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  folder.manifest = open_manifest(path);
}

void read_remote(const fs::path& url, const LoaderOptions& options, FileCache* cache,
                 PreparedFolder& folder) {
  if (cache == nullptr) {
    throw UsageError(printable(url.native()) +
                     ": only the Python package reads a URL; copy the folder to a local disk");
  }
  const fs::path manifest = Layout{url}.manifest();
  const std::string json = cache->read(manifest);
  folder.path = url;
  folder.manifest = parse_manifest(json, manifest);
  folder.cache = cache;
  folder.manifest_start = json.substr(0, std::size_t{1} << 16);
  // A row's cut moves it by less than seq_len, and it has one token more at most.
  folder.head_tokens = 2 * options.seq_len;
}

std::shared_ptr<const PreparedFolder> open_folder(const fs::path& path,
                                                  const LoaderOptions& options, FileCache* cache) {
  auto folder = std::make_shared<PreparedFolder>();
  if (is_remote(path)) {
    read_remote(path, options, cache, *folder);
  } else {
    read_local(path, *folder);
  }
  require_flat(folder->manifest, path);
  folder->training = folder->manifest.training();
  return folder;
}

Source prepared_source(const LoaderSource& given, std::shared_ptr<const PreparedFolder> folder) {
  const Manifest& manifest = folder->manifest;
  const auto& [split, domain] = given.selection;
  Source source{.name = given.path, .folder = std::move(folder), .shards = {}, .fingerprint = {}};
  if (split != kTrain) source.name += ':' + split;
  if (domain) source.name += ':' + *domain;

  const bool is_llmc = manifest.kind() == kLlmcShard;
  Checksum fingerprint;
  for (const ManifestShard& shard : manifest.shards) {
    if (shard.split != split || (domain && shard.domain != *domain)) continue;
    const ShardLayout layout{
        .division = is_llmc ? Division::kEnds : Division::kSequences,
        .type = manifest.token_bytes == 2 ? TokenType::kUint16 : TokenType::kInt32,
        .tokens = shard.tokens,
        .sequences = shard.documents,
        .documents = shard.documents};
    source.shards.push_back({.stem = source.folder->path.native() + '/' + shard.name,
                             .layout = layout,
                             .folder = source.folder.get(),
                             .listed = &shard});
    for (const FileSummary& file : shard.files) {
      if (file.name.ends_with(manifest.kind().data) || file.name.ends_with(manifest.kind().index) ||
          file.name.ends_with(kMaskExtension)) {
        fingerprint.add(file.checksum);
      }
    }
  }
  // It copies every shard, so it is called only for its errors.
  if (source.shards.empty()) select_shards(manifest.shards, given.selection, given.path);
  source.fingerprint = fingerprint.hex();
  return source;
}

[[noreturn]] void throw_other_tokenizer(const Source& a, const Source& b, const std::string& sign) {
  throw Error(printable(a.name + " and " + b.name + " were made with different tokenizers (" +
                        sign + "); prepare them with the same one"));
}

// Other tools' files name no tokenizer, but the width of their ids can rule one out.
void check_foreign(const Source& source, const Source* prepared, const Source*& first_llmc,
                   TokenType& llmc_type) {
  for (const ShardInfo& shard : source.shards) {
    const std::uint64_t width = shard.layout.token_bytes();
    if (prepared != nullptr && width < 4 &&
        prepared->folder->manifest.tokenizer.vocab_size > (std::uint64_t{1} << (8 * width))) {
      throw_other_tokenizer(*prepared, source, "the second's ids are too narrow for the first's");
    }
    if (!shard.layout.is_llmc()) continue;
    if (first_llmc == nullptr) {
      first_llmc = &source;
      llmc_type = shard.layout.type;
    }
    if (shard.layout.type != llmc_type) {
      throw_other_tokenizer(*first_llmc, source, "their llm.c headers differ");
    }
  }
}

}  // namespace

std::vector<Source> open_sources(const std::vector<LoaderSource>& sources,
                                 const LoaderOptions& options, ReadMode mode, FileCache* cache) {
  std::map<std::string, std::shared_ptr<const PreparedFolder>> folders;
  std::vector<Source> opened;
  for (const LoaderSource& given : sources) {
    std::shared_ptr<const PreparedFolder>& folder = folders[given.path];
    if (!folder && is_prepared(given.path)) folder = open_folder(given.path, options, cache);
    opened.push_back(folder ? prepared_source(given, folder) : foreign_source(given, options));
    opened.back().mode = mode;
    for (ShardInfo& shard : opened.back().shards) shard.mode = mode;
  }
  return opened;
}

Vocabulary common_vocabulary(const std::vector<Source>& sources) {
  const auto found = std::ranges::find_if(sources, [](const Source& s) { return !!s.folder; });
  const Source* const prepared = found == sources.end() ? nullptr : &*found;
  const Source* first_llmc = nullptr;
  TokenType llmc_type{};
  for (const Source& source : sources) {
    if (!source.folder) {
      check_foreign(source, prepared, first_llmc, llmc_type);
      continue;
    }
    const ManifestTokenizer& first = found->folder->manifest.tokenizer;
    const ManifestTokenizer& other = source.folder->manifest.tokenizer;
    if (other.fingerprint != first.fingerprint) {
      throw_other_tokenizer(*found, source, first.name + " and " + other.name);
    }
  }
  if (prepared == nullptr) return {};
  const ManifestTokenizer& tokenizer = prepared->folder->manifest.tokenizer;
  return {.size = tokenizer.vocab_size, .padding = tokenizer.eos ? tokenizer.eos->id : 0};
}

std::uint64_t common_rows_a_sample(const std::vector<Source>& sources) {
  const auto has_pairs = [](const Source& source) { return source.training() == Training::kDpo; };
  const auto pairs = std::ranges::find_if(sources, has_pairs);
  const auto other = std::ranges::find_if_not(sources, has_pairs);
  if (pairs == sources.end()) return 1;
  if (other == sources.end()) return 2;
  throw UsageError(printable(pairs->name + " holds preference pairs, and " + other->name +
                             " doesn't; pairs mix only with pairs, so give each its own Loader"));
}

}  // namespace tokenmill::loader
