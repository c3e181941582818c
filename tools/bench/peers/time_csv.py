"""Times pandas.read_csv on each file that is named, and prints the least seconds of three runs and the rows."""

import json
import sys
import time

import pandas


def measure(path):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        rows = len(pandas.read_csv(path))
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "rows": rows}


print(json.dumps([measure(path) for path in sys.argv[1:]]))
