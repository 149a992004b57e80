import os
import sys
from pathlib import Path

# The examples start `python`, which must be the one that has their dependencies.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
