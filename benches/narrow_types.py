"""Times one run on the same pixels in each dtype that is read in place, with its working memory."""

from __future__ import annotations

from timing import best_time  # isort: skip

import datasets
import numpy as np
from footprint import in_fresh_process, memory, reset_peak

import canopies


def measure(dtype: str) -> str:
    x = datasets.images()
    x = (x - 128 if dtype == "int8" else x).astype(dtype)
    before = reset_peak()
    result = canopies.cluster(x, 1500, 1300, progress=False)
    working = memory("VmHWM") - before - result.nbytes
    seconds, _ = best_time(lambda: canopies.cluster(x, 1500, 1300, progress=False))
    megabytes = f"{x.nbytes / 1e6:.0f} | {working / 1e6:.0f}"
    return f"| {dtype} | {len(result):,} | {seconds:.2f} | {megabytes} |"


if __name__ == "__main__":
    print("| dtype | canopies | seconds | input, MB | working memory, MB |\n|---|--:|--:|--:|--:|")
    for dtype in (np.float32, np.float16, np.int8, np.uint8):
        print(in_fresh_process(measure, dtype.__name__), flush=True)
