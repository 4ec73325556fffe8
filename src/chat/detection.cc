#include "chat/detection.h"

#include <algorithm>

#include "base/quoting.h"
#include "chat/fields.h"
#include "chat/message_reader.h"
#include "chat/schema.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

bool is_message(std::string_view value) {
  if (!value.starts_with('{')) return false;
  const Fields fields(value);
  return !fields["role"].empty() || !fields["from"].empty();
}

bool is_message_list(std::string_view value) {
  if (is_wrapped_messages(value)) return true;
  if (!value.starts_with('[')) return false;
  JsonItems items(value);
  return items.next() && is_message(items.value());
}

bool is_text(std::string_view value) { return value.size() > 2 && value.starts_with('"'); }

bool holds_turns(std::string_view value) {
  return is_text(value) || is_message(value) || is_message_list(value);
}

bool fits(const Schema& schema, const Fields& record) {
  if (!schema.messages.empty()) return is_message_list(record[schema.messages]);
  if (!schema.transcript.empty()) {
    const std::string_view value = record[schema.transcript];
    return value.starts_with('"') && value.find("USER:") != kNotFound;
  }
  if (!schema.chosen.empty()) {
    return holds_turns(record[schema.chosen]) && holds_turns(record[schema.rejected]);
  }
  return holds_turns(record[schema.prompt[0]]) && holds_turns(record[schema.response]);
}

// As Alpaca's fields include those of input_output.
bool covers(const Schema& wider, const Schema& other) {
  const std::vector<std::string> fields = wider.named_fields();
  return std::ranges::all_of(other.named_fields(), [&fields](const std::string& field) {
    return std::ranges::find(fields, field) != fields.end();
  });
}

std::string joined(std::span<const std::string> parts, std::string_view between) {
  std::string all;
  for (const std::string& part : parts) all.append(all.empty() ? "" : between).append(part);
  return all;
}

// Those that some record has text in.
std::vector<std::string> fields_in_use(std::vector<std::string> fields,
                                       std::span<const Fields> sample) {
  std::erase_if(fields, [sample](const std::string& field) {
    return std::ranges::none_of(sample,
                                [&](const Fields& record) { return holds_turns(record[field]); });
  });
  return fields;
}

// A field that is a prompt in other schemas may be half of this one's.
void refuse_unused_prompt(const Schema& schema, std::span<const Fields> sample,
                          const std::filesystem::path& path) {
  if (schema.prompt.empty()) return;
  std::vector<std::string> unused =
      fields_in_use({"instruction", "prompt", "question", "query"}, sample);
  std::erase(unused, schema.prompt[0]);
  if (unused.empty()) return;
  const std::string prompt = joined(fields_in_use(schema.prompt, sample), ",");
  throw file_error(path, "its records fit " + schema.name + ", but \"" + unused[0] +
                             "\" may be part of the prompt; pass --response-field " +
                             schema.response + " with --prompt-field " + prompt + " or " +
                             unused[0] + ',' + prompt);
}

std::string flags_for(const Schema& schema, std::span<const Fields> sample) {
  if (!schema.messages.empty()) return "--messages-field " + schema.messages;
  if (!schema.transcript.empty()) return "remove the other fields";
  if (!schema.chosen.empty()) return "--task dpo";
  return "--prompt-field " + joined(fields_in_use(schema.prompt, sample), ",") +
         " --response-field " + schema.response;
}

Error ambiguous(const std::filesystem::path& path, const std::vector<const Schema*>& candidates,
                bool has_text, std::span<const Fields> sample) {
  std::vector<std::string> choices;
  if (has_text) choices.emplace_back("plain text (--task pretrain)");
  for (const Schema* const schema : candidates) {
    const bool task_decides = candidates.size() == 1 && schema->chosen.empty();
    choices.push_back(schema->name + " (" +
                      (task_decides ? "--task sft" : flags_for(*schema, sample)) + ')');
  }
  return file_error(path, "its records fit more than one schema: " + joined(choices, "; ") +
                              "; pass the flags of the one that you mean");
}

std::string fields_found(std::span<const Fields> sample) {
  if (sample.empty()) return "";
  std::vector<std::string> names;
  for (const Fields::Member& member : sample[0].members()) names.push_back(member.name);
  names.resize(std::min<std::size_t>(names.size(), 20));
  return names.empty() ? "" : " (fields found: " + joined(names, ", ") + ')';
}

Error no_schema(const std::filesystem::path& path, std::span<const Fields> sample,
                std::string_view task) {
  return file_error(
      path, "its records fit no known schema for --task " + std::string(task) +
                fields_found(sample) + "; pass " +
                (task == "dpo" ? "--prompt-field, --chosen-field and --rejected-field"
                               : "--messages-field, or --prompt-field and --response-field"));
}

}  // namespace

std::vector<std::string> telling_fields() {
  std::vector<std::string> fields;
  for (const Schema& schema : known_schemas()) {
    for (const std::string& field : schema.named_fields()) {
      const std::string top = field.substr(0, field.find('.'));
      if (std::ranges::find(fields, top) == fields.end()) fields.push_back(top);
    }
  }
  return fields;
}

std::vector<std::string> doubts_about(const std::vector<std::string>& fields,
                                      std::span<const std::string> records,
                                      const std::filesystem::path& path) {
  const std::vector<Fields> sample(records.begin(), records.end());
  std::vector<std::string> doubts;
  for (const std::string& field : fields) {
    const auto lacks_it = [&field](const Fields& record) { return record.spelled(field).empty(); };
    if (sample.empty() || !std::ranges::all_of(sample, lacks_it)) continue;
    doubts.push_back(printable(path.native() + ": none of its first records has the field \"" +
                               field + '"' + fields_found(sample) + "; check its spelling"));
  }
  return doubts;
}

std::string detect_schema(std::span<const std::string> records, std::string_view task,
                          const std::filesystem::path& path) {
  const std::vector<Fields> sample(records.begin(), records.end());
  const auto count = [&sample](const auto& test) {
    return static_cast<std::size_t>(std::ranges::count_if(sample, test));
  };
  const std::size_t texts =
      task.empty() ? count([](const Fields& record) { return record["text"].starts_with('"'); })
                   : 0;
  std::vector<const Schema*> candidates;
  for (const Schema& schema : known_schemas()) {
    const bool is_pair = schema.training() == Training::kDpo;
    if (!task.empty() && is_pair != (task == "dpo")) continue;
    const std::size_t fitting = count([&](const Fields& record) { return fits(schema, record); });
    // A few strays make no schema, and a corpus stays one unless most of it looks like chats.
    if (fitting == 0 || fitting * 10 < sample.size() || fitting * 2 <= texts) continue;
    const auto covers_it = [&schema](const Schema* wider) { return covers(*wider, schema); };
    if (std::ranges::none_of(candidates, covers_it)) candidates.push_back(&schema);
    if (is_pair) break;  // Sets of pairs often carry the better conversation as well.
  }
  if (candidates.empty() && task.empty()) return std::string(kPlainTextSchema);
  if (candidates.empty()) throw no_schema(path, sample, task);
  const bool has_text = texts > 0 && texts * 10 >= sample.size();
  if (candidates.size() > 1 || has_text) throw ambiguous(path, candidates, has_text, sample);
  refuse_unused_prompt(*candidates[0], sample, path);
  return candidates[0]->name;
}

}  // namespace tokenmill
