#include "formats/origins.h"

#include "base/bytes.h"
#include "base/quoting.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

struct Entry {
  std::uint64_t input;
  std::uint64_t line;
  std::uint64_t id_end;
};

Error damaged_origins(const std::filesystem::path& path) {
  return file_error(path, "the origins are damaged; restore them, or prepare the folder again");
}

}  // namespace

OriginsWriter::OriginsWriter(const Staging& staging, const std::filesystem::path& stem,
                             bool with_ids)
    : origins_(staging, stem.native() + ".origins") {
  if (with_ids) ids_.emplace(staging, stem.native() + ".ids");
}

void OriginsWriter::write(const Batch& batch, std::size_t begin, std::size_t end,
                          std::uint64_t input, std::uint64_t lines_before) {
  for (std::size_t row = begin; row < end; ++row) {
    if (batch.rows[row].dropped != nullptr) continue;
    if (ids_) ids_->append(as_text(batch.ids.slice(row, row + 1)));
    const Entry entry{.input = input,
                      .line = lines_before + batch.rows[row].line + 1,
                      .id_end = ids_ ? ids_->size() : 0};
    origins_.append(bytes_of(&entry));
  }
}

void OriginsWriter::commit(std::vector<FileSummary>& files) {
  files.push_back(origins_.commit());
  if (ids_) files.push_back(ids_->commit());
}

OriginsReader::OriginsReader(const std::filesystem::path& stem, bool with_ids,
                             std::uint64_t documents, std::uint64_t inputs)
    : path_(stem.native() + ".origins"), origins_(path_), inputs_(inputs) {
  if (with_ids) ids_.emplace(stem.native() + ".ids");
  if (origins_.bytes().size() / sizeof(Entry) != documents) throw damaged_origins(path_);
}

StoredOrigin OriginsReader::origin(std::uint64_t index) const {
  const auto entry_at = [this](std::uint64_t i) {
    return number_at<Entry>(origins_.bytes(), i * sizeof(Entry));
  };
  const Entry entry = entry_at(index);
  const std::uint64_t id_begin = index == 0 ? 0 : entry_at(index - 1).id_end;
  const std::string_view ids = ids_ ? ids_->bytes() : "";
  if (entry.input >= inputs_ || id_begin > entry.id_end || entry.id_end > ids.size()) {
    throw damaged_origins(path_);
  }
  const std::string_view id = ids.substr(id_begin, entry.id_end - id_begin);
  if (!utf8::is_valid(id)) throw damaged_origins(path_);
  return {.input = entry.input, .line = entry.line, .id = id};
}

}  // namespace tokenmill
