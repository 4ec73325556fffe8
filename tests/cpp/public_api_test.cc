// Pins the headers of include/tokenmill, which users' programs rely on for good. A name may be
// added here, and a field at the end of its struct. Nothing may change or go.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <type_traits>
#include <typeinfo>

#include "tokenmill/convert.h"
#include "tokenmill/dataset.h"
#include "tokenmill/error.h"
#include "tokenmill/loader.h"
#include "tokenmill/prepare.h"
#include "tokenmill/tokenizer.h"
#include "tokenmill/training.h"
#include "tokenmill/verify.h"

namespace tokenmill {
namespace {

using Count = std::uint64_t;
using Text = std::string;
using Texts = std::vector<std::string>;
using MaybeCount = std::optional<std::uint64_t>;
using Path = std::filesystem::path;
using ByReason = std::map<std::string, std::uint64_t, std::less<>>;
using OnProgress = std::function<void(const Progress&)>;

// These three compile only for what has the type that is named.
template <typename Type, typename Struct>
auto field(Type Struct::* member) {
  return member;
}
template <typename Signature, typename Class>
constexpr bool is_method(Signature Class::*) {
  return true;
}
template <typename Signature>
constexpr bool is_function(Signature*) {
  return true;
}

// The order matters too, since designated initializers must follow it.
template <typename Struct, typename... Types>
void expect_fields(Types Struct::*... members) {
  static_assert(std::is_aggregate_v<Struct>);
  static_assert(!requires(Types... values) { Struct{values..., {}}; }, "it has another field");
  const Struct value{};
  const std::array<const void*, sizeof...(Types)> places{&(value.*members)...};
  EXPECT_TRUE(std::ranges::is_sorted(places)) << typeid(Struct).name();
}

constexpr bool counts_up(auto... values) {
  int next = 0;
  return ((static_cast<int>(values) == next++) && ...);
}

static_assert(std::is_base_of_v<std::runtime_error, Error>);
static_assert(std::is_base_of_v<Error, UsageError>);
static_assert(std::is_base_of_v<Error, UnsupportedTokenizer>);

static_assert(counts_up(Training::kPretrain, Training::kSft, Training::kDpo));
static_assert(counts_up(Mark::kUntrained, Mark::kTrained, Mark::kStartsRejected));
static_assert(counts_up(Runner::kThreads, Runner::kSingle, Runner::kProcesses, Runner::kRay));
static_assert(counts_up(OnBadFile::kFail, OnBadFile::kSkip));
static_assert(counts_up(Shuffle::kGlobal, Shuffle::kBlock, Shuffle::kNone));
static_assert(counts_up(Packing::kConcat, Packing::kBestFit, Packing::kPad));
static_assert(counts_up(Mix::kWeights, Mix::kInterleave, Mix::kConcat));
static_assert(counts_up(Stop::kFirst, Stop::kLast, Stop::kRepeat));
static_assert(counts_up(Io::kAuto, Io::kMmap, Io::kPread, Io::kIoUring));

static_assert(std::is_same_v<TokenId, std::uint32_t>);
static_assert(std::is_copy_constructible_v<Tokenizer>);
static_assert(is_function<Tokenizer(const Text&)>(&Tokenizer::load));
static_assert(is_method<std::vector<TokenId>(std::string_view, const EncodeOptions&) const>(
    &Tokenizer::encode));
static_assert(is_method<LocatedTokens(std::string_view, const EncodeOptions&) const>(
    &Tokenizer::encode_with_offsets));
static_assert(is_method<TokenBatch(std::span<const std::string_view>, const EncodeOptions&,
                                   unsigned) const>(&Tokenizer::encode_batch));
static_assert(is_method<Text(std::span<const TokenId>, bool) const>(&Tokenizer::decode));
static_assert(is_method<std::optional<TokenId>(std::string_view) const>(&Tokenizer::token_to_id));
static_assert(is_method<std::optional<Text>(TokenId) const>(&Tokenizer::id_to_token));
static_assert(is_method<std::size_t() const>(&Tokenizer::vocab_size));
static_assert(is_method<std::size_t() const>(&TokenBatch::size));
static_assert(is_method<std::span<const TokenId>(std::size_t) const>(&TokenBatch::operator[]));

static_assert(is_function<PrepareReport(const Texts&, const Path&, const Tokenizer&,
                                        const PrepareOptions&, const PrepareCallbacks&)>(&prepare));
static_assert(is_function<PrepareReport(const Texts&, const Path&, const PrepareOptions&,
                                        const PrepareCallbacks&)>(&prepare_text));
static_assert(is_function<ConvertReport(const Path&, const Path&, const ConvertOptions&,
                                        const OnProgress&)>(&convert));
static_assert(is_function<VerifyReport(const Path&, const OnProgress&)>(&verify));
static_assert(std::equality_comparable<Counts>);

static_assert(std::is_constructible_v<Dataset, Path, Selection>);
static_assert(std::is_copy_constructible_v<Dataset>);
static_assert(is_method<Texts() const>(&Dataset::domains));
static_assert(is_method<Count() const>(&Dataset::size));
static_assert(is_method<Count() const>(&Dataset::num_tokens));
static_assert(is_method<std::vector<TokenId>(Count) const>(&Dataset::operator[]));
static_assert(is_method<Origin(Count) const>(&Dataset::origin));
static_assert(is_method<std::string_view(Count) const>(&Dataset::stored_tokens));
static_assert(is_method<unsigned() const>(&Dataset::token_bytes));
static_assert(is_method<Training() const>(&Dataset::task));
static_assert(is_method<std::span<const std::uint8_t>(Count) const>(&Dataset::marks));

static_assert(std::is_constructible_v<Loader, std::vector<LoaderSource>, LoaderOptions,
                                      std::function<void()>>);
static_assert(std::is_nothrow_move_constructible_v<Loader>);
static_assert(std::is_nothrow_move_assignable_v<Loader>);
static_assert(is_method<std::optional<TrainingBatch>()>(&Loader::next));
static_assert(is_method<TrainingBatch(Count)>(&Loader::sample));
static_assert(is_method<MaybeCount() const>(&Loader::steps));
static_assert(is_method<MaybeCount() const>(&Loader::samples));
static_assert(is_method<Count() const>(&Loader::step));
static_assert(is_method<void(Count)>(&Loader::skip));
static_assert(is_method<Count() const>(&Loader::epoch));
static_assert(is_method<void(Count)>(&Loader::start_epoch));
static_assert(is_method<Text() const>(&Loader::state));
static_assert(is_method<void(const Text&, bool)>(&Loader::load_state));
static_assert(is_method<std::vector<TracedSpan>(Count) const>(&Loader::trace));
static_assert(is_method<std::vector<PlannedSource>() const>(&Loader::plan));
static_assert(is_method<LoaderStats() const>(&Loader::stats));
static_assert(is_method<Texts()>(&Loader::take_warnings));

// The arguments that may be left out.
static_assert(requires(const Tokenizer& tokenizer, Loader& loader, const Path& path) {
  tokenizer.encode("");
  tokenizer.encode_with_offsets("");
  tokenizer.encode_batch({});
  tokenizer.decode({});
  prepare({}, path, tokenizer);
  prepare_text({}, path);
  convert(path, path, {});
  verify(path);
  Dataset(path);
  Loader({}, {});
  loader.load_state("");
});

TEST(PublicApi, KeepsTheFieldsOfTokenizing) {
  expect_fields(field<bool>(&EncodeOptions::add_special_tokens),
                field<bool>(&EncodeOptions::parse_special_tokens));
  expect_fields(field<std::vector<TokenId>>(&TokenBatch::ids),
                field<std::vector<std::uint64_t>>(&TokenBatch::offsets));
  expect_fields(field<std::uint32_t>(&ByteRange::begin), field<std::uint32_t>(&ByteRange::end));
  expect_fields(field<std::vector<TokenId>>(&LocatedTokens::ids),
                field<std::vector<ByteRange>>(&LocatedTokens::offsets));
}

TEST(PublicApi, KeepsTheFieldsOfPreparing) {
  expect_fields(
      field<Text>(&PrepareOptions::eos), field<bool>(&PrepareOptions::parse_special_tokens),
      field<Text>(&PrepareOptions::text_field), field<Text>(&PrepareOptions::id_field),
      field<Text>(&PrepareOptions::domain_field), field<Text>(&PrepareOptions::input_format),
      field<Text>(&PrepareOptions::encoding), field<Text>(&PrepareOptions::text_split),
      field<Text>(&PrepareOptions::format), field<Text>(&PrepareOptions::keep_fields),
      field<double>(&PrepareOptions::val_fraction), field<MaybeCount>(&PrepareOptions::shuffle),
      field<MaybeCount>(&PrepareOptions::max_rows), field<MaybeCount>(&PrepareOptions::max_tokens),
      field<Count>(&PrepareOptions::shard_size), field<Runner>(&PrepareOptions::runner),
      field<unsigned>(&PrepareOptions::workers), field<Count>(&PrepareOptions::memory),
      field<Text>(&PrepareOptions::tmp_dir), field<bool>(&PrepareOptions::strict),
      field<double>(&PrepareOptions::max_rejects), field<OnBadFile>(&PrepareOptions::on_bad_file),
      field<bool>(&PrepareOptions::overwrite), field<Text>(&PrepareOptions::normalize),
      field<Text>(&PrepareOptions::filter), field<MaybeCount>(&PrepareOptions::min_chars),
      field<MaybeCount>(&PrepareOptions::max_chars), field<Texts>(&PrepareOptions::drop_regex),
      field<Texts>(&PrepareOptions::keep_regex), field<Texts>(&PrepareOptions::block_words),
      field<Texts>(&PrepareOptions::block_urls), field<Text>(&PrepareOptions::url_field),
      field<Texts>(&PrepareOptions::where), field<Text>(&PrepareOptions::language),
      field<Texts>(&PrepareOptions::classifier), field<Texts>(&PrepareOptions::decontaminate),
      field<Text>(&PrepareOptions::dedup), field<bool>(&PrepareOptions::pii),
      field<Texts>(&PrepareOptions::set), field<bool>(&PrepareOptions::keep_dropped),
      field<Text>(&PrepareOptions::ray_address), field<Text>(&PrepareOptions::task),
      field<Text>(&PrepareOptions::chat_template), field<Text>(&PrepareOptions::train_on),
      field<MaybeCount>(&PrepareOptions::max_length), field<Text>(&PrepareOptions::overlong),
      field<Text>(&PrepareOptions::messages_field), field<Text>(&PrepareOptions::prompt_field),
      field<Text>(&PrepareOptions::response_field), field<Text>(&PrepareOptions::system_field),
      field<Text>(&PrepareOptions::chosen_field), field<Text>(&PrepareOptions::rejected_field),
      field<Text>(&PrepareOptions::device));
  expect_fields(field<Count>(&Progress::bytes_read), field<Count>(&Progress::bytes_total),
                field<Count>(&Progress::documents), field<Count>(&Progress::tokens),
                field<std::string_view>(&Progress::phase));
  expect_fields(field<OnProgress>(&PrepareCallbacks::on_progress),
                field<std::function<void(const std::string&)>>(&PrepareCallbacks::on_warning));
  expect_fields(field<Count>(&Counts::records_read), field<Count>(&Counts::documents),
                field<Count>(&Counts::tokens), field<ByReason>(&Counts::dropped),
                field<Count>(&Counts::rejected), field<Count>(&Counts::repaired),
                field<ByReason>(&Counts::shortened));
  expect_fields(field<Counts>(&PrepareReport::counts), field<Text>(&PrepareReport::json));
}

TEST(PublicApi, KeepsTheFieldsOfFolders) {
  expect_fields(field<Text>(&Origin::file), field<Count>(&Origin::line), field<Text>(&Origin::id));
  expect_fields(field<Text>(&Selection::split),
                field<std::optional<std::string>>(&Selection::domain));
  expect_fields(field<Text>(&ConvertOptions::format), field<bool>(&ConvertOptions::merge),
                field<bool>(&ConvertOptions::drop_fields), field<bool>(&ConvertOptions::overwrite));
  expect_fields(field<Text>(&ConvertReport::format), field<Count>(&ConvertReport::shards),
                field<Count>(&ConvertReport::documents), field<Count>(&ConvertReport::tokens));
  expect_fields(field<Text>(&Damage::name), field<Text>(&Damage::problem));
  expect_fields(field<Count>(&VerifyReport::shards), field<Count>(&VerifyReport::documents),
                field<Count>(&VerifyReport::tokens),
                field<std::vector<Damage>>(&VerifyReport::damaged));
}

TEST(PublicApi, KeepsTheFieldsOfLoading) {
  expect_fields(field<Path>(&LoaderSource::path), field<Selection>(&LoaderSource::selection),
                field<MaybeCount>(&LoaderSource::resample));
  expect_fields(field<bool>(&BatchFields::labels), field<bool>(&BatchFields::position_ids),
                field<bool>(&BatchFields::cu_seqlens));
  expect_fields(
      field<Count>(&LoaderOptions::seq_len), field<Count>(&LoaderOptions::batch_size),
      field<Count>(&LoaderOptions::rank), field<Count>(&LoaderOptions::world_size),
      field<Count>(&LoaderOptions::seed), field<Shuffle>(&LoaderOptions::shuffle),
      field<Count>(&LoaderOptions::window), field<std::optional<Packing>>(&LoaderOptions::packing),
      field<bool>(&LoaderOptions::shift_labels), field<Mix>(&LoaderOptions::mix),
      field<std::vector<double>>(&LoaderOptions::weights),
      field<std::map<std::uint64_t, std::vector<double>>>(&LoaderOptions::schedule),
      field<double>(&LoaderOptions::temperature), field<MaybeCount>(&LoaderOptions::epochs),
      field<MaybeCount>(&LoaderOptions::steps), field<MaybeCount>(&LoaderOptions::tokens),
      field<std::optional<Stop>>(&LoaderOptions::stop), field<bool>(&LoaderOptions::drop_last),
      field<BatchFields>(&LoaderOptions::fields),
      field<std::optional<TokenId>>(&LoaderOptions::bos_id), field<Count>(&LoaderOptions::prefetch),
      field<Count>(&LoaderOptions::threads), field<Path>(&LoaderOptions::cache_dir),
      field<Count>(&LoaderOptions::cache_size), field<Io>(&LoaderOptions::io),
      field<bool>(&LoaderOptions::share));
  expect_fields(
      field<Count>(&TrainingBatch::rows), field<std::span<std::int64_t>>(&TrainingBatch::input_ids),
      field<std::span<std::int64_t>>(&TrainingBatch::labels),
      field<std::span<std::int64_t>>(&TrainingBatch::position_ids),
      field<std::span<std::int32_t>>(&TrainingBatch::cu_seqlens),
      field<Count>(&TrainingBatch::max_seqlen), field<Count>(&TrainingBatch::truncated_tokens),
      field<std::shared_ptr<void>>(&TrainingBatch::memory));
  expect_fields(field<Count>(&TracedSpan::row), field<Count>(&TracedSpan::start),
                field<Count>(&TracedSpan::length), field<std::size_t>(&TracedSpan::source),
                field<Path>(&TracedSpan::shard), field<Count>(&TracedSpan::token),
                field<MaybeCount>(&TracedSpan::document),
                field<std::optional<Origin>>(&TracedSpan::origin));
  expect_fields(field<Count>(&TooLong::documents), field<Count>(&TooLong::longest));
  expect_fields(field<Count>(&PlannedSource::stored_samples), field<double>(&PlannedSource::share),
                field<MaybeCount>(&PlannedSource::samples),
                field<TooLong>(&PlannedSource::too_long));
  expect_fields(field<Count>(&LoaderStats::batches), field<double>(&LoaderStats::wait_seconds),
                field<double>(&LoaderStats::elapsed_seconds),
                field<Count>(&LoaderStats::pieces_made), field<Count>(&LoaderStats::pieces_taken));
}

}  // namespace
}  // namespace tokenmill
