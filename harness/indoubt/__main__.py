import sys

from indoubt.cli import main

sys.exit(main())
