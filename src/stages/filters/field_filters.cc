#include "stages/curation.h"

namespace tokenmill {

void add_field_filters(Curation& /*curation*/) {}

}  // namespace tokenmill
