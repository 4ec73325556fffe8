#include "gpu/minhash/gpu_min_hasher.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "gpu/device/launch.h"
#include "gpu/device/transfer.h"
#include "gpu/minhash/minhash_kernels.h"
#include "stages/minhash/min_hasher.h"
#include "stages/minhash/signature.h"
#include "stages/minhash/text_shingles.h"

namespace tokenmill::gpu {
namespace {

static_assert(std::endian::native == std::endian::little, "LowerMinima reads a shingle's halves");

// Calls are checked until the texts that they signed have so many bytes.
constexpr std::uint64_t kCheckedBytes = std::uint64_t{64} << 10;

// Takes a group of texts at a time. Their minima stay on the device while the shingles pass
// through, so a text of any length fits.
class GpuMinHasher final : public DeviceMinHasher {
 public:
  GpuMinHasher(Device& device, const DedupPlan& plan, std::atomic<std::uint64_t>& signed_texts,
               const MinHashRoom& room)
      : plan_(plan),
        permutations_(plan.bands * plan.rows),
        group_size_(std::clamp<std::size_t>(room.minima / permutations_, 1, room.texts)),
        signed_texts_(&signed_texts),
        text_shingles_(plan.words),
        host_shingles_(device, room.shingles),
        // Each text may leave one tile partly empty.
        host_tiles_(device, (room.shingles / ShingleTile::kMost) + group_size_),
        host_keys_(device, group_size_ * plan.bands),
        shingles_(device, host_shingles_.size()),
        tiles_(device, host_tiles_.size()),
        minima_(device, group_size_ * permutations_),
        keys_(device, host_keys_.size()),
        done_(device.new_event(false)),
        stream_(device.new_stream()) {
    const Signature signature(plan.bands, plan.rows);
    multipliers_ = upload(device, *stream_, signature.multipliers().first(permutations_));
  }

  void band_keys(std::span<const std::string_view> texts, Column<std::uint64_t>& keys) override {
    keys.clear();
    for (std::size_t first = 0; first < texts.size(); first += group_size_) {
      sign(texts.subspan(first, std::min(group_size_, texts.size() - first)), keys);
    }
    if (checked_bytes_ < kCheckedBytes) check(texts, keys);
    *signed_texts_ += keys.values.size() / plan_.bands;
  }

 private:
  void sign(std::span<const std::string_view> group, Column<std::uint64_t>& keys) {
    const Span<std::uint32_t> minima = minima_.first(group.size() * permutations_);
    fill_bytes(*stream_, minima, 0xFF);
    has_shingle_.assign(group.size(), false);
    for (std::uint32_t text = 0; text < group.size(); ++text) {
      text_shingles_.each_window(
          group[text], [&](std::span<const std::uint64_t> shingles) { add(text, shingles); });
    }
    lower_minima();
    const Span<std::uint64_t> made = keys_.first(group.size() * plan_.bands);
    launch(*stream_, made.size(), MakeBandKeys{minima, plan_.bands, plan_.rows, made});
    copy(*stream_, host_keys_.span(), made);
    wait();
    for (std::size_t text = 0; text < group.size(); ++text) {
      if (has_shingle_[text])
        keys.values.append(host_keys_.on_host().subspan(text * plan_.bands, plan_.bands));
      keys.end_row();
    }
  }

  void add(std::uint32_t text, std::span<const std::uint64_t> shingles) {
    const std::span<ShingleTile> tiles = host_tiles_.on_host();
    while (!shingles.empty()) {
      has_shingle_[text] = true;
      if (shingle_count_ == host_shingles_.size()) {
        lower_minima();
        wait();
      }
      if (tile_count_ == 0 || tiles[tile_count_ - 1].text != text ||
          room_in(tiles[tile_count_ - 1]) == 0) {
        tiles[tile_count_++] = {text, shingle_count_, shingle_count_};
      }
      ShingleTile& tile = tiles[tile_count_ - 1];
      const auto count = std::min<std::size_t>(
          {shingles.size(), room_in(tile), host_shingles_.size() - shingle_count_});
      std::ranges::copy(shingles.first(count), &host_shingles_.on_host()[shingle_count_]);
      shingles = shingles.subspan(count);
      tile.end = shingle_count_ += count;
    }
  }

  static std::size_t room_in(const ShingleTile& tile) {
    return ShingleTile::kMost - (tile.end - tile.begin);
  }

  // The pinned arrays are in use until the next wait().
  void lower_minima() {
    copy(*stream_, shingles_.span(), host_shingles_.first(shingle_count_));
    copy(*stream_, tiles_.span(), host_tiles_.first(tile_count_));
    launch(*stream_, tile_count_ * permutations_,
           LowerMinima{tiles_.first(tile_count_),
                       shingles_.first(shingle_count_).as<const std::uint32_t>(),
                       multipliers_.span(), minima_.span()});
    shingle_count_ = tile_count_ = 0;
  }

  void wait() {
    stream_->record(*done_);
    done_->wait();
  }

  void check(std::span<const std::string_view> texts, const Column<std::uint64_t>& keys) {
    const std::unique_ptr<MinHasher> cpu = new_min_hasher(plan_);
    std::vector<std::uint64_t> expected(plan_.bands);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const bool has_keys = cpu->band_keys(texts[i], expected);
      if (!std::ranges::equal(keys.slice(i, i + 1),
                              std::span(expected).first(has_keys ? plan_.bands : 0))) {
        throw WrongResult("the GPU's first MinHash keys differ from the CPU's");
      }
      if (has_keys) checked_bytes_ += texts[i].size();
    }
  }

  DedupPlan plan_;
  std::size_t permutations_;
  std::size_t group_size_;
  std::atomic<std::uint64_t>* signed_texts_;
  TextShingles text_shingles_;
  std::vector<bool> has_shingle_;
  std::uint32_t shingle_count_ = 0;
  std::uint32_t tile_count_ = 0;
  std::uint64_t checked_bytes_ = 0;

  PinnedArray<std::uint64_t> host_shingles_;
  PinnedArray<ShingleTile> host_tiles_;
  PinnedArray<std::uint64_t> host_keys_;
  DeviceArray<std::uint64_t> shingles_;
  DeviceArray<ShingleTile> tiles_;
  DeviceArray<std::uint32_t> minima_;
  DeviceArray<std::uint64_t> keys_;
  DeviceArray<std::uint32_t> multipliers_;
  std::unique_ptr<Event> done_;
  std::unique_ptr<Stream> stream_;  // Last, so that its work ends before the memory goes.
};

}  // namespace

std::unique_ptr<DeviceMinHasher> new_gpu_min_hasher(Device& device, const DedupPlan& plan,
                                                    std::atomic<std::uint64_t>& signed_texts,
                                                    const MinHashRoom& room) {
  return std::make_unique<GpuMinHasher>(device, plan, signed_texts, room);
}

}  // namespace tokenmill::gpu
