#include "tokenmill/dataset.h"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <system_error>

#include "base/bytes.h"
#include "base/quoting.h"
#include "engine/layout.h"
#include "engine/selection.h"
#include "engine/stored_checks.h"
#include "formats/origins.h"
#include "formats/shards/flat_shard.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// Made by the first thread that needs it. If that throws, the next one tries again.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& get(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = make();
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unique_ptr<T> value_;
};

}  // namespace

class Dataset::Shards {
 public:
  // The path is kept absolute, since the process may move before a shard is first read.
  Shards(const fs::path& folder, const Selection& selection)
      : manifest_(open_manifest(folder)),
        training_(manifest_.training()),
        selected_(select_shards(manifest_.shards, selection, folder)),
        folder_(fs::absolute(folder)),
        written_(manifest_time()),
        readers_(selected_.size()) {
    require_flat(manifest_, folder);
    std::uint64_t end = 0;
    for (const ManifestShard& shard : selected_) {
      check_sizes(folder, shard);
      readers_[ends_.size()].stem = folder_ / shard.name;
      readers_[ends_.size()].bin = (folder_ / shard.name) += manifest_.kind().data;
      readers_[ends_.size()].mask = (folder_ / shard.name) += kMaskExtension;
      ends_.push_back(end += shard.documents);
      tokens_ += shard.tokens;
    }
  }

  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] Training training() const { return training_; }
  [[nodiscard]] std::uint64_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] std::uint64_t num_tokens() const { return tokens_; }

  [[nodiscard]] std::string_view tokens(std::uint64_t index) const {
    const Place place = find(index);
    const std::string_view stored = flat_shard(place).document(place.index);
    check_ids(stored, manifest_.token_bytes, manifest_, place.readers->bin);
    return stored;
  }

  [[nodiscard]] Marks marks(std::uint64_t index) const {
    const Place place = find(index);
    if (training_ == Training::kPretrain) return {};
    const fs::path& path = place.readers->mask;
    const auto [begin, bytes] = flat_shard(place).index().extent(place.index);
    const std::string_view mask =
        place.readers->marks.get([&] { return open_reader<MappedFile>(path); }).bytes();
    const std::uint64_t first = (begin - manifest_.kind().header_bytes) / manifest_.token_bytes;
    const std::uint64_t count = bytes / manifest_.token_bytes;
    if (first + count > mask.size()) throw damaged(path, "it is cut short");
    const Marks marks = as_marks(mask.substr(first, count));
    check_marks(marks, training_, place.index, path);
    return marks;
  }

  [[nodiscard]] Origin origin(std::uint64_t index) const {
    const Place place = find(index);
    const OriginsReader& reader = place.readers->origins.get([&] {
      const bool with_ids = place.shard->file(".ids") != nullptr;
      return open_reader<OriginsReader>(place.readers->stem, with_ids, place.shard->documents,
                                        manifest_.inputs.size());
    });
    return origin_in(reader, manifest_, *place.shard, place.index);
  }

 private:
  struct Readers {
    fs::path stem;
    fs::path bin;
    fs::path mask;
    Lazy<FlatShard> tokens;
    Lazy<MappedFile> marks;
    Lazy<OriginsReader> origins;
  };
  struct Place {
    const ManifestShard* shard;
    const Readers* readers;
    std::uint64_t index;
  };

  [[nodiscard]] Place find(std::uint64_t index) const {
    const auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, index) - ends_.begin());
    if (i == ends_.size()) throw std::out_of_range("no document " + std::to_string(index));
    return {&selected_[i], &readers_[i], index - (i == 0 ? 0 : ends_[i - 1])};
  }

  [[nodiscard]] const FlatShard& flat_shard(const Place& place) const {
    return place.readers->tokens.get([&] {
      return open_reader<FlatShard>(manifest_.kind(), place.readers->stem, manifest_.token_bytes,
                                    place.shard->documents);
    });
  }

  [[nodiscard]] fs::file_time_type manifest_time() const {
    std::error_code missing;
    return fs::last_write_time(Layout{folder_}.manifest(), missing);
  }

  // A new run removes the manifest first: while that is unchanged, the files are the ones it lists.
  template <typename Reader, typename... Arguments>
  std::unique_ptr<Reader> open_reader(const Arguments&... arguments) const {
    auto reader = std::make_unique<Reader>(arguments...);
    if (manifest_time() != written_) {
      throw file_error(folder_, "it was written again after this Dataset opened it; open it anew");
    }
    return reader;
  }

  Manifest manifest_;
  Training training_;
  std::vector<ManifestShard> selected_;
  std::uint64_t tokens_ = 0;
  fs::path folder_;
  fs::file_time_type written_;
  std::vector<Readers> readers_;
  std::vector<std::uint64_t> ends_;  // Of each shard, in documents.
};

Dataset::Dataset(const fs::path& folder, const Selection& selection)
    : shards_(std::make_shared<Shards>(folder, selection)) {}

std::vector<std::string> Dataset::domains() const { return domains_of(shards_->manifest().shards); }

std::uint64_t Dataset::size() const { return shards_->size(); }

std::uint64_t Dataset::num_tokens() const { return shards_->num_tokens(); }

std::vector<TokenId> Dataset::operator[](std::uint64_t index) const {
  const std::string_view stored = stored_tokens(index);
  const unsigned width = token_bytes();
  std::vector<TokenId> ids(stored.size() / width);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] =
        width == 2 ? number_at<std::uint16_t>(stored, 2 * i) : number_at<TokenId>(stored, 4 * i);
  }
  return ids;
}

Origin Dataset::origin(std::uint64_t index) const { return shards_->origin(index); }

std::string_view Dataset::stored_tokens(std::uint64_t index) const {
  return shards_->tokens(index);
}

unsigned Dataset::token_bytes() const { return shards_->manifest().token_bytes; }

Training Dataset::task() const { return shards_->training(); }

std::span<const std::uint8_t> Dataset::marks(std::uint64_t index) const {
  return shards_->marks(index);
}

}  // namespace tokenmill
