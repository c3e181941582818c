"""Times Python tensordict on shuffled batches from a memmap folder: time_memmap.py FOLDER ORDER_FILE BATCH_ROWS."""

import json
import sys
import time

import numpy as np
import torch
from tensordict import TensorDict

folder, order_file, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
order = torch.from_numpy(np.fromfile(order_file, dtype=np.int32).astype(np.int64))
batches = order.split(size)

start = time.perf_counter()
td = TensorDict.load_memmap(folder)
opening = time.perf_counter() - start


def epoch():
    total, start = 0.0, time.perf_counter()
    for rows in batches:
        for leaf in td[rows].values(True, True):
            total += float(leaf.numpy().flat[-1])
    return (time.perf_counter() - start) / len(batches), total


(first, total), (later, _) = epoch(), epoch()
print(json.dumps({"open": opening, "first": first, "later": later, "total": total}))
