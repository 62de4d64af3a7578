"""Write valid inputs for a fuzz target to start from: seeds.py loader|floats|saved|fps FOLDER"""

import sys
from pathlib import Path

import numpy as np

import canopies

target, folder = sys.argv[1:]
rng = np.random.default_rng(0)
for number in range(300):
    x = np.round(rng.normal(size=rng.integers(1, 150)) * 3, rng.integers(3))
    if target == "loader":
        result = canopies.cluster(x[: 1 + number % 40], 4, 2, distances=number % 2 == 0)
        seed = result._memberships.to_bytes()
    elif target == "saved":
        options = [{}, {"max_size": 3}, {"order": "density"}, {"tight_metric": "l1"}][number % 4]
        canopies.cluster(x[: 1 + number % 9], 4, 2, **options).save(Path(folder, "last"))
        seed = Path(folder, "last").read_bytes()[24:]
    elif target == "fps":
        lines = [f"{rng.bytes(2).hex()}\tmolecule {at}\n" for at in range(number % 5)]
        seed = "".join(["#FPS1\n", "#num_bits=16\n"][: number % 3] + lines).encode()
    else:
        choices = rng.integers(256, size=8, dtype=np.uint8)
        x = x * 10.0 ** rng.choice([0, 0, -40, -20, 20, 30]) + rng.choice([0, 0, 1e7])
        seed = choices.tobytes() + x.astype("f4" if choices[7] % 2 else "f8").tobytes()
    Path(folder, f"seed-{number}").write_bytes(seed)
