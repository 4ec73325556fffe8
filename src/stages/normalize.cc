#include "stages/curation.h"

namespace tokenmill {

void add_repairs(Curation& /*curation*/) {}
void add_reshaping(Curation& /*curation*/) {}

}  // namespace tokenmill
