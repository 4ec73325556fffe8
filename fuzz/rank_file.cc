// The input is a rank file's settings, a line of three dashes, and the lines after its bytes'.

#include "tokenizer/ranks/rank_file.h"

#include "base/quoting.h"
#include "fuzz.h"
#include "tokenizer/native_model.h"

void tokenmill::fuzz(std::string_view input) {
  static const std::string byte_lines = [] {
    std::string lines;
    for (int byte = 0; byte < 256; ++byte) {
      lines += base64(std::string(1, static_cast<char>(byte))) + ' ' + std::to_string(byte) + '\n';
    }
    return lines;
  }();
  constexpr std::string_view kDivider = "\n---\n";
  const std::size_t divider = input.find(kDivider);
  if (divider == std::string_view::npos) return;
  const std::string_view lines = input.substr(divider + kDivider.size());
  is_rank_file(lines);

  RankSettings settings{"."};
  read_rank_settings("fuzzed.json", std::string(input.substr(0, divider)), settings);
  const RankTable table = read_rank_table("fuzzed", byte_lines + std::string(lines));
  const TokenizerFiles files{"fuzzed", tokenizer_json_of("fuzzed", table.tokens, settings), ""};
  std::shared_ptr<const NativeModel> model;
  try {
    model = load_native_model(files);
  } catch (const Error& error) {
    require(false, error.what());
  }
  for (const auto& [id, token] : settings.special_tokens) {
    require(model->token_to_id(token) == id, "special tokens keep their ids");
  }
}
