#include "loader/data/open_shard.h"

#include <algorithm>
#include <chrono>

#include "base/checksum.h"
#include "base/quoting.h"
#include "engine/layout.h"
#include "formats/shards/marks.h"
#include "loader/remote/remote_shard.h"

namespace tokenmill::loader {
namespace {

// Summing a larger file would hold up the first batch; `tokenmill verify` does that.
constexpr std::uint64_t kMostSummedBytes = std::uint64_t{1} << 20;

void check_listed(const RangeReader& file, const FileSummary& listed,
                  const PreparedFolder& folder) {
  check_not_rewritten(folder);
  if (file.size() != listed.bytes) {
    throw damaged(file.path(), "it has " + std::to_string(file.size()) +
                                   " bytes, but the manifest says " + std::to_string(listed.bytes));
  }
  if (file.size() <= kMostSummedBytes) {
    std::string bytes(file.size(), '\0');
    file.read_at(0, bytes);
    if (Checksum::of(bytes) == listed.checksum) return;
    throw damaged(file.path(), "it is damaged: its checksum is not the manifest's");
  }
  // A time in the future is from a wrong clock, not from a change.
  const std::uint64_t now =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  if (file.modified_ns() > folder.opened_ns && file.modified_ns() <= now) {
    throw_changed(file.path());
  }
}

std::unique_ptr<RangeReader> open_checked(const ShardInfo& info, std::string_view extension,
                                          std::uint64_t& first_modified_ns, ShardPart part) {
  const ReadMode mode = extension == info.index_extension() ? info.mode.for_index() : info.mode;
  if (info.is_remote()) return info.folder->cache->open(remote_file(info, extension, part), mode);
  std::unique_ptr<RangeReader> file;
  try {
    file = open_file(info.stem + std::string(extension), mode);
  } catch (const Error&) {
    if (info.folder != nullptr) check_not_rewritten(*info.folder);
    throw;
  }
  const std::atomic_ref known(first_modified_ns);
  if (known == 0 && info.folder != nullptr) {
    check_listed(*file, *info.listed->file(extension), *info.folder);
    known = file->modified_ns();
  }
  if (known != file->modified_ns()) throw_changed(file->path());
  return file;
}

// Whether the headers and sizes are those of `expected`.
bool has_layout(const ShardLayout& expected, const RangeReader& bin, const RangeReader* index) {
  if (!expected.is_llmc()) {
    ShardLayout found = megatron_layout(*index, bin.size());
    found.division = expected.division;
    return found == expected;
  }
  const std::optional<ShardLayout> found = llmc_layout(bin);
  return found && found->type == expected.type && found->tokens == expected.tokens &&
         (index == nullptr || index->size() == 8 * expected.documents);
}

}  // namespace

// A new run removes the manifest first: while that is unchanged, the files are the ones it lists.
void check_not_rewritten(const PreparedFolder& folder) {
  std::error_code missing;
  if (last_write_time(Layout{folder.path}.manifest(), missing) != folder.written) {
    throw_changed(folder.path);
  }
}

OpenShard::OpenShard(const ShardInfo& info, TableBudget& budget, ShardPart part) : info_(&info) {
  const bool has_tokens = part != ShardPart::kDocuments;
  if (has_tokens) bin_ = open_checked(info, ".bin", info.bin_modified_ns, part);
  if (info.layout.division != Division::kMarker) {
    index_file_ = open_checked(info, info.index_extension(), info.index_modified_ns, part);
    if (part == ShardPart::kHead) {
      head_ends_ = head_ends(info, *index_file_);
    } else {
      index_ = std::make_unique<DocumentIndex>(*index_file_, info.layout, budget);
    }
  }
  if (info.has_mask() && (has_tokens || info.folder->training == Training::kDpo)) {
    mask_ = open_checked(info, kMaskExtension, info.mask_modified_ns, part);
  }
  if (part != ShardPart::kWhole || has_layout(info.layout, *bin_, index_file_.get())) return;
  if (info.folder == nullptr) throw_changed(bin_->path());
  throw damaged(info.stem, "its header is not what the manifest says");
}

bool OpenShard::is_evicted() const {
  return info_->is_remote() &&
         (bin_->is_removed() || index_file_->is_removed() || (mask_ && mask_->is_removed()));
}

Extent OpenShard::bytes_of(Extent tokens) const {
  const std::uint64_t width = info_->layout.token_bytes();
  return {info_->layout.header_bytes() + (tokens.begin * width), tokens.length * width};
}

void OpenShard::read(Extent tokens, void* out) const {
  const Extent bytes = bytes_of(tokens);
  bin_->read_at(bytes.begin, {static_cast<char*>(out), bytes.length});
}

void OpenShard::check_unchanged() const {
  bin_->check_unchanged();
  if (mask_) mask_->check_unchanged();
}

void OpenShard::prefetch(Extent tokens) const {
  if (index_) index_->prefetch(tokens.begin);
  if (mask_) mask_->prefetch(tokens.begin, tokens.length);
  const Extent bytes = bytes_of(tokens);
  bin_->prefetch(bytes.begin, bytes.length);
}

std::optional<std::uint64_t> OpenShard::find(Extent tokens, const void* stored,
                                             std::vector<std::uint64_t>& later,
                                             std::vector<std::uint64_t>& scratch) const {
  if (index_) return index_->find(tokens.begin, tokens.begin + tokens.length, later, scratch);
  if (!head_ends_.empty()) {
    const auto first = std::ranges::upper_bound(head_ends_, tokens.begin);
    later.insert(later.end(), first,
                 std::ranges::lower_bound(head_ends_, tokens.begin + tokens.length));
    return first - head_ends_.begin();
  }
  with_token_type(info_->layout.type, [&]<typename T>(T) {
    const T* const ids = static_cast<const T*>(stored);
    const T* const end = ids + tokens.length;
    for (const T* at = ids; (at = std::find(at + 1, end, std::int64_t{info_->marker})) != end;) {
      later.push_back(tokens.begin + (at - ids));
    }
  });
  return std::nullopt;
}

void OpenShard::for_documents(const std::function<void(std::span<const Extent>)>& visit,
                              const std::function<void()>& poll) const {
  constexpr std::uint64_t kChunk = std::uint64_t{1} << 18;
  const ShardLayout& layout = info_->layout;
  std::vector<Extent> documents;
  std::uint64_t begin = 0;
  const auto add = [&](std::uint64_t end) {
    documents.push_back({begin, end - begin});
    begin = end;
    if (documents.size() < kPackedTogether) return;
    visit(documents);
    documents.clear();
  };
  std::vector<std::uint64_t> scratch;
  if (index_) {
    for (std::uint64_t first = 0; first < layout.documents; first += kChunk) {
      poll();
      const std::uint64_t count = std::min(kChunk, layout.documents - first);
      std::ranges::for_each(index_->starts(first, count, scratch).subspan(1), add);
    }
  } else if (layout.tokens != 0) {
    std::vector<std::uint64_t> stored(kChunk);
    // Chunks overlap by a token, since find() passes over the first.
    for (std::uint64_t at = 0; at + 1 < layout.tokens; at += kChunk - 1) {
      poll();
      const Extent chunk{at, std::min(kChunk, layout.tokens - at)};
      read(chunk, stored.data());
      std::vector<std::uint64_t> starts;
      find(chunk, stored.data(), starts, scratch);
      std::ranges::for_each(starts, add);
    }
    bin_->check_unchanged();
    add(layout.tokens);
  }
  if (!documents.empty()) visit(documents);
}

}  // namespace tokenmill::loader
