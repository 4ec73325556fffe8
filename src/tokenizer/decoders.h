#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tokenizer/json.h"

namespace tokenmill {

// A tokenizer.json's chain of decoders, which turns tokens as they are spelled into text.
class Decoders {
 public:
  using Tokens = std::vector<std::string>;

  Decoders() = default;
  // Throws UnsupportedTokenizer for a decoder that is not native.
  explicit Decoders(json::Value root);

  [[nodiscard]] std::string decode(Tokens tokens) const;

 private:
  bool absent_ = true;
  std::vector<std::function<void(Tokens&)>> steps_;
};

}  // namespace tokenmill
