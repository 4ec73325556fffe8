#include "stages/curation.h"

namespace tokenmill {

void add_decontamination(Curation& /*curation*/) {}

}  // namespace tokenmill
