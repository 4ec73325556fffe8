#include "stages/curation.h"

namespace tokenmill {

void add_text_filters(Curation& /*curation*/) {}

}  // namespace tokenmill
