import sys

from tokenmill._cli import main

sys.exit(main())
