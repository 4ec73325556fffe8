#include "base/shared_text.h"

#include "base/huge_array.h"
#include "base/read_file.h"

namespace tokenmill {

SharedText::SharedText(std::string text) {
  const std::size_t size = text.size();
  text.append(kPadding, '\0');
  const auto kept = std::make_shared<const std::string>(std::move(text));
  text_ = {kept->data(), size};
  owner_ = kept;
}

SharedText SharedText::read(const std::filesystem::path& path) {
  SharedText text;
  read_file(path, [&text](std::size_t size) {
    // Faulting in small pages would take longer than reading.
    const auto kept = std::make_shared<HugeArray<char>>(size + kPadding);
    text.text_ = {kept->data(), size};
    text.owner_ = kept;
    return kept->data();
  });
  return text;
}

}  // namespace tokenmill
