#include "tokenmill/convert.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/quoting.h"
#include "base/stoppable_storage.h"
#include "engine/checked_shard.h"
#include "engine/output_folder.h"
#include "engine/plan.h"
#include "engine/shard_format.h"
#include "engine/side_by_side.h"
#include "engine/stored_checks.h"
#include "engine/verify.h"
#include "formats/shards/llmc.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// One call of convert().
class Conversion {
 public:
  Conversion(const fs::path& source, ConvertOptions options,
             std::function<void(const Progress&)> on_progress)
      : source_{source},
        options_(std::move(options)),
        on_progress_(on_progress ? std::move(on_progress) : [](const Progress&) {}),
        before_(open_manifest(source)),
        written_(fs::last_write_time(source_.manifest())),
        after_(before_),
        kind_(options_.format.empty() ? before_.kind() : shard_kind_named(options_.format)) {
    const bool has_tokens = before_.token_bytes != 0;
    const bool has_fields = !has_tokens || !before_.option("keep_fields").empty();
    check_request(has_tokens, has_fields);
    columns_ =
        std::make_shared<Columns>(RecordShape{.tokens = token_columns(before_),
                                              .all_fields = has_fields && !options_.drop_fields,
                                              .fields = {},
                                              .text_field = {}});
    format_ = shard_format(kind_, before_.token_bytes, columns_);
    plan();
  }

  ConvertReport run(const fs::path& out) {
    if (out.empty()) throw UsageError("the output folder's name is empty");
    if (std::error_code no_such; fs::equivalent(source_.root, out, no_such)) {
      throw UsageError("a folder can't be converted in place; give another one to -o");
    }
    const auto local = stoppable(local_storage(), [this] { on_progress_(shown_); });
    OutputFolder folder(out, *local);
    if (has_template()) folder.claim_template();
    refuse_if_used(folder);
    check_source();
    sample_columns();
    // With no identity in the folder, what a killed run leaves there is cleared by the next.
    folder.clear();
    try {
      write_shards(folder);
      copy_side_files(folder);
      if (fs::last_write_time(source_.manifest()) != written_) {
        throw file_error(source_.root, "it was written again meanwhile; run the command again");
      }
      folder.finish(to_json(after_));
    } catch (...) {
      give_up(folder);
      throw;
    }
    return {.format = after_.format,
            .shards = after_.shards.size(),
            .documents = after_.counts.documents,
            .tokens = after_.counts.tokens};
  }

 private:
  [[nodiscard]] bool has_template() const { return !before_.tokenizer.template_checksum.empty(); }

  void check_request(bool has_tokens, bool has_fields) const {
    if (options_.format.empty() && !options_.merge && !options_.drop_fields) {
      throw UsageError("there is nothing to change; pass --format, --merge or --drop-fields");
    }
    if (!has_tokens && (kind_.is_flat() || options_.drop_fields)) {
      throw file_error(source_.root,
                       "it holds text, not tokens; run `tokenmill prepare` on its "
                       "shards, or keep its fields in a format of records");
    }
    // A pair's columns don't tell an answer from the untrained tokens around it.
    if (before_.training() == Training::kDpo && kind_.is_flat())
      require_flat(before_, source_.root);
    if (has_fields && kind_.is_flat() && !options_.drop_fields) {
      throw file_error(source_.root, std::string(kind_.name) + " shards can't hold its fields (" +
                                         before_.option("keep_fields") +
                                         "); pass --drop-fields to leave them out");
    }
  }

  // Names sort by folder first, so the shards to merge are next to each other.
  void plan() {
    after_.format = kind_.name;
    after_.set_option("format", json_quoted(kind_.name));
    if (options_.drop_fields) after_.set_option("keep_fields", "null");
    if (options_.merge) after_.set_option("shard_size", "null");
    after_.shards.clear();
    for (const ManifestShard& shard : before_.shards) {
      const std::string name =
          options_.merge ? fs::path(shard.name).replace_filename(shard_name(0, 0)).native()
                         : shard.name;
      if (after_.shards.empty() || after_.shards.back().name != name) {
        after_.shards.push_back({.name = name,
                                 .split = shard.split,
                                 .domain = shard.domain,
                                 .line_offset = options_.merge ? 0 : shard.line_offset,
                                 .files = {}});
        parts_.emplace_back();
      }
      parts_.back().push_back(&shard);
      after_.shards.back().documents += shard.documents;
      after_.shards.back().tokens += shard.tokens;
      if (kind_ == kLlmcShard && after_.shards.back().tokens > kMostLlmcTokens) {
        throw file_error(source_.root / name,
                         "an llmc shard holds under 2^31 tokens, and this would "
                         "have more; use smaller shards or another format");
      }
    }
  }

  void refuse_if_used(const OutputFolder& folder) const {
    const OutputFolder::Holds holds = folder.survey({source_.manifest()});
    if (options_.overwrite) return;
    if (holds != OutputFolder::Holds::kNoShards) {
      throw file_error(folder.layout().root,
                       "it holds an earlier run; choose another folder, or pass --overwrite");
    }
    folder.refuse_other_files();
  }

  // Checking is shown as the first half of the work.
  void check_source() {
    const VerifyReport report = verify_before_reading(source_.root, [this](const Progress& now) {
      shown_ = {.bytes_read = now.bytes_read / 2, .bytes_total = now.bytes_total};
      on_progress_(shown_);
    });
    if (!report.damaged.empty()) throw Error(report.damaged[0].problem);
  }

  void sample_columns() {
    std::size_t left = columns_->shape().has_fields() ? Columns::kSampleRows : 0;
    Batch batch;
    for (auto shard = before_.shards.begin(); left > 0 && shard != before_.shards.end(); ++shard) {
      for (CheckedShard reader(source_.root, before_, *shard); left > 0 && reader.read(batch);) {
        if (reader.columns() != nullptr) {
          columns_->observe_table(*reader.columns());
          left = 0;
        }
        for (std::size_t row = 0; left > 0 && row < batch.rows.size(); ++row, --left) {
          columns_->observe(batch, row);
        }
      }
    }
    columns_->settle();
  }

  void write_shards(const OutputFolder& folder) {
    const std::uint64_t bytes = stored_bytes(before_);
    const auto tick = [&] {
      const double share =
          static_cast<double>(documents_) /
          static_cast<double>(std::max<std::uint64_t>(before_.counts.documents, 1));
      shown_ = {.bytes_read = static_cast<std::uint64_t>((1 + share) / 2 * bytes),
                .bytes_total = bytes,
                .documents = documents_,
                .tokens = tokens_};
      try {
        on_progress_(shown_);
      } catch (...) {
        folder.staging().storage->interrupt();
        throw;
      }
    };
    workers_.run(parts_.size(), [&](std::size_t i) { write_shard(i, folder); }, tick);
    tick();
  }

  void write_shard(std::size_t number, const OutputFolder& folder) {
    ManifestShard& shard = after_.shards[number];
    Staging staging = folder.staging();
    staging.prefix = std::to_string(number) + '.';
    const fs::path stem = folder.layout().root / shard.name;
    const std::unique_ptr<Sink> sink = format_.new_sink(staging, stem);
    OriginsWriter origins(staging, stem, parts_[number][0]->file(".ids") != nullptr);
    Batch batch;
    for (const ManifestShard* const part : parts_[number]) {
      const auto stored = open_origins(source_.root, before_, *part);
      for (CheckedShard reader(source_.root, before_, *part); reader.read(batch);) {
        workers_.stop_if_asked();
        sink->write(batch, 0, batch.rows.size());
        for (std::size_t row = 0; row < batch.rows.size(); ++row) {
          StoredOrigin origin = stored->table().origin(reader.first() + row);
          origin.line += part->line_offset - shard.line_offset;
          origins.add(origin);
        }
        documents_ += batch.rows.size();
        tokens_ += batch.tokens.values.size();
      }
    }
    staging.storage->make_folder(stem.parent_path());
    sink->commit(shard.files);
    origins.commit(shard.files);
    staging.storage->sync_folder(stem.parent_path());
    staging.storage->sync_folder(folder.layout().root / shard.split);
  }

  void copy_side_files(const OutputFolder& folder) {
    std::vector paths{source_.rejects()};
    for (const FileSummary& log : before_.logs) paths.push_back(source_.root / log.name);
    if (before_.token_bytes != 0)
      paths.insert(paths.end(), {source_.tokenizer(), source_.config()});
    if (has_template()) paths.push_back(source_.chat_template());
    for (const fs::path& path : paths) {
      if (!fs::exists(path)) continue;
      StagedFile copy(folder.staging(), folder.layout().root / path.filename());
      for (ForwardFile file(path); file.left() > 0;)
        copy.append(file.take(ShardReader::kBatchBytes));
      const FileSummary copied = copy.commit();
      if (path == source_.config()) after_.tokenizer.config_checksum = copied.checksum;
    }
  }

  static void give_up(OutputFolder& folder) {
    try {
      folder.clear();
      folder.tidy();
    } catch (const std::exception&) {
      return;  // The first failure is the one to report, and the next run clears up.
    }
  }

  Layout source_;
  ConvertOptions options_;
  std::function<void(const Progress&)> on_progress_;
  Progress shown_;
  Manifest before_;
  fs::file_time_type written_;
  Manifest after_;
  ShardKind kind_;
  std::shared_ptr<Columns> columns_;
  ShardFormat format_;
  std::vector<std::vector<const ManifestShard*>> parts_;  // Those that make up each new shard.
  SideBySide workers_;
  std::atomic<std::uint64_t> documents_ = 0;
  std::atomic<std::uint64_t> tokens_ = 0;
};

}  // namespace

ConvertReport convert(const fs::path& source, const fs::path& out, const ConvertOptions& options,
                      const std::function<void(const Progress&)>& on_progress) {
  try {
    return Conversion(source, options, on_progress).run(out);
  } catch (const fs::filesystem_error& error) {
    throw system_failure(error.path1(), "use it", error.code().value());
  }
}

}  // namespace tokenmill
