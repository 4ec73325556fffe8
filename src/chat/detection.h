#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

inline constexpr std::size_t kSchemaSampleRows = 100;
inline constexpr std::string_view kPlainTextSchema = "text";

// The top-level fields that a known schema needs. A record with none of them is no conversation.
std::vector<std::string> telling_fields();

// A warning for each of the fields that none of these JSON objects has.
std::vector<std::string> doubts_about(const std::vector<std::string>& fields,
                                      std::span<const std::string> records,
                                      const std::filesystem::path& path);

// The name of the schema that these JSON objects have, or kPlainTextSchema. `task` is --task.
// Throws Error, naming `path`, if several fit, or if `task` asks for conversations and none does.
std::string detect_schema(std::span<const std::string> records, std::string_view task,
                          const std::filesystem::path& path);

}  // namespace tokenmill
