#include "engine/chat/chat_plan.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/quoting.h"
#include "engine/options.h"
#include "stages/chat/chat_stages.h"
#include "stages/curation.h"
#include "tokenizer/eos.h"

namespace tokenmill {
namespace {

using Given = std::pair<const char*, bool>;

std::vector<Given> token_options(const PrepareOptions& options) {
  return {{"chat_template", !options.chat_template.empty()},
          {"train_on", !options.train_on.empty()},
          {"max_length", options.max_length.has_value()},
          {"overlong", !options.overlong.empty()}};
}

void check_choice(const char* option, const std::string& value,
                  const std::vector<std::string>& choices) {
  if (value.empty() || std::ranges::find(choices, value) != choices.end()) return;
  std::string listed;
  for (const std::string& choice : choices) listed += choice + ", ";
  throw UsageError(flag_of(option) + " takes one of " + listed + "not \"" + printable(value) + '"');
}

void refuse_for_chats(const Job& job, Training training) {
  const PrepareOptions& options = job.options;
  const std::vector<std::string> filters = comma_parts(options.filter);
  if (job.dedup.paragraphs || std::ranges::find(filters, "c4") != filters.end()) {
    throw UsageError(std::string(job.dedup.paragraphs ? "--dedup paragraphs" : "--filter c4") +
                     " cuts lines out of documents, and these are conversations; leave it out, or "
                     "the recipe that has it");
  }
  if (training == Training::kDpo && !options.train_on.empty()) {
    throw UsageError("a pair is trained on its two answers; leave out --train-on");
  }
  if (job.tokenizer != nullptr) return;
  for (const auto& [name, given] : token_options(options)) {
    if (given) throw UsageError(flag_of(name) + " needs a tokenizer; name one, or leave it out");
  }
  if (!options.format.empty() && options.format != "jsonl") {
    throw UsageError(
        "with --tokenizer none, conversations are written as jsonl; leave out --format");
  }
}

// Stages see a conversation as one text, which they must leave divisible.
void adapt_stages(Job& job) {
  for (StageSpec& spec : job.stages) {
    const std::string name(spec.name);
    if (name == "pii" || name == "repair" || name == "normalize") {
      spec.make = [make = spec.make, name] { return per_message_stage(make(), name == "pii"); };
    } else if (name.starts_with("custom:")) {
      spec.make = [make = spec.make, name] { return text_keeping_stage(make(), name); };
    }
  }
}

// No EOS is added, but a template may ask for it, and the loader pads with it.
std::optional<TokenId> eos_if_any(const TokenizerModel& model, const std::string& wanted) {
  try {
    return choose_eos(model, wanted).id;
  } catch (const UsageError&) {
    if (!wanted.empty()) throw;
    return std::nullopt;
  }
}

const ChatTemplate& load_template(const EngineParts& parts, ChatPlan& plan, Job& job) {
  if (parts.renderer == nullptr) {
    throw Error(
        "the inputs are conversations, and the C++ library alone can't render a chat template; use "
        "the tokenmill command or the Python package");
  }
  const TokenizerModel& model = *job.tokenizer;
  const TokenizerInfo& info = model.info();
  job.eos = eos_if_any(model, job.options.eos);
  const TemplateChoice choice{
      .files = &info.files,
      .option = job.options.chat_template,
      .bos = info.prefix.empty() ? "" : model.id_to_token(info.prefix[0]).value_or(""),
      .eos = job.eos ? model.id_to_token(*job.eos).value_or("") : "",
      .eos_wins = !job.options.eos.empty()};
  const ChatTemplate& chat_template = plan.chat_template.emplace(*parts.renderer, choice);
  const LoadedTemplate& loaded = chat_template.loaded();
  if (loaded.is_file) job.options.chat_template = recorded_file(choice.option);
  job.add_libraries(loaded.libraries);
  job.chat_template = loaded.source;
  plan.reading = {.template_source = loaded.source,
                  .structures_glaive = chat_template.takes_structured_calls()};
  return chat_template;
}

MaskRules mask_rules(const PrepareOptions& options) {
  MaskRules rules{.max_length = options.max_length.value_or(UINT64_MAX),
                  .truncate = options.overlong == "truncate",
                  .parse_markers = options.parse_special_tokens};
  if (options.train_on == "last") rules.train_on = MaskRules::TrainOn::kLast;
  if (options.train_on == "all") rules.train_on = MaskRules::TrainOn::kAll;
  return rules;
}

}  // namespace

void check_chat_options(const PrepareOptions& options) {
  check_choice("task", options.task, {"pretrain", "sft", "dpo"});
  check_choice("train_on", options.train_on, {"assistant", "last", "all"});
  check_choice("overlong", options.overlong, {"drop", "truncate"});
  if (options.max_length.value_or(2) < 2) throw UsageError("--max-length must be at least 2");
  if (!options.overlong.empty() && !options.max_length) {
    throw UsageError("--overlong needs --max-length; pass both, or neither");
  }
  const bool wants_chats = options.task == "sft" || options.task == "dpo";
  const bool named = flags_name_schema(options);
  if (options.text_field != PrepareOptions().text_field && (wants_chats || named)) {
    throw UsageError("--text-field is for plain text; leave it out to read conversations");
  }
  const std::string_view implied = options.chosen_field.empty() ? "sft" : "dpo";
  if (named && !options.task.empty() && options.task != implied) {
    throw UsageError("the fields that are named make --task " + std::string(implied) +
                     "; leave out --task or --text-field");
  }
}

void refuse_chat_options(const PrepareOptions& options, const std::string& input) {
  std::vector<Given> all = token_options(options);
  all.emplace_back("system_field", !options.system_field.empty());
  for (const auto& [name, given] : all) {
    if (!given) continue;
    throw UsageError(flag_of(name) + " is for conversations, and " + printable(input) +
                     " is read as plain text; leave it out, or name the fields with "
                     "--messages-field, or --prompt-field and --response-field");
  }
}

void plan_chats(const EngineParts& parts, const std::function<void(const std::string&)>& warn,
                Job& job) {
  const auto plan = std::make_shared<ChatPlan>();
  job.chats = plan;
  for (const std::string& name : job.schemas) {
    if (!plan->schemas.contains(name)) plan->schemas.emplace(name, schema_named(name, job.options));
  }
  const Training training = plan->schemas.begin()->second.training();
  job.options.task = training == Training::kDpo ? "dpo" : "sft";
  refuse_for_chats(job, training);

  ReadOptions for_output;
  request_fields(job.options, job.token_bytes, for_output);  // It checks the format for masks.
  ReadOptions& reading = job.reading;
  reading.text_field.clear();
  reading.all_fields = false;
  for (const auto& [name, schema] : plan->schemas) {
    const std::vector<std::string> fields = schema.fields();
    reading.other_fields.insert(reading.other_fields.end(), fields.begin(), fields.end());
  }
  adapt_stages(job);

  if (job.tokenizer == nullptr) {
    job.stages.push_back({"write_messages", [kept = comma_parts(job.options.keep_fields)] {
                            return write_messages_stage(kept);
                          }});
    return;
  }
  const ChatTemplate* const chat_template = &load_template(parts, *plan, job);
  if (!chat_template->closes_last_answer()) {
    warn(printable(chat_template->loaded().name) +
         ": the chat template puts no end marker after a last answer, so the model won't learn to "
         "stop there; pass a --chat-template that does");
  }
  job.stages.push_back({"render_and_tokenize",
                        [model = job.tokenizer, chat_template, rules = mask_rules(job.options)] {
                          return tokenize_chats_stage(*model, *chat_template, rules);
                        }});
}

}  // namespace tokenmill
