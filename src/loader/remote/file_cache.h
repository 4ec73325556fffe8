#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "loader/data/range_reader.h"
#include "loader/order/permutation.h"
#include "loader/per_process.h"
#include "loader/remote/cache_folder.h"
#include "loader/remote/fetcher.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

struct PreparedFolder;

// A file of a remote folder, or its first bytes.
struct RemoteFile {
  const PreparedFolder* folder = nullptr;
  std::string url;
  std::string checksum;
  std::uint64_t size = 0;
  std::uint64_t bytes = 0;  // Those that are wanted.

  // In the cache. Whole files go by content, so that copies of a folder share them.
  [[nodiscard]] std::string name() const;
};

// Throws UsageError in a signal's handler that this thread's own download called, since no other
// can start until that goes on.
void check_not_in_download();

// Local copies of remote files, within cache_size for all the processes that share cache_dir. A
// file has its name only once it is whole and its checksum is right. Any thread may use one, in a
// forked child too. Its waits call Waiting::poll(), and failures throw Error.
class FileCache {
 public:
  // `warnings` must outlive this.
  FileCache(const LoaderOptions& options, std::vector<std::string> fetch_command,
            Warnings& warnings);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // The whole object, which is not kept.
  std::string read(const std::string& url);
  // Fetches it, unless it is there or another process is fetching it. Eviction doesn't disturb the
  // reader.
  std::unique_ptr<RangeReader> open(const RemoteFile& file, ReadMode mode);
  // Whether it is there now. It isn't if that would take waiting, or evicting a pinned file.
  bool fetch_ahead(const RemoteFile& file);

  // The first sample whose files may not be pinned. To read it ahead would evict some that are.
  [[nodiscard]] std::uint64_t horizon() const { return horizon_; }
  void set_horizon(std::uint64_t sample) { horizon_ = sample; }

 private:
  [[nodiscard]] std::unique_ptr<RangeReader> open_if_there(const RemoteFile& file,
                                                           ReadMode mode) const;
  std::unique_ptr<RangeReader> try_fetch(const RemoteFile& file, ReadMode mode, bool is_urgent);
  void download(const RemoteFile& file, const std::filesystem::path& to);
  std::string read_in_turn(const std::string& url, std::uint64_t most);
  Fetcher& fetcher();

  std::filesystem::path folder_;
  std::uint64_t limit_;
  std::vector<std::string> command_;
  Warnings* warnings_;
  std::atomic<std::uint64_t> horizon_ = kEndless;
  PerProcess<Fetcher> fetcher_;
};

}  // namespace tokenmill::loader
