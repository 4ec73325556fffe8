#include "stages/curation.h"

namespace tokenmill {

void add_language(Curation& /*curation*/) {}

}  // namespace tokenmill
