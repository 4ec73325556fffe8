#include "gpu/reads/queue/page_supply.h"

#include <algorithm>
#include <numeric>

namespace tokenmill::gpu {
namespace {

// A longer read gains little, and would leave the GPU longer with no sign of progress.
constexpr std::uint64_t kMostJoinedBytes = std::uint64_t{256} << 10;

}  // namespace

PageSupply::PageSupply(const ReaderOptions& options, loader::Warnings& warnings)
    : page_bytes_(options.page_bytes),
      cache_(options.host_cache_bytes, options.page_bytes),
      queue_(loader::new_read_queue({options.io, &warnings}, loader::kUsualDepth)) {}

std::uint64_t PageSupply::get(std::span<const PageRequest> requests,
                              std::span<const PagedFile> files, std::span<char> pages,
                              std::span<std::uint32_t> places,
                              const std::function<bool()>& after_read) {
  const auto room = [&](std::uint64_t place) {
    return pages.subspan(place * page_bytes_, page_bytes_);
  };
  // The GPU's threads ask in any order. In the files' order, neighbours can share a read.
  tickets_.resize(requests.size());
  std::iota(tickets_.begin(), tickets_.end(), 0);
  std::ranges::sort(tickets_, {}, [&](std::uint32_t ticket) { return requests[ticket].page; });
  missed_.clear();
  reads_.clear();
  for (std::uint32_t place = 0; place < tickets_.size(); ++place) {
    const PageRequest& request = requests[tickets_[place]];
    places[tickets_[place]] = place;
    if (cache_.fetch(request.page, room(place))) continue;
    missed_.push_back(place);
    plan_read(files[request.file], request.page, room(place));
  }

  bool is_wanted = true;
  loader::read_all(*queue_, reads_, [&] { return is_wanted = is_wanted && after_read(); });
  if (!is_wanted) throw Error("the pages are no longer wanted");
  // Before either cache takes a page.
  const loader::RangeReader* checked = nullptr;
  for (const loader::PlannedRead& read : reads_) {
    if (read.file != checked) read.file->check_unchanged();
    checked = read.file;
  }
  for (const std::uint32_t place : missed_) {
    cache_.offer(requests[tickets_[place]].page, room(place));
  }
  return requests.size() - missed_.size();
}

void PageSupply::plan_read(const PagedFile& file, std::uint64_t page, std::span<char> out) {
  const std::uint64_t offset = (page - file.first_page) * page_bytes_;
  out = out.first(std::min(page_bytes_, file.reader->size() - offset));
  if (!reads_.empty()) {
    loader::PlannedRead& last = reads_.back();
    const std::uint64_t bytes = last.out.size();
    if (last.file == file.reader.get() && last.offset + bytes == offset &&
        last.out.data() + bytes == out.data() && bytes < kMostJoinedBytes) {
      last.out = {last.out.data(), bytes + out.size()};
      return;
    }
  }
  reads_.push_back({file.reader.get(), offset, out});
}

}  // namespace tokenmill::gpu
