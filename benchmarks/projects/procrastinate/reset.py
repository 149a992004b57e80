import os

import psycopg
from procrastinate.schema import SchemaManager

with psycopg.connect(os.environ["DATABASE_URL"]) as db:
    db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    db.execute(SchemaManager.get_schema())
