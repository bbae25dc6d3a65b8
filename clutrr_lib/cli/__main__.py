"""`python -m clutrr_lib.cli` is the `clutrr` command."""

import sys

from clutrr_lib.cli import main

sys.exit(main())
