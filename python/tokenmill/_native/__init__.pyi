# The native module's types, by subject. Its docstrings are in bindings/.
from ._engine import *  # noqa: F403
from ._filters import *  # noqa: F403
from ._folders import *  # noqa: F403
from ._gpu import *  # noqa: F403
from ._gpu_prepare import *  # noqa: F403
from ._gpu_reads import *  # noqa: F403
from ._loader import *  # noqa: F403
from ._minhash import *  # noqa: F403
from ._share import *  # noqa: F403
from ._stream import *  # noqa: F403
from ._tokenizer import *  # noqa: F403
from ._train import *  # noqa: F403

class Error(Exception): ...
class UsageError(Error): ...
class UnsupportedTokenizer(Error): ...
