#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chat/conversation.h"
#include "tokenizer/model.h"

namespace tokenmill {

struct TemplateChoice {
  const TokenizerFiles* files = nullptr;
  std::string option;  // --chat-template
  // For a tokenizer whose config doesn't name them. Empty if there is none.
  std::string bos;
  std::string eos;
  bool eos_wins = false;  // It is --eos.
};

struct LoadedTemplate {
  std::string name;    // For messages.
  std::string source;  // What the folder keeps as chat_template.jinja.
  // "NAME VERSION" of all that shapes a rendering, with commas between them.
  std::string libraries;
  bool is_file = false;
};

// Runs a jinja2 template: python/tokenmill/_chat is one. Any thread may call render().
class Renderer {
 public:
  virtual ~Renderer() = default;

  // Once, and first. Throws UsageError if there is no template, and Error if it is unsound.
  virtual LoadedTemplate load(const TemplateChoice& choice) = 0;
  // Takes a JSON array of [messages, tools, mode]. Gives, for each, a count of strings and then
  // each as its size and its bytes, with 32-bit numbers. They are the members of a Rendering.
  virtual std::string render(std::string_view requests) = 0;
};

enum class RenderMode : std::uint8_t {
  kWhole,
  kGenerationPrompt,  // It ends with the start of an answer.
  // The contents that aren't empty are placeholders. If the template does the same with any text
  // in their place that meets some conditions, the rendering names those.
  kSymbolic,
};

struct Rendering {
  enum class Kind : char { kText = 't', kRefused = 'r', kProven = 'p' };

  Kind kind = Kind::kText;
  std::string text;  // Or else why the template refused.
  // The conditions for kProven: no content is blank or has a needle in it, and those of the
  // messages that have a '1' in `bare` have no white space at either end.
  std::string bare;
  std::vector<std::string> needles;

  [[nodiscard]] bool refused() const { return kind == Kind::kRefused; }
};

// Conversations to be rendered in one call.
class RenderRequests {
 public:
  void add(std::span<const Message> messages, std::string_view tools,
           RenderMode mode = RenderMode::kWhole);
  [[nodiscard]] std::size_t bytes() const { return json_.size(); }
  // In order. It is then empty again.
  std::vector<Rendering> send(Renderer& renderer);

 private:
  Buffer<char> json_;
};

}  // namespace tokenmill
