"""Draw the README's picture: python docs/draw_canopies.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import canopies

rng = np.random.RandomState(3)
means = np.array([[0, 0], [4.2, 1.2], [1.4, 4.4], [6.4, 5.0]])
points = means[rng.randint(4, size=260)] + rng.normal(scale=0.75, size=(260, 2))
result = canopies.cluster(points, t1=3.1, t2=2.3, seed=2)

figure = Figure(figsize=(10, 3.5), layout="constrained")
titles = {1: "The first canopy", 2: "The second", len(result): f"All {len(result)}"}
for ax, (upto, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
    canopies.plot(result, points, upto=upto, ax=ax).set(title=title, xticks=[], yticks=[])
path = Path(__file__).with_name("canopies.png")
figure.savefig(path, dpi=110)
Image.open(path).quantize(128).save(path, optimize=True)
