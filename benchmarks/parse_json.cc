// Reads JSONL files, takes each record's unescaped text with simdjson, and prints their total size.

#include <simdjson.h>

#include <cstring>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr std::size_t kChunkBytes = 1 << 20;

std::size_t text_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(path + ": cannot be opened");
  simdjson::dom::parser parser;
  std::vector<char> buffer;
  std::size_t total = 0;
  std::string_view rest;
  while (file) {
    const std::size_t held = rest.size();
    if (held > 0) std::memmove(buffer.data(), rest.data(), held);
    buffer.resize(held + kChunkBytes + simdjson::SIMDJSON_PADDING);
    file.read(&buffer[held], kChunkBytes);
    rest = {buffer.data(), held + static_cast<std::size_t>(file.gcount())};
    for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      total += parser.parse(rest.data(), end, false)["text"].get_string().value().size();
      rest.remove_prefix(end + 1);
    }
  }
  if (!rest.empty()) throw std::runtime_error(path + ": its last line has no newline");
  return total;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: parse_json FILE...");
  std::size_t total = 0;
  for (int i = 1; i < argc; ++i) total += text_bytes(argv[i]);
  std::cout << total << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
