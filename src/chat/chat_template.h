#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "chat/markers.h"
#include "chat/renderer.h"

namespace tokenmill {

inline constexpr std::string_view kReasoningStart = "<think>";
inline constexpr std::string_view kReasoningEnd = "</think>";

// What lies between an answer's header and its content.
struct Opening {
  std::string_view text;
  // An empty reasoning block is not: the model is given that when it is not to reason.
  bool trained = true;
};

// A loaded template, and what a few trial conversations show of how it frames an answer.
// Shared by all threads.
class ChatTemplate {
 public:
  // Throws Error unless it renders a question and an answer.
  ChatTemplate(Renderer& renderer, const TemplateChoice& choice);

  [[nodiscard]] Renderer& renderer() const { return *renderer_; }
  [[nodiscard]] const LoadedTemplate& loaded() const { return loaded_; }
  [[nodiscard]] const Markers& markers() const { return markers_; }

  // Both take the rendering on that side of a plain answer's content.
  [[nodiscard]] Opening opening(std::string_view before) const;
  // The size of the answer's end marker, with any space before it.
  [[nodiscard]] std::size_t closing(std::string_view after) const;

  [[nodiscard]] std::string_view without_closing(std::string_view answer) const {
    return answer.substr(0, answer.size() - (answer.ends_with(closing_) ? closing_.size() : 0));
  }
  [[nodiscard]] bool closes_last_answer() const { return !closing_.empty(); }

  // The rendering of the first two messages of trial_chat().
  [[nodiscard]] const std::string& exchange() const { return exchange_; }

  // Those that it can show in some form.
  [[nodiscard]] bool shows_tools() const { return shows_tools_; }
  [[nodiscard]] bool shows_calls() const { return shows_calls_; }
  [[nodiscard]] bool shows_results() const { return shows_results_; }
  // It refuses or leaves out a result that follows a plain answer.
  [[nodiscard]] bool results_need_calls() const { return results_need_calls_; }
  // In the form that structure_glaive() gives.
  [[nodiscard]] bool takes_structured_calls() const { return takes_structured_calls_; }

  // Why it refused the first conversation that it did, for a message.
  void note_refusal(const std::string& why) const;
  [[nodiscard]] std::string refusal() const;

 private:
  [[nodiscard]] std::string render_exchange() const;
  void study_answers();
  void study_closing(std::string_view after_earlier_answer);
  void study_tools();

  Renderer* renderer_;
  LoadedTemplate loaded_;
  std::string exchange_;
  Markers markers_;
  std::string header_;                 // The generation prompt.
  std::vector<std::string> openings_;  // Seen after it.
  std::string closing_;                // Of a last answer.
  std::string earlier_tag_;            // What ends the others, if it is spelled as <...>.
  bool shows_tools_ = false;
  bool shows_calls_ = false;
  bool shows_results_ = false;
  bool results_need_calls_ = false;
  bool takes_structured_calls_ = false;
  mutable std::mutex refusal_lock_;
  mutable std::string refusal_;
};

// Up to four turns of user and assistant, whose contents are their placeholders.
std::vector<Message> trial_chat(std::size_t turns);

}  // namespace tokenmill
