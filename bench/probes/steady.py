"""steady.py calls|mixed: prints the milliseconds of CPU time that a fixed amount of work takes."""

import collections
import json
import re
import sys
import time
from typing import Any, Callable

WORDS = re.compile(r"\w+")


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def make_record(number: int) -> dict[str, Any]:
    tags = [f"tag{number * factor % 97}" for factor in range(8)]
    return {"id": number, "text": " ".join(tags), "score": number * 7919 % 1000}


def mixed() -> object:
    """Builds, encodes, parses, counts and sorts records, as an ordinary script does."""
    records = json.loads(json.dumps([make_record(number) for number in range(5000)]))
    counts: collections.Counter[str] = collections.Counter()
    for record in records:
        for word in WORDS.findall(record["text"]):
            counts[word.upper()] += record["score"]
    return sorted(records, key=lambda record: int(record["score"])), counts.most_common(3)


def time_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


WORKLOADS: dict[str, Callable[[], object]] = {"calls": lambda: fibonacci(26), "mixed": mixed}
print(min(time_ms(WORKLOADS[sys.argv[1]]) for _ in range(12)))
