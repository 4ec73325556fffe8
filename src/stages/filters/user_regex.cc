#include "stages/filters/user_regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <new>

#include "base/quoting.h"

namespace tokenmill::filters {
namespace {

constexpr std::uint32_t kMostSteps = 10'000'000;
constexpr std::size_t kStackBytes = std::size_t{64} << 20;  // Only what is used takes memory.

std::string message(int error) {
  std::array<char, 256> text{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(text.data()), text.size());
  return text.data();
}

PCRE2_SPTR units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace

UserRegex::UserRegex(std::string_view flag, const std::string& pattern)
    : name_(std::string(flag) + " '" + printable(pattern) + '\'') {
  if (pattern.empty()) throw UsageError(name_ + ": an empty pattern matches every text");
  std::uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
  // Guessing where a match can start goes wrong around atomic groups in PCRE2 10.42.
  if (pattern.find("(?>") != std::string::npos) options |= PCRE2_NO_START_OPTIMIZE;
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(units(pattern), pattern.size(), options, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) {
    throw UsageError(name_ + ": " + message(error) + ", at byte " + std::to_string(offset));
  }
  // Where this fails, pcre2_match interprets the pattern instead.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

std::string UserRegex::library() {
  std::array<char, 64> version{};
  pcre2_config(PCRE2_CONFIG_VERSION, version.data());
  const std::string with_date = version.data();
  return "PCRE2 " + with_date.substr(0, with_date.find(' '));
}

struct UserRegexSearch::State {
  Owned<pcre2_match_data> match{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  Owned<pcre2_jit_stack> stack{pcre2_jit_stack_create(32 << 10, kStackBytes, nullptr),
                               pcre2_jit_stack_free};
};

UserRegexSearch::UserRegexSearch() : state_(std::make_unique<State>()) {
  if (!state_->match || !state_->context) throw std::bad_alloc();
  pcre2_set_match_limit(state_->context.get(), kMostSteps);
  pcre2_set_heap_limit(state_->context.get(), kStackBytes >> 10);
  pcre2_jit_stack_assign(state_->context.get(), nullptr, state_->stack.get());
}

UserRegexSearch::~UserRegexSearch() = default;

bool UserRegexSearch::finds(const UserRegex& regex, std::string_view text) {
  const int result = pcre2_match(regex.code_.get(), units(text), text.size(), 0, PCRE2_NO_UTF_CHECK,
                                 state_->match.get(), state_->context.get());
  if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return result >= 0;
  if (result == PCRE2_ERROR_NOMEMORY) throw std::bad_alloc();
  throw RegexGaveUp(regex.name_ + " gave up (" + message(result) + "); make it backtrack less");
}

}  // namespace tokenmill::filters
