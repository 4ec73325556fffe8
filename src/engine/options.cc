#include "engine/options.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "base/names.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

constexpr unsigned kMostWorkers = 4096;  // On one machine.
constexpr std::array<std::string_view, 4> kRunners{"threads", "single", "processes", "ray"};

constexpr auto kSpecs = std::to_array<OptionSpec>({
    {"eos", "TOKEN|none", "the token that ends each document (default: the tokenizer's own)",
     &PrepareOptions::eos, Effect::kOutput},
    {"parse_special_tokens", "", "turn a special token's spelling in the text into that token",
     &PrepareOptions::parse_special_tokens, Effect::kOutput},
    {"text_field", "FIELD", "the field that holds the text; dots lead into objects (default: text)",
     &PrepareOptions::text_field, Effect::kOutput},
    {"id_field", "FIELD", "a field to keep with each document's origin", &PrepareOptions::id_field,
     Effect::kOutput, Reach::kFolder},
    {"domain_field", "FIELD", "a field that names each document's domain, to keep domains apart",
     &PrepareOptions::domain_field, Effect::kOutput, Reach::kFolder},
    {"input_format", "NAME", "read every input as this format (default: by content and name)",
     &PrepareOptions::input_format, Effect::kOutput},
    {"encoding", "NAME", "the inputs' character encoding, as iconv names it (default: UTF-8)",
     &PrepareOptions::encoding, Effect::kOutput},
    {"text_split", "file|line|paragraph|SEPARATOR",
     "what makes a document in plain text (default: file)", &PrepareOptions::text_split,
     Effect::kOutput},
    {"task", "pretrain|sft|dpo",
     "read records as text, conversations or preference pairs (default: by their fields)",
     &PrepareOptions::task, Effect::kCuration},
    {"chat_template", "FILE|chatml|alpaca",
     "the template that renders conversations (default: the tokenizer's own)",
     &PrepareOptions::chat_template, Effect::kCuration},
    {"train_on", "assistant|last|all",
     "train on every assistant turn, the last one, or all tokens (default: assistant)",
     &PrepareOptions::train_on, Effect::kCuration},
    {"max_length", "N", "the most tokens in a conversation", &PrepareOptions::max_length,
     Effect::kCuration},
    {"overlong", "drop|truncate", "what to do about one that has more (default: drop)",
     &PrepareOptions::overlong, Effect::kCuration},
    {"messages_field", "FIELD", "the field that holds a list of messages",
     &PrepareOptions::messages_field, Effect::kCuration},
    {"prompt_field", "FIELD,...", "the field that holds the prompt; several are joined",
     &PrepareOptions::prompt_field, Effect::kCuration},
    {"response_field", "FIELD", "the field that holds the answer", &PrepareOptions::response_field,
     Effect::kCuration},
    {"system_field", "FIELD", "the field that holds the system prompt",
     &PrepareOptions::system_field, Effect::kCuration},
    {"chosen_field", "FIELD", "the field that holds a pair's better answer",
     &PrepareOptions::chosen_field, Effect::kCuration},
    {"rejected_field", "FIELD", "the field that holds a pair's worse answer",
     &PrepareOptions::rejected_field, Effect::kCuration},
    {"normalize", "NAME,...", "any of nfc, nfkc, control, lower, punct and space",
     &PrepareOptions::normalize, Effect::kCuration},
    {"filter", "NAME,...", "quality rules: any of gopher, c4 and fineweb", &PrepareOptions::filter,
     Effect::kCuration},
    {"min_chars", "N", "drop documents of fewer characters", &PrepareOptions::min_chars,
     Effect::kCuration},
    {"max_chars", "N", "drop documents of more characters", &PrepareOptions::max_chars,
     Effect::kCuration},
    {"drop_regex", "PATTERN", "drop documents that match; may be repeated",
     &PrepareOptions::drop_regex, Effect::kCuration},
    {"keep_regex", "PATTERN", "drop documents that don't match; may be repeated",
     &PrepareOptions::keep_regex, Effect::kCuration},
    {"block_words", "FILE...", "drop documents with a word or phrase that these files list",
     &PrepareOptions::block_words, Effect::kCuration},
    {"block_urls", "FILE...", "drop documents from a domain or URL that these files list",
     &PrepareOptions::block_urls, Effect::kCuration},
    {"url_field", "FIELD", "the field that --block-urls looks at (default: url)",
     &PrepareOptions::url_field, Effect::kCuration},
    {"where", "CONDITION", "keep only records that meet it, such as 'score>=3'; may be repeated",
     &PrepareOptions::where, Effect::kCuration},
    {"language", "CODE,...", "keep only documents in these languages, such as en,de",
     &PrepareOptions::language, Effect::kCuration},
    {"classifier", "MODEL:CONDITION",
     "keep only what a fastText model scores so, such as 'lid.176.bin:en>0.65'; may be repeated",
     &PrepareOptions::classifier, Effect::kCuration},
    {"decontaminate", "FILE...", "drop documents that share n-grams with these evaluation files",
     &PrepareOptions::decontaminate, Effect::kCuration},
    {"dedup", "NAME,...", "remove repeats across all inputs: any of exact, paragraphs and minhash",
     &PrepareOptions::dedup, Effect::kCuration, Reach::kAllInputs},
    {"pii", "", "mask e-mail addresses and public IP addresses", &PrepareOptions::pii,
     Effect::kCuration},
    {"set", "KEY=VALUE", "change a threshold, such as gopher.min_words=30; may be repeated",
     &PrepareOptions::set, Effect::kCuration},
    {"keep_dropped", "", "write every dropped document to dropped.jsonl",
     &PrepareOptions::keep_dropped, Effect::kCuration, Reach::kFolder},
    {"format", "megatron|parquet|arrow|jsonl|tfrecord|llmc",
     "the shards' format (default: megatron; jsonl with --tokenizer none)", &PrepareOptions::format,
     Effect::kOutput, Reach::kFolder},
    {"keep_fields", "NAME,...", "input fields to write beside the tokens, in a format of records",
     &PrepareOptions::keep_fields, Effect::kOutput, Reach::kFolder},
    {"val_fraction", "SHARE", "put this share of the documents in val/, chosen by their text",
     &PrepareOptions::val_fraction, Effect::kOutput},
    {"shuffle", "SEED", "write the documents in a random order, across all inputs",
     &PrepareOptions::shuffle, Effect::kOutput, Reach::kAllInputs},
    {"max_rows", "N", "stop after this many input records", &PrepareOptions::max_rows,
     Effect::kOutput, Reach::kAllInputs},
    {"max_tokens", "N", "stop before the document that would pass this many tokens, such as 10B",
     &PrepareOptions::max_tokens, Effect::kOutput, Reach::kAllInputs},
    {"shard_size", "SIZE", "the most bytes of tokens, or of text, in a shard (default: 1G)",
     &PrepareOptions::shard_size, Effect::kOutput},
    {"runner", "threads|single|processes|ray",
     "use threads, only the calling one, processes, or a Ray cluster (default: threads)",
     &PrepareOptions::runner, Effect::kNone, Reach::kRunner},
    {"workers", "N", "how many CPUs to use (default: all that the process, or the cluster, has)",
     &PrepareOptions::workers, Effect::kNone, Reach::kRunner},
    {"ray_address", "HOST:PORT|auto", "the Ray cluster to join (default: start one here)",
     &PrepareOptions::ray_address, Effect::kNone, Reach::kRunner},
    {"device", "cpu|cuda|cuda:N",
     "tokenize and compute MinHash on this GPU, with the same output; experimental (default: cpu)",
     &PrepareOptions::device, Effect::kNone, Reach::kRunner},
    {"memory", "SIZE",
     "the most memory to shuffle or deduplicate in, on each machine (default: 4G)",
     &PrepareOptions::memory, Effect::kNone, Reach::kFolder},
    {"tmp_dir", "DIR",
     "where --dedup spills, and shards wait to be uploaded (default: the system's)",
     &PrepareOptions::tmp_dir, Effect::kNone, Reach::kFolder},
    {"strict", "", "fail at the first bad record", &PrepareOptions::strict, Effect::kVerdict},
    {"max_rejects", "SHARE",
     "fail if a file has over 10 bad records and over this share of them (default: 1%)",
     &PrepareOptions::max_rejects, Effect::kVerdict},
    {"on_bad_file", "fail|skip",
     "what to do about a file that is corrupt or has too many bad records (default: fail)",
     &PrepareOptions::on_bad_file, Effect::kVerdict},
    {"overwrite", "", "start over, removing what tokenmill wrote in the output folder before",
     &PrepareOptions::overwrite, Effect::kNone, Reach::kFolder},
});

// Takes a number from the front of `text`.
template <typename T>
bool take_number(std::string_view& text, T& number) {
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<std::size_t>(result.ptr - text.data()));
  return result.ec == std::errc();
}

// Each parse() returns what it expected instead, or null.

const char* parse(std::string_view text, bool& value) {
  value = text == "true";
  return value || text == "false" ? nullptr : "true or false";
}

const char* parse(std::string_view text, std::string& value) {
  value = text;
  return nullptr;
}

const char* parse(std::string_view text, std::vector<std::string>& values) {
  values.emplace_back(text);
  return nullptr;
}

const char* parse(std::string_view text, unsigned& count) {
  return take_number(text, count) && text.empty() && count > 0 ? nullptr : "a whole number from 1";
}

const char* parse(std::string_view text, std::uint64_t& bytes) {
  constexpr const char* kExpected = "a size such as 500M or 1G";
  double number = 0;
  if (!take_number(text, number)) return kExpected;
  std::string unit(text);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  const std::size_t power = std::string_view("KMGT").find(unit[0]);
  if (power != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.ends_with("IB") ? 2 : 1);
  }
  const bool in_range = number >= 1 && number < 0x1p62;
  // 10B is ten billion in a count, so it is not taken for ten bytes.
  if (!in_range || (!unit.empty() && (unit != "B" || number < 1000))) return kExpected;
  bytes = static_cast<std::uint64_t>(number);
  return nullptr;
}

const char* parse(std::string_view text, std::optional<std::uint64_t>& count) {
  constexpr const char* kExpected = "a whole number, such as 5000, 2.5M or 10B";
  std::uint64_t digits = 0;
  if (std::string_view rest = text; take_number(rest, digits) && rest.empty()) {
    count = digits;
    return nullptr;
  }
  constexpr std::array kUnits{1e3, 1e6, 1e9, 1e12};
  double number = 0;
  if (!take_number(text, number) || text.size() > 1) return kExpected;
  if (!text.empty()) {
    const auto letter = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    const std::size_t unit = std::string_view("KMBT").find(letter == 'G' ? 'B' : letter);
    if (unit == std::string_view::npos) return kExpected;
    number = std::round(number * kUnits[unit]);
  }
  const bool exact = number >= 0 && number < 0x1p53 && number == std::floor(number);
  if (!exact) return kExpected;
  count = static_cast<std::uint64_t>(number);
  return nullptr;
}

// A bare 1 or 5 could be meant as a count or as a percentage, so neither is taken.
const char* parse(std::string_view text, double& share) {
  const bool sound = take_number(text, share) && (text == "%" || (text.empty() && share < 1));
  if (text == "%") share /= 100;
  return sound ? nullptr : "a share such as 5% or 0.05";
}

const char* parse(std::string_view text, Runner& runner) {
  const auto* const found = std::ranges::find(kRunners, text);
  if (found == kRunners.end()) return "threads, single, processes or ray";
  runner = static_cast<Runner>(found - kRunners.begin());
  return nullptr;
}

std::string_view choice_name(OnBadFile choice) {
  return choice == OnBadFile::kSkip ? "skip" : "fail";
}

const char* parse(std::string_view text, OnBadFile& choice) {
  choice = text == choice_name(OnBadFile::kSkip) ? OnBadFile::kSkip : OnBadFile::kFail;
  return text == choice_name(choice) ? nullptr : "fail or skip";
}

void check_device(const PrepareOptions& options) {
  if (options.device == "cpu") return;
  if (!options.device.starts_with("cuda")) {
    throw UsageError("--device takes cpu, cuda or cuda:N, not \"" + printable(options.device) +
                     '"');
  }
  // Each process would start CUDA for itself, and their kernels would only take turns.
  if (options.runner == Runner::kProcesses || options.runner == Runner::kRay) {
    throw UsageError("--device is for the threads of one process, not for --runner " +
                     std::string(runner_name(options.runner)) + "; leave out one of the two");
  }
}

}  // namespace

bool OptionSpec::is_given(const PrepareOptions& options) const {
  static const PrepareOptions kDefaults;
  return std::visit([&](auto which) { return options.*which != kDefaults.*which; }, member);
}

std::span<const OptionSpec> option_specs() { return kSpecs; }

void set_option(PrepareOptions& options, std::string_view name, std::string_view value) {
  const auto* const spec = std::ranges::find(kSpecs, name, &OptionSpec::name);
  if (spec == kSpecs.end()) {
    std::vector<std::string> names(kSpecs.size());
    std::ranges::transform(kSpecs, names.begin(), &OptionSpec::name);
    throw UsageError("there is no option " + printable(name) + suggestion(name, names));
  }
  const char* const expected =
      std::visit([&](auto member) { return parse(value, options.*member); }, spec->member);
  if (expected == nullptr) return;
  throw UsageError(flag_of(name) + " takes " + expected + ", not \"" + printable(value) + '"');
}

void check_options(const PrepareOptions& options) {
  if (options.text_field.empty()) throw UsageError("--text-field can't be empty");
  if (options.shard_size == 0) throw UsageError("--shard-size can't be 0");
  if (std::isnan(options.max_rejects) || options.max_rejects < 0 || options.max_rejects > 1) {
    throw UsageError("--max-rejects must be from 0% to 100%");
  }
  if (std::isnan(options.val_fraction) || options.val_fraction < 0 || options.val_fraction >= 1) {
    throw UsageError("--val-fraction must be from 0 to below 100%");
  }
  if (options.max_rows == 0U) throw UsageError("--max-rows can't be 0");
  if (options.max_tokens == 0U) throw UsageError("--max-tokens can't be 0");
  if (options.workers > kMostWorkers && options.runner != Runner::kRay) {
    throw UsageError("--workers can be at most " + std::to_string(kMostWorkers));
  }
  if (options.runner == Runner::kSingle && options.workers > 1) {
    throw UsageError("--runner single has one worker; leave out --workers, or use threads");
  }
  if (!options.ray_address.empty() && options.runner != Runner::kRay) {
    throw UsageError("--ray-address is for --runner ray; pass both, or neither");
  }
  check_device(options);
}

void refuse_token_options(const PrepareOptions& options) {
  for (const auto& [name, given] : {std::pair("eos", !options.eos.empty() && options.eos != "none"),
                                    {"parse_special_tokens", options.parse_special_tokens},
                                    {"max_tokens", options.max_tokens.has_value()}}) {
    if (given) throw UsageError(flag_of(name) + " needs a tokenizer; name one, or leave it out");
  }
}

std::string flag_of(std::string_view name) {
  std::string flag = "--";
  flag += name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

Training training_named(std::string_view task) {
  if (task == "sft") return Training::kSft;
  return task == "dpo" ? Training::kDpo : Training::kPretrain;
}

std::string_view runner_name(Runner runner) {
  return kRunners.at(static_cast<std::size_t>(runner));
}

void write_recipe(const PrepareOptions& options, bool skipped_files, JsonWriter& json) {
  json.begin_object("recipe");
  for (const OptionSpec& spec : kSpecs) {
    if (spec.effect == Effect::kNone || (spec.effect == Effect::kVerdict && !skipped_files))
      continue;
    const auto write = [&]<typename T>(T PrepareOptions::* member) {
      const T& value = options.*member;
      if (spec.effect == Effect::kCuration && value == T{}) return;
      if constexpr (std::is_same_v<T, std::vector<std::string>>) {
        json.begin_array(spec.name);
        for (const std::string& item : value) json.text({}, item);
        json.end();
      } else if constexpr (std::is_same_v<T, std::string>) {
        value.empty() ? json.null(spec.name) : json.text(spec.name, value);
      } else if constexpr (std::is_same_v<T, Runner>) {
        json.text(spec.name, runner_name(value));
      } else if constexpr (std::is_same_v<T, OnBadFile>) {
        json.text(spec.name, choice_name(value));
      } else if constexpr (std::is_same_v<T, bool>) {
        json.boolean(spec.name, value);
      } else if constexpr (std::is_same_v<T, double>) {
        json.exact(spec.name, value);
      } else if constexpr (std::is_same_v<T, std::optional<std::uint64_t>>) {
        value ? json.number(spec.name, *value) : json.null(spec.name);
      } else {
        json.number(spec.name, value);
      }
    };
    std::visit(write, spec.member);
  }
  json.end();
}

}  // namespace tokenmill
