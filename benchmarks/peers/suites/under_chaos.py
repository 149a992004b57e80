"""`under_chaos.py FAULT` puts agentraas-chaos before the fake, and has it run a client that retries."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from deployment.service import Service
from fake import Fake

if url := os.environ.get("AGENTRAAS_CHAOS_URL"):
    with closing(Service(json.loads(os.environ["SERVICES"])[0], url).start()) as service:
        for key in "aab" if service.family == "cashier" or "orders" in service.design else "aa":
            service.submit(key)
            service.settled(key)
        service.be_quiet()
else:
    chaos = [Path(sys.executable).with_name("agentraas-chaos"), "--upstream", Fake().url, "--port", "0"]
    sys.exit(subprocess.call([*chaos, "--fault", sys.argv[1], "--", sys.executable, __file__]))
