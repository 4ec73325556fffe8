#include "tokenizer/pieces/piece_encoder.h"

#include <algorithm>

namespace tokenmill {
namespace {

// Hits and inserts move eight ids at a time.
constexpr std::size_t kIdSlack = 8;
// As many as stay in the CPU's cache.
constexpr std::size_t kMaxHits = 16384;

TokenId* copy_with_slack(const TokenId* ids, std::size_t count, TokenId* out) {
  if (count <= kIdSlack) {
    std::memcpy(out, ids, kIdSlack * sizeof(TokenId));
  } else {
    std::memcpy(out, ids, count * sizeof(TokenId));
  }
  return out + count;
}

bool begins_in_ascii(const char* long_piece) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), long_piece, sizeof words);
  return ((words[0] | words[1]) & 0x8080808080808080) == 0;
}

}  // namespace

PieceEncoder::PieceEncoder(PieceModel& model, std::size_t id_limit, std::size_t cache_bytes)
    : model_(model),
      cuts_(model.cuts()),
      part_flag_(model.parts_differ() ? PieceKey::kPart : 0),
      narrow_(id_limit <= 0x10000),
      cache_(narrow_, cache_bytes) {}

void PieceEncoder::encode(const Pieces& pieces, Buffer<TokenId>& ids) {
  text_ = pieces.text;
  ids_ = &ids;
  // The model may have thrown last time.
  hits_.clear();
  misses_.clear();
  new_pieces_.clear();
  for (std::size_t first = 0; first < pieces.size(); first += kGroup) {
    queue_group(&pieces.bounds[first], std::min(kGroup, pieces.size() - first));
  }
  flush();
}

void PieceEncoder::queue_group(const std::uint32_t* bounds, std::size_t count) {
  const char* const text = text_;
  PieceCache::Index index = cache_.index();
  Lookup* next = lookups_.data();
  for (const std::uint32_t* const last = bounds + count; bounds != last; ++bounds) {
    const std::uint32_t begin = bounds[0];
    const std::uint32_t end = bounds[1];
    if (end - begin > PieceKey::kMaxShort) [[unlikely]] {
      next = queue_long(begin, end, next);
      index = cache_.index();
      continue;
    }
    const PieceKey key = PieceKey::of_short(text + begin, end - begin);
    const PieceCache::Bucket* const bucket = index.bucket_of(key);
    __builtin_prefetch(bucket);
    *next++ = {key, bucket, begin, end};
  }
  look_up(next);
}

[[gnu::always_inline]] inline PieceEncoder::Lookup* PieceEncoder::queue_one(std::uint32_t begin, std::uint32_t end,
                                                     std::uint64_t flags, Lookup* next) {
  if (next >= &lookups_[kGroup]) {
    look_up(next);
    next = lookups_.data();
  }
  const std::size_t size = end - begin;
  PieceKey key{0, PieceKey::kLong};  // Too long to keep: no entry has this key.
  if (size <= PieceKey::kMaxShort) {
    key = PieceKey::of_short(text_ + begin, size);
  } else if (size <= PieceKey::kMaxLong) {
    key = PieceKey::of_long({text_ + begin, size});
  }
  key.high |= flags;
  const PieceCache::Bucket* const bucket = cache_.index().bucket_of(key);
  __builtin_prefetch(bucket);
  *next = {key, bucket, begin, end};
  return next + 1;
}

PieceEncoder::Lookup* PieceEncoder::queue_long(std::uint32_t begin, std::uint32_t end,
                                               Lookup* next) {
  std::uint64_t flags = 0;
  if (cuts_ != nullptr && !begins_in_ascii(text_ + begin)) {
    std::array<std::uint32_t, 64> places;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::uint32_t at = begin + 1; at < end;) {
      std::size_t wide = 0;
      for (const std::uint32_t stop = std::min<std::size_t>(end, at + places.size()); at < stop; ++at) {
        places[wide] = at;
        wide += CutTable::starts_wide_char(text_[at]) ? 1 : 0;
      }
      std::size_t cuts = 0;
      for (std::size_t i = 0; i < wide; ++i) {
        const std::uint32_t place = places[cuts] = places[i];
        cuts += cuts_->can_cut_before(text_ + place) ? 1 : 0;
      }
      if (cuts != 0) flags = part_flag_;
      for (std::size_t i = 0; i < cuts; ++i) {
        next = queue_one(std::exchange(begin, places[i]), places[i], flags, next);
      }
    }
  }
  return queue_one(begin, end, flags, next);
}

void PieceEncoder::look_up(const Lookup* end) {
  if (narrow_) {
    look_up_as<true>(end);
  } else {
    look_up_as<false>(end);
  }
  if (misses_.size() >= kMaxMisses || hits_.size() >= kMaxHits) flush();
}

template <bool kNarrow>
void PieceEncoder::look_up_as(const Lookup* end) {
  TokenId* out = hits_.room_for(((end - lookups_.data()) * PieceCache::kMaxIds) + kIdSlack);
  for (const Lookup* lookup = lookups_.data(); lookup != end; ++lookup) {
    const PieceKey key = lookup->key;
    const PieceCache::Entry& entry = PieceCache::candidate(*lookup->bucket, key);
    const std::uint32_t count = entry.count();
    if (((entry.key.low ^ key.low) | (entry.key.high ^ key.high) | count >> 3) == 0) [[likely]] {
      PieceCache::copy_inline<kNarrow>(entry, out);
      out += count;
    } else {
      out = spilled_or_missed(*lookup, out);
    }
  }
  hits_.set_end(out);
}

TokenId* PieceEncoder::spilled_or_missed(const Lookup& lookup, TokenId* out) {
  const std::string_view piece(text_ + lookup.begin, lookup.end - lookup.begin);
  const PieceCache::Entry& entry = PieceCache::candidate(*lookup.bucket, lookup.key);
  if (entry.key == lookup.key) {
    if (const std::uint32_t count = cache_.copy_spilled(entry, piece, out)) return out + count;
  }
  misses_.push_back({lookup.key, static_cast<std::size_t>(out - hits_.data())});
  new_pieces_.push_back({piece, (lookup.key.high & PieceKey::kPart) != 0, 0, 0});
  return out;
}

void PieceEncoder::flush() {
  new_ids_.clear();
  if (!misses_.empty()) model_.encode(new_pieces_, new_ids_);
  new_ids_.room_for(kIdSlack);
  std::size_t total = hits_.size();
  for (const NewPiece& piece : new_pieces_) total += piece.count;

  TokenId* out = ids_->room_for(total + kIdSlack);
  std::size_t copied = 0;
  for (std::size_t i = 0; i < misses_.size(); ++i) {
    const NewPiece& piece = new_pieces_[i];
    const std::span<const TokenId> ids(&new_ids_[piece.first], piece.count);
    cache_.insert(misses_[i].key, piece.text, ids);
    out = copy_with_slack(&hits_[copied], misses_[i].hits_before - copied, out);
    out = copy_with_slack(ids.data(), ids.size(), out);
    copied = misses_[i].hits_before;
  }
  ids_->set_end(std::copy(hits_.begin() + copied, hits_.end(), out));
  hits_.clear();
  misses_.clear();
  new_pieces_.clear();
}

}  // namespace tokenmill
