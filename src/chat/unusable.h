#pragma once

#include <exception>

// Why a conversation is dropped. docs/finetune.md explains each.
namespace tokenmill::unusable {

inline constexpr const char* kUnknownRole = "unknown_role";
inline constexpr const char* kNoPrompt = "no_prompt";
inline constexpr const char* kNoAnswer = "no_answer";
inline constexpr const char* kNotText = "not_text";
inline constexpr const char* kBadToolJson = "bad_tool_json";
inline constexpr const char* kLabelledBad = "labelled_bad";
inline constexpr const char* kSameAnswers = "same_answers";
inline constexpr const char* kTemplateRefused = "template_refused";
inline constexpr const char* kToolCallLost = "tool_call_lost";
inline constexpr const char* kMaskUnknown = "mask_unknown";
inline constexpr const char* kTooLong = "too_long";
inline constexpr const char* kNothingToTrain = "nothing_to_train";

// Thrown while a record is read.
struct Because : std::exception {
  explicit Because(const char* why) : reason(why) {}
  const char* reason;
};

}  // namespace tokenmill::unusable
