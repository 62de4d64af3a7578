"""Draw the README's chart from the first table of benchmarks.md: python docs/draw_speed.py"""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

page = Path(__file__).with_name("benchmarks.md")
table = page.read_text("utf-8").split("| workload |")[1].split("\n\n")[0].splitlines()[2:]
rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table]
ratios = sorted((float(row[-1].rstrip("x")), row[0], row[-3]) for row in rows)

figure = Figure(figsize=(8, 4.6), layout="constrained")
ax = figure.subplots()
bars = ax.barh([name for _, name, _ in ratios], [ratio for ratio, _, _ in ratios], color="#2f7d5b")
ax.bar_label(bars, [f"{ratio:g}x {peer}" for ratio, _, peer in ratios], padding=4, fontsize=9)
ax.set(xlim=(0, 1.3 * ratios[-1][0]), xlabel="times as fast as the best peer, on two cores")
ax.margins(y=0.01)
ax.spines[["top", "right"]].set_visible(False)
path = page.with_name("speed.png")
figure.savefig(path, dpi=100)
Image.open(path).quantize(64).save(path, optimize=True)
