#include "tokenizer/bpe/piece_encoder.h"

#include <algorithm>

namespace tokenmill {
namespace {

// Hits and inserts move eight ids at a time.
constexpr std::size_t kIdSlack = 8;

bool begins_in_ascii(const char* long_piece) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), long_piece, sizeof words);
  return ((words[0] | words[1]) & 0x8080808080808080) == 0;
}

}  // namespace

PieceEncoder::PieceEncoder(const Bpe& bpe, std::size_t cache_bytes)
    : bpe_(bpe),
      narrow_(bpe.vocabulary.id_limit() <= 0x10000),
      cache_(narrow_, cache_bytes),
      up_to_15_(bpe.merges),
      up_to_31_(bpe.merges),
      up_to_62_(bpe.merges),
      longer_(bpe.vocabulary, bpe.merges) {}

void PieceEncoder::encode(const Pieces& pieces, Buffer<TokenId>& ids) {
  text_ = pieces.text;
  out_ = ids.room_for(pieces.bounds.back() + kIdSlack);
  for (std::size_t first = 0; first < pieces.size(); first += kGroup) {
    queue_group(&pieces.bounds[first], std::min(kGroup, pieces.size() - first));
  }
  fill_holes();
  ids.set_end(out_);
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

inline PieceEncoder::Lookup* PieceEncoder::queue_one(std::uint32_t begin, std::uint32_t end,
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
  // Leaving out a byte makes neighbours of tokens that the cut table sees apart.
  if (!begins_in_ascii(text_ + begin) && !bpe_.merges.lacks_bytes()) {
    for (std::uint32_t at = begin + 1; at < end; ++at) {
      if (!CutTable::starts_wide_char(text_[at]) || !bpe_.cuts.can_cut_before(text_ + at)) continue;
      if (bpe_.ignore_merges) flags = PieceKey::kPart;
      next = queue_one(begin, at, flags, next);
      begin = at;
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
  if (misses_.size() >= kMaxMisses) fill_holes();
}

template <bool kNarrow>
void PieceEncoder::look_up_as(const Lookup* end) {
  TokenId* out = out_;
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
  out_ = out;
}

TokenId* PieceEncoder::spilled_or_missed(const Lookup& lookup, TokenId* out) {
  const std::string_view piece(text_ + lookup.begin, lookup.end - lookup.begin);
  const PieceCache::Entry& entry = PieceCache::candidate(*lookup.bucket, lookup.key);
  if (entry.key == lookup.key) {
    if (const std::uint32_t count = cache_.copy_spilled(entry, piece, out)) return out + count;
  }
  misses_.push_back({lookup.key, piece, out, 0});
  return out + piece.size();
}

void PieceEncoder::merge(Miss& miss) {
  if (bpe_.ignore_merges && (miss.key.high & PieceKey::kPart) == 0) {
    *miss.hole = bpe_.vocabulary.find(miss.piece);
    miss.count = 1;
    if (*miss.hole != kNoToken) return;
  }
  const std::size_t size = miss.piece.size();
  const MergeTarget target{miss.hole, &miss.count};
  if (size > decltype(up_to_62_)::kMaxBytes || bpe_.merges.lacks_bytes()) {
    miss.count = longer_.merge(miss.piece, miss.hole);
  } else if (size > decltype(up_to_31_)::kMaxBytes) {
    up_to_62_.add(miss.piece, target);
  } else if (size > decltype(up_to_15_)::kMaxBytes) {
    up_to_31_.add(miss.piece, target);
  } else {
    up_to_15_.add(miss.piece, target);
  }
}

void PieceEncoder::fill_holes() {
  if (misses_.empty()) return;
  for (Miss& miss : misses_) merge(miss);
  up_to_15_.finish();
  up_to_31_.finish();
  up_to_62_.finish();

  TokenId* packed = misses_[0].hole;
  for (const Miss& miss : misses_) {
    if (miss.piece.size() <= PieceKey::kMaxLong) {
      cache_.insert(miss.key, miss.piece, {miss.hole, miss.count});
    }
    const TokenId* const hits = miss.hole + miss.piece.size();
    const TokenId* const hits_end = &miss + 1 != misses_.end() ? (&miss + 1)->hole : out_;
    std::memmove(packed, miss.hole, miss.count * sizeof(TokenId));
    packed += miss.count;
    std::memmove(packed, hits, (hits_end - hits) * sizeof(TokenId));
    packed += hits_end - hits;
  }
  out_ = packed;
  misses_.clear();
}

}  // namespace tokenmill
