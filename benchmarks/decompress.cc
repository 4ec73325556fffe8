// Decompresses a file as `prepare` does, and does nothing with the bytes.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "formats/source.h"

int main(int argc, char** argv) try {
  using namespace tokenmill;
  if (argc != 2) throw std::invalid_argument("usage: decompress FILE");
  const Location file = local_file(argv[1]);
  const auto stored = file.open();
  const auto stream =
      decompress(detect_codec(*stored), std::make_unique<FileStream>(file.path, stored));
  std::vector<char> batch(ReadOptions().batch_bytes);
  while (stream->read(batch) == batch.size()) {
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
