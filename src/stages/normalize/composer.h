#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace tokenmill {

// NFC or NFKC, by utf8proc's Unicode version. Each copy has its own scratch space.
class Composer {
 public:
  explicit Composer(bool compatibility);

  void append(std::string_view valid_utf8, Buffer<char>& out);

 private:
  void compose();
  [[nodiscard]] std::vector<bool> find_settled();
  [[nodiscard]] bool is_settled(char32_t code) const {
    return code >= settled_->size() || (*settled_)[code];
  }

  bool compatibility_;
  std::vector<std::int32_t> codes_;
  // Characters that stay as they are and that nothing before them combines with. Only the
  // stretches between them need any work.
  std::shared_ptr<const std::vector<bool>> settled_;
};

}  // namespace tokenmill
