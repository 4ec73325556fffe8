#include "engine/field_check.h"

#include "base/quoting.h"
#include "engine/bad_files.h"

namespace tokenmill {
namespace {

// A few records may lack a field that the others have.
constexpr std::size_t kLeastRecords = 20;

// Extracting pages, or fetching from a server, would cost more than the warning is worth.
bool is_cheap_to_read(const InputFile& input) {
  const bool has_pages = input.format == "warc" || input.format == "html" || input.format == "pdf";
  return !has_pages && !input.read_once && input.decoding != nullptr &&
         input.location->access == Access::kLocal;
}

}  // namespace

std::vector<std::string> doubts_about_fields(const Job& job) {
  const PrepareOptions& options = job.options;
  const InputFile& input = job.plan.inputs.front();
  const bool names_any = !options.id_field.empty() || !options.domain_field.empty();
  if (!names_any || !is_cheap_to_read(input)) return {};
  Batch batch;
  const std::string fault = fault_of(input.path, [&] {
    const auto source = open_source(input, 0, input.bytes, job.reading);
    source->read(batch);
    source->parser()->parse(batch);
  });
  if (!fault.empty() || batch.rows.size() < kLeastRecords) return {};

  std::vector<std::string> doubts;
  const auto doubt = [&](const std::string& text) {
    doubts.push_back(printable(input.path.native() + ": " + text));
  };
  const auto check = [&](const std::string& flag, const std::string& field,
                         const Column<char>& in) {
    if (field.empty() || !in.values.empty()) return;
    doubt("its first records have no field \"" + field + "\"; check " + flag +
          ", in which dots lead into objects, as in meta.source");
  };
  check("--id-field", options.id_field, batch.ids);
  check("--domain-field", options.domain_field, batch.domains);
  if (as_text(batch.domains.values).starts_with("{\"")) {
    doubt("its field \"" + options.domain_field +
          "\" holds objects, and each becomes a domain; name a field in them, as in "
          "--domain-field " +
          options.domain_field + ".source");
  }
  return doubts;
}

}  // namespace tokenmill
