#include "gpu/bpe/bpe_tables.h"

#include <array>
#include <bit>
#include <string>
#include <vector>

#include "base/utf8.h"
#include "gpu/device/transfer.h"
#include "tokenizer/bpe/bpe.h"
#include "tokenizer/bpe/tree_merger.h"
#include "tokenizer/split/scalar_matcher.h"

namespace tokenmill::gpu {
namespace {

static_assert(kNoToken < 1U << 21 && kNoRank < 1U << PairRanks::kRankBits);

// A warp waits for its longest search, so there is much room.
std::size_t slots_for(std::size_t entries) { return std::bit_ceil((3 * entries) + 1); }

// Those that a piece with their bytes comes out as. Without ignore_merges, it may not.
std::vector<TokenId> whole_tokens(const Bpe& bpe) {
  std::vector<TokenId> wholes;
  TreeMerger merger(bpe.merges);
  std::array<TokenId, kLongestStretch> ids{};
  for (TokenId id = 0; id < bpe.vocabulary.id_limit(); ++id) {
    const std::string_view bytes = bpe.vocabulary.bytes(id);
    if (bytes.empty() || bytes.size() > kLongestStretch || !utf8::is_valid(bytes)) continue;
    if (!bpe.ignore_merges) {
      const std::uint32_t symbols = bpe.symbols.write(bytes, ids.data());
      if (symbols == 0 || merger.merge(ids.data(), symbols) != 1 || ids[0] != id) continue;
    }
    wholes.push_back(id);
  }
  return wholes;
}

}  // namespace

BpeTables::BpeTables(Device& device, const Bpe& bpe, const Pattern& pattern)
    : device_(&device), pattern_(pattern) {
  const auto stream = device.new_stream();
  classes_ = upload<std::uint8_t>(device, *stream, {char_classes_for(pattern), utf8::kCodePoints});
  add_bytes(*stream, bpe);
  add_pairs(*stream, bpe);
  add_wholes(*stream, bpe);
}

void BpeTables::add_bytes(Stream& stream, const Bpe& bpe) {
  std::array<std::uint32_t, 256> ids{};
  for (std::size_t byte = 0; byte < ids.size(); ++byte) {
    const TokenId id = bpe.symbols.token_of(static_cast<char>(byte));
    ids[byte] = id == kNoToken ? kNone : id;
  }
  byte_ids_ = upload<std::uint32_t>(*device_, stream, ids);
}

void BpeTables::add_pairs(Stream& stream, const Bpe& bpe) {
  const std::vector<Merge> merges = bpe.merges.in_order();
  std::vector<std::uint64_t> slots(slots_for(merges.size()), PairRanks::kFree);
  std::vector<std::uint32_t> merged;
  merged.reserve(merges.size());
  // The earliest are asked for most, and get the first choice of a slot.
  for (const Merge& merge : merges) {
    const std::uint64_t key = PairRanks::key_of(merge.left, merge.right);
    std::size_t at = slot_hash(key) % slots.size();
    while (slots[at] != PairRanks::kFree) at = (at + 1) % slots.size();
    slots[at] = key << PairRanks::kRankBits | merged.size();
    merged.push_back(merge.merged);
  }
  pair_slots_ = upload<std::uint64_t>(*device_, stream, slots);
  merged_ = upload<std::uint32_t>(*device_, stream, merged);
}

void BpeTables::add_wholes(Stream& stream, const Bpe& bpe) {
  const std::vector<TokenId> wholes = whole_tokens(bpe);
  std::vector<WholePieces::Slot> slots(slots_for(wholes.size()), {kNone, 0});
  std::string all_bytes;
  for (const TokenId id : wholes) {
    const std::string_view bytes = bpe.vocabulary.bytes(id);
    const auto size = static_cast<std::uint32_t>(bytes.size());
    std::size_t at = WholePieces::hash_of(bytes.data(), size) % slots.size();
    while (slots[at].id_and_size != kNone) at = (at + 1) % slots.size();
    slots[at] = {packed(id, size), static_cast<std::uint32_t>(all_bytes.size())};
    all_bytes += bytes;
  }
  whole_slots_ = upload<WholePieces::Slot>(*device_, stream, slots);
  whole_bytes_ = upload<char>(*device_, stream, all_bytes);
}

}  // namespace tokenmill::gpu
