#include "stages/curation.h"

namespace tokenmill {

void add_classifiers(Curation& /*curation*/) {}

}  // namespace tokenmill
