#pragma once

#include <cstdint>

namespace tokenmill {

// What a prepared folder is for, as --task names it. docs/finetune.md describes the last two.
enum class Training : std::uint8_t {
  kPretrain,
  kSft,  // A document is a conversation, and each token has a Mark.
  kDpo,  // The same, but a document is the chosen conversation and then the rejected one.
};

enum Mark : std::uint8_t {
  kUntrained = 0,
  kTrained = 1,
  kStartsRejected = 2,  // The first token of a pair's second conversation. It is not trained.
};

}  // namespace tokenmill
