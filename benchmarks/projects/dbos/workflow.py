"""A DBOS workflow whose one step charges a card. A second run recovers it by its id."""

import sys

from dbos import DBOS, SetWorkflowID
from payments import SETUP, charge

data, order = sys.argv[1:]
DBOS(config={"name": "shop", "system_database_url": f"sqlite:///{data}/dbos.db"})
retries = {"retries_allowed": True, "max_attempts": 10, "interval_seconds": 0.1, "backoff_rate": 1}
pay = DBOS.step(**retries if SETUP == "corrected" else {})(charge)


@DBOS.workflow()
def checkout(order):
    pay(order, 2500)


DBOS.launch()
try:
    with SetWorkflowID(order):
        checkout(order)
finally:
    DBOS.destroy()
