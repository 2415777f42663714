"""A seeded source table, with the events that change it."""

import random
from datetime import UTC, datetime, timedelta

from stack.rows import canonical

START = datetime(2024, 3, 1, tzinfo=UTC)
SHAPE = ("--key=id", "--order-by=seq", "--op-column=op", "--event-time=ts")


class Source:
    """Each batch of events takes one hour, and goes to the changelog as one commit."""

    def __init__(self, tidemark, changelog):
        self.tidemark, self.changelog = tidemark, changelog
        self.random, self.seq, self.hours = random.Random(1), 0, 0
        self.live, self.deleted = {}, set()

    def change(self, count=60):
        events = []
        for _ in range(count):
            self.seq += 1
            key, op, city = self.random.randrange(100), self.random.choice("uuud"), self.random.choice("ABC")
            events.append({"op": op, "id": key, "seq": self.seq, "city": city})
            if op == "d":
                self.live.pop(key, None)
                self.deleted.add(key)
            else:
                self.live[key] = (key, self.seq, city)
                self.deleted.discard(key)
        self.hours += 1
        self._append(events, self.watermark)
        return events

    def redeliver_deleted(self):
        """Append an old version of each deleted row, which only its tombstone keeps out."""
        self._append([{"op": "u", "id": key, "seq": 0, "city": "old"} for key in self.deleted], START.isoformat())
        return len(self.deleted)

    def _append(self, events, time):
        stamped = [event | {"ts": time} for event in events]
        self.tidemark.append(self.changelog, stamped, "--event-time=ts", "--window=1")

    @property
    def watermark(self):
        return f"{START + timedelta(hours=self.hours):%Y-%m-%dT%H:%M:%SZ}"

    def first_flags(self):
        return (f"--changelog={self.changelog}", *SHAPE)

    def rows(self):
        return canonical(self.live.values())

    def check(self, spark, base, *unchecked):
        """Spark reads the source's rows from the base, and tidemark's checker agrees."""
        assert spark.rows(f"SELECT id, seq, city FROM {self.tidemark.catalog.name}.{base}") == self.rows()
        self.tidemark.verify(base, *unchecked)


def merge_into(spark, base, changelog, columns, after=0):
    """The job that tidemark replaces: apply each key's last event."""
    values = ", ".join(f"e.{column}" for column in columns)
    spark.sql(f"""
        MERGE INTO {base} b
        USING (SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY seq DESC) AS n
                              FROM {changelog} WHERE seq > {after}) WHERE n = 1) e
        ON b.id = e.id
        WHEN MATCHED AND e.op = 'd' THEN DELETE
        WHEN MATCHED THEN UPDATE SET {", ".join(f"{column} = e.{column}" for column in columns)}
        WHEN NOT MATCHED AND e.op != 'd' THEN INSERT ({", ".join(columns)}) VALUES ({values})""")
