#include "chat/renderer.h"

#include "base/bytes.h"
#include "base/utf8.h"

namespace tokenmill {

void RenderRequests::add(std::span<const Message> messages, std::string_view tools,
                         RenderMode mode) {
  json_.append(std::string_view(json_.empty() ? "[[" : ",["));
  append_messages(messages, false, json_);
  json_.push_back(',');
  json_.append(tools.empty() ? "null" : tools);
  json_.append(',' + std::to_string(static_cast<int>(mode)) + ']');
}

std::vector<Rendering> RenderRequests::send(Renderer& renderer) {
  std::vector<Rendering> renderings;
  if (json_.empty()) return renderings;
  json_.push_back(']');
  const std::string reply = renderer.render(as_text(json_));
  json_.clear();

  std::size_t at = 0;
  const auto number = [&] {
    at += sizeof(std::uint32_t);
    return number_at<std::uint32_t>(reply, at - sizeof(std::uint32_t));
  };
  const auto text = [&] {
    const std::size_t size = number();
    at += size;
    return reply.substr(at - size, size);
  };
  while (at < reply.size()) {
    const std::size_t count = number();
    Rendering& rendering = renderings.emplace_back();
    rendering.kind = static_cast<Rendering::Kind>(text().at(0));
    rendering.text = text();
    // A template can spell a lone surrogate.
    if (!utf8::is_valid(rendering.text)) rendering.text = utf8::repaired(rendering.text);
    if (count > 2) rendering.bare = text();
    for (std::size_t i = 3; i < count; ++i) rendering.needles.push_back(text());
  }
  return renderings;
}

}  // namespace tokenmill
