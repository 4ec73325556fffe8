#include "tokenizer/pieces/piece_encoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tokenizer/pieces/piece_cache.h"

namespace tokenmill {
namespace {

// Few enough that their cache lines are still at hand in stage 2.
constexpr std::size_t kGroup = 256;
// How many pieces ahead their places in the cache are prefetched for stage 3.
constexpr std::size_t kAhead = 8;

bool begins_in_ascii(const char* long_piece) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), long_piece, sizeof words);
  return ((words[0] | words[1]) & 0x8080808080808080) == 0;
}

template <typename Id>
class StagesFor final : public PieceEncoder::Stages {
 public:
  StagesFor(PieceModel& model, std::size_t cache_bytes)
      : model_(model),
        cuts_(model.cuts()),
        part_flag_(model.parts_differ() ? PieceKey::kPart : 0),
        cache_(cache_bytes) {}

  void add(const Pieces& pieces, Buffer<TokenId>& ids) override {
    text_ = pieces.text;
    ids_ = &ids;
    for (std::size_t first = 0; first < pieces.size(); first += kGroup) {
      queue_group(&pieces.bounds[first], std::min(kGroup, pieces.size() - first));
    }
  }

  void settle(Buffer<TokenId>& ids) override {
    if (pending_.empty()) return;
    pending_.fill_in(model_, ids);
    const std::span<const PieceKey> keys = pending_.keys();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      __builtin_prefetch(cache_.index().bucket_of(keys[std::min(i + kAhead, keys.size() - 1)]));
      cache_.insert(keys[i], pending_.text_of(i), pending_.ids_of(i));
    }
    pending_.clear();
  }

  PendingPieces& pending() override { return pending_; }

 private:
  using Cache = PieceCache<Id>;
  using Index = decltype(std::declval<Cache>().index());

  struct Lookup {
    PieceKey key;
    decltype(Index::buckets) bucket;
    const char* text;
  };

  static Lookup* queue(Index index, PieceKey key, const char* text, Lookup* next) {
    const auto* const bucket = index.bucket_of(key);
    __builtin_prefetch(bucket);
    *next = {key, bucket, text};
    return next + 1;
  }

  // Not inlined, so that its loop has all the registers.
  [[gnu::noinline]] void queue_group(const std::uint32_t* bounds, std::size_t count) {
    const char* const text = text_;
    Lookup* next = lookups_.data();
    for (const std::uint32_t* const last = bounds + count; bounds != last; ++bounds) {
      const auto index = cache_.index();
      std::size_t begin = bounds[0];
      for (std::size_t size = 0; (size = bounds[1] - begin) <= PieceKey::kMaxShort; begin += size) {
        next = queue(index, PieceKey::of_short(text + begin, size), text + begin, next);
        if (++bounds == last) return look_up(next);
      }
      next = queue_long(text + begin, text + bounds[1], next);
    }
    look_up(next);
  }

  [[gnu::noinline]] Lookup* queue_long(const char* begin, const char* end, Lookup* next) {
    std::uint64_t flags = 0;
    if (cuts_ != nullptr && !begins_in_ascii(begin)) {
      std::array<const char*, CutTable::kSpan> cuts;  // NOLINT(*-member-init): it is filled first.
      for (const char* at = begin + 1; at < end; at += CutTable::kSpan) {
        const std::size_t count = cuts_->find_cuts(at, end, cuts.data());
        if (count != 0) flags = part_flag_;
        next = make_room(next);
        const auto index = cache_.index();
        for (std::size_t i = 0; i < count; ++i) {
          next = queue(index, key_of(begin, cuts[i]).with(flags), begin, next);
          begin = cuts[i];
        }
      }
    }
    next = make_room(next);
    return queue(cache_.index(), key_of(begin, end).with(flags), begin, next);
  }

  static PieceKey key_of(const char* begin, const char* end) {
    const auto size = static_cast<std::size_t>(end - begin);
    if (size <= PieceKey::kMaxShort) [[likely]] {
      return PieceKey::of_short(begin, size);
    }
    return PieceKey::of_long({begin, size});
  }

  Lookup* make_room(Lookup* next) {
    if (next < &lookups_[kGroup]) return next;
    look_up(next);
    return lookups_.data();
  }

  [[gnu::noinline]] void look_up(const Lookup* end) {
    TokenId* out = ids_->room_for((end - lookups_.data()) * Cache::kStep);
#pragma GCC unroll 2
    for (const Lookup* lookup = lookups_.data(); lookup != end; ++lookup) {
      const auto& entry = Cache::candidate(*lookup->bucket, lookup->key);
      if (entry.key == lookup->key) [[likely]] {
        out = Cache::copy_inline(entry, out);
      } else {
        out = spilled_or_missed(*lookup, out);
      }
    }
    ids_->set_end(out);
    if (pending_.is_full(ids_->size())) settle(*ids_);
  }

  [[gnu::noinline]] TokenId* spilled_or_missed(const Lookup& lookup, TokenId* out) {
    const std::string_view piece(lookup.text, lookup.key.size());
    const auto& entry = Cache::candidate(*lookup.bucket, lookup.key);
    if (entry.key == lookup.key.with(PieceKey::kSpilled)) {
      ids_->set_end(out);
      out = ids_->room_for(Cache::kMaxIds + (lookups_.size() * Cache::kStep));
      if (TokenId* const end = cache_.copy_spilled(entry, piece, out)) return end;
    }
    pending_.add(lookup.key, piece, out - ids_->data());
    return out;
  }

  PieceModel& model_;
  const CutTable* cuts_;
  std::uint64_t part_flag_;
  Cache cache_;

  const char* text_ = nullptr;
  Buffer<TokenId>* ids_ = nullptr;
  // Parts of long pieces fill a group's worth at most; the rest of the group then still fits.
  std::array<Lookup, (2 * kGroup) + CutTable::kSpan> lookups_{};
  PendingPieces pending_;
};

}  // namespace

PieceEncoder::PieceEncoder(PieceModel& model, std::size_t id_limit, std::size_t cache_bytes) {
  if (id_limit <= 0x10000) {
    stages_ = std::make_unique<StagesFor<std::uint16_t>>(model, cache_bytes);
  } else {
    stages_ = std::make_unique<StagesFor<TokenId>>(model, cache_bytes);
  }
}

}  // namespace tokenmill
