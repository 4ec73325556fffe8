#include "stages/filters/fixed_forms.h"

#include <algorithm>
#include <sstream>
#include <vector>

namespace tokenmill::filters {
namespace {

std::vector<std::string> list(const char* words) {
  std::vector<std::string> items;
  std::istringstream stream(words);
  for (std::string word; stream >> word;) items.push_back(word);
  return items;
}

}  // namespace

const FixedForms& FixedForms::table() {
  static const FixedForms forms;
  return forms;
}

FixedForms::FixedForms() {
  const auto contract = [this](const char* stems, const char* endings) {
    for (const std::string& stem : list(stems)) {
      for (const std::string& ending : list(endings)) add_contraction(stem, ending);
    }
  };
  contract("i", "'m 'd 'll 've");
  contract("you we they these those", "'re 'd 'll 've");
  contract("he she it this that", "'s 'd 'll");
  contract("there who what when where why how", "'s 're 'd 'll 've");
  contract("could should would might must", "n't 've");
  contract("is are was were ai do does did has have had ca wo sha may need ought dare", "n't");
  add_in_both_cases("can", "not");
  add_in_both_cases("gon", "na");
  add_in_both_cases("got", "ta");

  for (const char* group : {
           "Mr Mrs Ms Messrs Dr Prof Rev Gen Adm Gov Sen Rep Jr St Mt Ph.D",
           "Inc Ltd Corp Co co Bros vs e.g E.g i.e I.e a.m p.m",
           "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec",
           "Ala Ariz Calif Colo Conn Fla Ga Ill Ind Ky La Mass Md Mich Minn Mo Ore Pa Tenn Va Wash",
       }) {
    for (const std::string& abbreviation : list(group)) add(abbreviation + '.');
  }
  for (char letter = 'a'; letter <= 'z'; ++letter) add({letter, '.'});
  for (const std::string& form : list("'s ’s 'S ’S 'em ’em '' and/or w/o C++ <3 ^_^ (: ): =)")) {
    add(form);
  }
  for (const std::string& eyes : list(": :- ; ;-")) {
    for (const std::string& mouth : list(") D")) add(eyes + mouth);
  }
  for (const std::string& eyes : list(": :-")) {
    for (const std::string& mouth : list("( )) ))) P p / | *")) add(eyes + mouth);
  }
}

void FixedForms::add(const std::string& first, const std::string& second) {
  const std::string form = first + second;
  const std::string padded = form + std::string(8, ' ');
  sketch_.set(slot_of({padded.data(), form.size()}));
  first_sizes_.emplace(form, first.size());
}

void FixedForms::add_in_both_cases(std::string first, const std::string& second) {
  add(first, second);
  first[0] = static_cast<char>(first[0] - 'a' + 'A');
  add(first, second);
}

void FixedForms::add_contraction(const std::string& stem, const std::string& ending) {
  const auto with = [&ending](const char* apostrophe) {
    return std::string(ending).replace(ending.find('\''), 1, apostrophe);
  };
  add_in_both_cases(stem, ending);
  add_in_both_cases(stem, with("’"));
  // People leave the apostrophe out, but that may spell another word.
  static const std::vector<std::string> other_words =
      list("its ill well were hell shell shed whore");
  if (std::ranges::find(other_words, stem + with("")) == other_words.end()) {
    add_in_both_cases(stem, with(""));
  }
}

std::optional<std::size_t> FixedForms::look_up(std::string_view form) const {
  if (form.size() > kLongest) return std::nullopt;
  const auto found = first_sizes_.find(std::string(form));
  return found == first_sizes_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tokenmill::filters
