#include "stages/curation.h"

namespace tokenmill {

void add_pii(Curation& /*curation*/) {}

}  // namespace tokenmill
