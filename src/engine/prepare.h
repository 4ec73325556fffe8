#pragma once

#include <cstddef>

#include "base/storage.h"
#include "formats/source.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

// What tests replace. Neither may change the output.
struct EngineParts {
  Storage* storage = &local_storage();
  std::size_t batch_bytes = ReadOptions().batch_bytes;
};

PrepareReport prepare(const std::vector<std::string>& inputs, const std::filesystem::path& out,
                      const Tokenizer& tokenizer, const PrepareOptions& options,
                      const PrepareCallbacks& callbacks, const EngineParts& parts);

}  // namespace tokenmill
