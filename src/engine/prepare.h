#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/storage.h"
#include "formats/source.h"
#include "stages/stage.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

class Accelerator;
class Crew;
class Renderer;

struct EngineParts {
  // Tests replace these two. Neither may change the output.
  Storage* storage = &local_storage();
  std::size_t batch_bytes = ReadOptions().batch_bytes;
  // The names and versions of the Python libraries that shape the output, for a resume to check.
  std::string libraries;
  Host* host = nullptr;  // Without one, only local files of text formats can be read.
  std::vector<StageSpec> user_stages{};  // They follow the built-in filters.
  std::string user_stages_record{};      // What tells them from others.
  Crew* crew = nullptr;                  // For --runner processes and ray.
  Renderer* renderer = nullptr;          // For conversations, unless there is no tokenizer.
  // For --device, by its value.
  std::function<std::shared_ptr<Accelerator>(const std::string&)> open_accelerator{};
};

// `tokenizer` is null to write the text.
PrepareReport prepare(const std::vector<std::string>& inputs, const std::filesystem::path& out,
                      const Tokenizer* tokenizer, const PrepareOptions& options,
                      const PrepareCallbacks& callbacks, const EngineParts& parts);

}  // namespace tokenmill
