#include <string_view>

#include "base/utf8.h"
#include "stages/stage.h"

namespace tokenmill {
namespace {

// Unicode's White_Space property.
bool is_space(char32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
         code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

bool is_blank(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char character = utf8::decode(&text[at]);
    if (!is_space(character.code)) return false;
    at += character.length;
  }
  return true;
}

class DropEmpty final : public Stage {
 public:
  void run(Batch& batch) override {
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      Row& row = batch.rows[i];
      if (row.dropped == nullptr && is_blank(batch.text_of(i))) {
        row.dropped = "empty";
      }
    }
  }
};

}  // namespace

std::unique_ptr<Stage> drop_empty_stage() { return std::make_unique<DropEmpty>(); }

}  // namespace tokenmill
