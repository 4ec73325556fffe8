#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

// The values of --set. Every step asks for all of its keys, whether it runs or not, so that a
// misspelled key can be told from an idle one. A bad value throws UsageError.
class Settings {
 public:
  // The keys of one step: STEP.KEY.
  class Group {
   public:
    double number(std::string_view key, double otherwise, double least, double most);
    double share(std::string_view key, double otherwise) { return number(key, otherwise, 0, 1); }
    std::uint64_t count(std::string_view key, std::uint64_t otherwise, std::uint64_t least = 0,
                        std::uint64_t most = std::uint64_t{1} << 53);
    bool flag(std::string_view key, bool otherwise);
    // A value has no comma in it.
    std::string text(std::string_view key, std::string otherwise);

   private:
    friend Settings;
    Group(Settings& settings, std::string_view step, bool runs)
        : settings_(&settings), prefix_(std::string(step) + '.'), runs_(runs) {}

    const std::string* find(std::string_view key);
    [[noreturn]] void refuse(std::string_view key, const std::string& expected);

    Settings* settings_;
    std::string prefix_;
    bool runs_;
  };

  // Of two values for a key, the later counts.
  explicit Settings(const std::vector<std::string>& given);

  Group of(std::string_view step, bool runs) { return {*this, step, runs}; }

  // Once all steps have asked.
  void refuse_unknown() const;
  [[nodiscard]] const std::vector<std::string>& idle_keys() const { return idle_; }
  // KEY=VALUE, sorted.
  [[nodiscard]] std::vector<std::string> in_effect() const;

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> known_;
  std::vector<std::string> idle_;
};

}  // namespace tokenmill
