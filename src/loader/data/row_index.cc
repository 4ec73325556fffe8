#include "loader/data/row_index.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/bytes.h"
#include "base/file.h"
#include "base/quoting.h"
#include "base/staged_file.h"
#include "loader/data/cache_dir.h"
#include "loader/data/conversation_rows.h"
#include "loader/data/shard_cache.h"
#include "loader/order/permutation.h"

// The file has, for each section, its extents and then an Entry for each row. Then come the
// sections and a Footer. Checks cover every byte, so damage is never taken for other tokens.

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kFileVersion = 3;

struct Entry {
  std::uint64_t extents_at;
  std::uint32_t extents;
  std::uint32_t check;
};

struct Footer {
  TooLong too_long;
  std::uint64_t sections;
  std::uint64_t check;
};

// `bytes` is whole 64-bit words.
std::uint64_t check_of(std::uint64_t key, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    key = hash(key, number_at<std::uint64_t>(bytes, at));
  }
  return key;
}

std::uint32_t row_check(std::uint64_t key, std::uint64_t row, std::span<const Extent> extents) {
  return check_of(hash(key, row), bytes_of(extents.data(), extents.size()));
}

std::uint64_t footer_check(std::uint64_t key, const TooLong& too_long, std::string_view sections) {
  return check_of(check_of(key, bytes_of(&too_long)), sections);
}

void text_rows(const Source& source, Packing packing, std::uint64_t capacity,
               const AddRows& add_rows, const std::function<void()>& poll) {
  for (std::uint64_t shard = 0; shard < source.shards.size(); ++shard) {
    const auto add = [&](std::span<const Extent> documents) {
      add_rows(shard,
               packing == Packing::kPad ? unpacked(documents) : best_fit(documents, capacity));
    };
    open_shard(source.shards[shard], ShardPart::kDocuments)->for_documents(add, poll);
  }
}

}  // namespace

RowIndex::RowIndex(const Source& source, Packing packing, std::uint64_t capacity,
                   const fs::path& cache_dir, const std::function<void()>& poll)
    : shards_(source.shards.size()), capacity_(capacity), mode_(source.mode.for_index()) {
  key_ =
      check_of(hash(hash(capacity, kOrderVersion), packing == Packing::kPad), source.fingerprint);
  // The fingerprint of other tools' files is from a sample of them, so their times count too.
  for (const ShardInfo& shard : source.shards) {
    if (!source.folder) key_ = hash(hash(key_, shard.bin_modified_ns), shard.index_modified_ns);
  }
  key_ = hash(key_, kFileVersion);
  const fs::path folder = cache_dir_or_default(cache_dir);
  const fs::path path = folder / (Checksum::of(bytes_of(&key_)) + ".rows");
  if (open(path)) return;

  try {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) throw system_failure(folder, "create it", error.value());
    const File lock(path.native() + ".lock", O_RDWR | O_CREAT);
    // Where there are no locks, each process builds its own, and they are all the same.
    while (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      poll();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (open(path)) return;
    build(source, packing, path, poll);
  } catch (const SystemError& error) {
    if (!std::string_view(error.what()).starts_with(printable(folder.native()))) throw;
    throw Error(std::string(error.what()) + "; or give another cache_dir for the packing index");
  }
  if (!open(path)) throw file_error(path, "it can't be read back; give another cache_dir");
}

bool RowIndex::open(const fs::path& path) {
  if (std::error_code missing; !fs::exists(path, missing)) return false;
  file_ = open_file(path, mode_);
  Footer footer{};
  if (file_->size() < sizeof(Footer)) return false;
  const std::uint64_t footer_at = file_->size() - sizeof(Footer);
  file_->read_values(footer_at, std::span(&footer, 1));
  if (footer.sections > footer_at / sizeof(Section)) return false;
  sections_.resize(footer.sections);
  file_->read_values(footer_at - (footer.sections * sizeof(Section)), std::span(sections_));
  too_long_ = footer.too_long;
  return footer.check ==
         footer_check(key_, too_long_, bytes_of(sections_.data(), sections_.size()));
}

void RowIndex::build(const Source& source, Packing packing, const fs::path& path,
                     const std::function<void()>& poll) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  StagedFile file({&local_storage(), path.parent_path(), "unfinished-" + std::to_string(now) + '-'},
                  path);
  std::vector<Section> sections;
  std::uint64_t row = 0;
  const auto add_section = [&](std::uint64_t shard, const PackedRows& rows) {
    const std::uint64_t extents_at = file.size();
    file.append(bytes_of(rows.extents.data(), rows.extents.size()));
    sections.push_back({shard, row, rows.ends.size(), file.size()});
    std::size_t begin = 0;
    for (const std::size_t end : rows.ends) {
      const std::span extents = std::span(rows.extents).subspan(begin, end - begin);
      const Entry entry{extents_at + (begin * sizeof(Extent)),
                        static_cast<std::uint32_t>(extents.size()),
                        row_check(key_, row++, extents)};
      file.append(bytes_of(&entry));
      begin = end;
    }
  };
  TooLong too_long;
  if (source.training() == Training::kPretrain) {
    text_rows(source, packing, capacity_, add_section, poll);
  } else {
    too_long = conversation_rows(source, packing, capacity_, add_section, poll);
  }
  const std::string_view table = bytes_of(sections.data(), sections.size());
  const Footer footer{too_long, sections.size(), footer_check(key_, too_long, table)};
  file.append(table);
  file.append(bytes_of(&footer));
  file.commit();
}

std::vector<std::uint64_t> RowIndex::rows_by_shard() const {
  std::vector<std::uint64_t> rows(shards_);
  for (const Section& section : sections_) rows.at(section.shard) += section.rows;
  return rows;
}

std::vector<Extent> RowIndex::extents(std::uint64_t row) const {
  const Section& section =
      *std::prev(std::ranges::upper_bound(sections_, row, {}, &Section::first_row));
  Entry entry{};
  file_->read_values(section.entries_at + ((row - section.first_row) * sizeof(Entry)),
                     std::span(&entry, 1));
  if (entry.extents <= capacity_ && entry.extents_at <= section.entries_at &&
      entry.extents * sizeof(Extent) <= section.entries_at - entry.extents_at) {
    std::vector<Extent> extents(entry.extents);
    file_->read_values(entry.extents_at, std::span(extents));
    if (entry.check == row_check(key_, row, extents)) return extents;
  }
  throw file_error(file_->path(), "this packing index is damaged; delete it, and it is built anew");
}

}  // namespace tokenmill::loader
