#include "tokenizer/pieces/piece_encoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tokenizer/pieces/piece_cache.h"

namespace tokenmill {
namespace {

// Few enough that their cache lines are still at hand in stage 2.
constexpr std::size_t kGroup = 256;
// Enough to keep the model busy.
constexpr std::size_t kMaxMisses = 256;
// As many ids as stay in the CPU's cache.
constexpr std::size_t kMaxHits = 16384;
// Ids are copied this many at a time.
constexpr std::size_t kIdSlack = 8;

template <typename Id>
TokenId* copy_with_slack(const Id* ids, std::size_t count, TokenId* out) {
  using Stored [[gnu::vector_size(kIdSlack * sizeof(Id))]] = Id;
  using Wide [[gnu::vector_size(kIdSlack * sizeof(TokenId))]] = TokenId;
  std::size_t done = 0;
  do {
    Stored stored;
    std::memcpy(&stored, ids + done, sizeof stored);
    const Wide wide = __builtin_convertvector(stored, Wide);
    std::memcpy(out + done, &wide, sizeof wide);
    done += kIdSlack;
  } while (done < count);
  return out + count;
}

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

  void encode(const Pieces& pieces, Buffer<TokenId>& ids) override {
    text_ = pieces.text;
    ids_ = &ids;
    forget_pending();  // The model may have thrown last time.
    for (std::size_t first = 0; first < pieces.size(); first += kGroup) {
      queue_group(&pieces.bounds[first], std::min(kGroup, pieces.size() - first));
    }
    flush();
  }

 private:
  using Cache = PieceCache<Id>;

  struct Lookup {
    PieceKey key;
    const typename Cache::Bucket* bucket;
    const char* text;
  };
  struct Miss {
    PieceKey key;
    std::size_t hits_before;  // A count of ids.
  };

  static Lookup* queue(typename Cache::Index index, PieceKey key, const char* text, Lookup* next) {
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
    Id* out = hits_.room_for(((end - lookups_.data()) * Cache::kMaxIds) + kIdSlack);
#pragma GCC unroll 2
    for (const Lookup* lookup = lookups_.data(); lookup != end; ++lookup) {
      const auto& entry = Cache::candidate(*lookup->bucket, lookup->key);
      if (entry.key == lookup->key) [[likely]] {
        out = Cache::copy_inline(entry, out);
      } else {
        out = spilled_or_missed(*lookup, out);
      }
    }
    hits_.set_end(out);
    if (misses_.size() >= kMaxMisses || hits_.size() >= kMaxHits) flush();
  }

  [[gnu::noinline]] Id* spilled_or_missed(const Lookup& lookup, Id* out) {
    const std::string_view piece(lookup.text, lookup.key.size());
    const auto& entry = Cache::candidate(*lookup.bucket, lookup.key);
    if (entry.key == lookup.key.with(PieceKey::kSpilled)) {
      if (Id* const end = cache_.copy_spilled(entry, piece, out)) return end;
    }
    misses_.push_back({lookup.key, static_cast<std::size_t>(out - hits_.data())});
    new_pieces_.push_back({piece, lookup.key.has(PieceKey::kPart), 0, 0});
    return out;
  }

  void flush() {
    if (hits_.empty() && misses_.empty()) return;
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
    ids_->set_end(copy_with_slack(&hits_[copied], hits_.size() - copied, out));
    forget_pending();
  }

  void forget_pending() {
    hits_.clear();
    misses_.clear();
    new_pieces_.clear();
  }

  PieceModel& model_;
  const CutTable* cuts_;
  std::uint64_t part_flag_;
  Cache cache_;

  const char* text_ = nullptr;
  Buffer<TokenId>* ids_ = nullptr;
  // Parts of long pieces fill a group's worth at most; the rest of the group then still fits.
  std::array<Lookup, (2 * kGroup) + CutTable::kSpan> lookups_{};
  Buffer<Id> hits_;
  Buffer<Miss> misses_;
  Buffer<NewPiece> new_pieces_;
  Buffer<TokenId> new_ids_;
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
