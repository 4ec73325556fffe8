#include "formats/origins.h"

#include <tuple>
#include <utility>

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
  return damaged(path, "its origins are damaged");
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
    add({.input = input,
         .line = lines_before + batch.rows[row].line + 1,
         .id = ids_ ? as_text(batch.ids.slice(row, row + 1)) : ""});
  }
}

void OriginsWriter::add(const StoredOrigin& origin) {
  if (ids_) ids_->append(origin.id);
  const Entry entry{.input = origin.input, .line = origin.line, .id_end = ids_ ? ids_->size() : 0};
  origins_.append(bytes_of(&entry));
}

void OriginsWriter::commit(std::vector<FileSummary>& files) {
  files.push_back(origins_.commit());
  if (ids_) files.push_back(ids_->commit());
}

OriginsTable::OriginsTable(std::filesystem::path path, std::string_view origins,
                           std::string_view ids, std::uint64_t documents, std::uint64_t inputs)
    : path_(std::move(path)), origins_(origins), ids_(ids), inputs_(inputs) {
  if (origins.size() % sizeof(Entry) != 0 || origins.size() / sizeof(Entry) != documents) {
    throw damaged_origins(path_);
  }
}

StoredOrigin OriginsTable::origin(std::uint64_t index) const {
  const auto entry_at = [this](std::uint64_t i) {
    return number_at<Entry>(origins_, i * sizeof(Entry));
  };
  const Entry entry = entry_at(index);
  const std::uint64_t id_begin = index == 0 ? 0 : entry_at(index - 1).id_end;
  if (entry.input >= inputs_ || entry.line == 0 || id_begin > entry.id_end ||
      entry.id_end > ids_.size()) {
    throw damaged_origins(path_);
  }
  const std::string_view id = ids_.substr(id_begin, entry.id_end - id_begin);
  if (!utf8::is_valid(id)) throw damaged_origins(path_);
  return {.input = entry.input, .line = entry.line, .id = id};
}

std::map<std::uint64_t, std::uint64_t> OriginsTable::check(bool in_input_order) const {
  std::map<std::uint64_t, std::uint64_t> documents;
  StoredOrigin last;
  std::size_t id_bytes = 0;
  for (std::uint64_t i = 0; i < origins_.size() / sizeof(Entry); ++i) {
    const StoredOrigin next = origin(i);
    // Several records can start on one line.
    if (in_input_order && std::tie(next.input, next.line) < std::tie(last.input, last.line)) {
      throw damaged_origins(path_);
    }
    ++documents[next.input];
    id_bytes += next.id.size();
    last = next;
  }
  if (id_bytes != ids_.size()) throw damaged_origins(path_);
  return documents;
}

OriginsReader::OriginsReader(const std::filesystem::path& stem, bool with_ids,
                             std::uint64_t documents, std::uint64_t inputs)
    : origins_(stem.native() + ".origins"),
      ids_(with_ids ? std::make_unique<MappedFile>(stem.native() + ".ids") : nullptr),
      table_(stem.native() + ".origins", origins_.bytes(), ids_ ? ids_->bytes() : "", documents,
             inputs) {}

}  // namespace tokenmill
