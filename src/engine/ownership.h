#pragma once

#include <filesystem>

#include "engine/layout.h"
#include "tokenmill/error.h"

// Tells the files that tokenmill wrote in an output folder from the user's of the same names.

namespace tokenmill {

// Whether some version of tokenmill wrote it.
bool holds_our_manifest(const Layout& layout, Storage& storage);

// `tokenmill report` signs its page, which a new run makes stale.
bool holds_our_page(const Layout& layout, Storage& storage);

Error in_the_way(const std::filesystem::path& file);

// `record` is a manifest or an identity.
bool names_template(Storage& storage, const std::filesystem::path& record);

// People add tokenizer files to a folder, and edit the config or the template. With no `record`,
// the files are those that clear() or a conversion was stopped at.
void refuse_users_tokenizer(const Layout& layout, Storage& storage,
                            const std::filesystem::path& record, bool with_template);

// A finished run's manifest lists its logs, so another file under such a name is the user's.
void refuse_users_logs(const Layout& layout, Storage& storage);

}  // namespace tokenmill
