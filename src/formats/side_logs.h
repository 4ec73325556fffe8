#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tokenmill {

// The JSON Lines files beside the manifest that tell of records which are not in the shards.
enum SideLog : std::uint8_t { kRejectsLog, kExamplesLog, kDuplicatesLog, kDroppedLog };

inline constexpr std::array kSideLogs{kRejectsLog, kExamplesLog, kDuplicatesLog, kDroppedLog};
inline constexpr auto kSideLogNames =
    std::to_array<std::string_view>({"rejects", "drop-examples", "duplicates", "dropped"});

template <typename T>
using BySideLog = std::array<T, kSideLogs.size()>;

}  // namespace tokenmill
