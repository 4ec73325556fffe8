#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json_writer.h"
#include "tokenmill/prepare.h"
#include "tokenmill/training.h"

namespace tokenmill {

enum class Effect : std::uint8_t {
  kNone,
  kOutput,    // It goes in the recipe, and work done with another value can't be kept.
  kCuration,  // The same, but it is left out of the recipe unless it is given.
  kVerdict,   // It says what a bad file is, which shapes the output only if one is skipped.
};

// What an option acts on. A stream takes only those for documents.
enum class Reach : std::uint8_t { kDocument, kAllInputs, kFolder, kRunner };

// The one declaration of an option: its Python keyword and recipe key, its flag (the same with
// dashes) and its help. The member's type says how a value is spelled.
struct OptionSpec {
  template <typename T>
  using Member = T PrepareOptions::*;

  std::string_view name;
  std::string_view metavar;  // Empty for a switch.
  std::string_view help;
  std::variant<Member<bool>, Member<std::string>, Member<unsigned>, Member<std::uint64_t>,
               Member<std::optional<std::uint64_t>>, Member<double>, Member<Runner>,
               Member<OnBadFile>, Member<std::vector<std::string>>>
      member;
  Effect effect = Effect::kNone;
  Reach reach = Reach::kDocument;

  // Whether it has another value than its default.
  [[nodiscard]] bool is_given(const PrepareOptions& options) const;

  // Whether each value that it is given adds to those before.
  [[nodiscard]] bool repeats() const {
    return std::holds_alternative<Member<std::vector<std::string>>>(member);
  }
};

std::span<const OptionSpec> option_specs();

// `value` is spelled as on the command line; a switch takes "true" or "false". Throws UsageError.
void set_option(PrepareOptions& options, std::string_view name, std::string_view value);

// Throws UsageError if the options make no sense.
void check_options(const PrepareOptions& options);

// Throws UsageError for an option that is of no use without a tokenizer.
void refuse_token_options(const PrepareOptions& options);

// "--text-field" for "text_field".
std::string flag_of(std::string_view name);

// For PrepareOptions::task, which a job's own options spell out unless it is pretraining.
Training training_named(std::string_view task);

std::string_view runner_name(Runner runner);

// Adds the member "recipe".
void write_recipe(const PrepareOptions& options, bool skipped_files, JsonWriter& json);

}  // namespace tokenmill
