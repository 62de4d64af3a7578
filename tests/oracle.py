"""Canopy clustering in plain Python: the specification that the core must equal."""

import math
import operator


def total(terms):
    """From first to last. The built-in `sum` compensates for rounding from Python 3.12 on."""
    result = 0.0
    for term in terms:
        result += term
    return result


def euclidean(a, b):
    return math.sqrt(total((x - y) * (x - y) for x, y in zip(a, b, strict=True)))


def manhattan(a, b):
    return total(abs(x - y) for x, y in zip(a, b, strict=True))


def chebyshev(a, b):
    return max(abs(x - y) for x, y in zip(a, b, strict=True))


def cosine(a, b):
    ab, aa, bb = (total(map(operator.mul, u, v)) for u, v in ((a, b), (a, a), (b, b)))
    if aa == 0 or bb == 0:
        return 1.0
    return min(max(1 - ab / math.sqrt(aa * bb), 0.0), 2.0)


def haversine_km(a, b):
    def haversine(degrees):
        sine = math.sin(math.radians(abs(degrees)) / 2)
        return sine * sine

    cosines = math.cos(math.radians(a[0])) * math.cos(math.radians(b[0]))
    east = math.fmod(a[1], 360) - math.fmod(b[1], 360)
    root = math.sqrt(haversine(a[0] - b[0]) + cosines * haversine(east))
    return 2 * 6371.0088 * math.asin(min(root, 1.0))


def jaccard(a, b):
    a, b = ({column for column, value in enumerate(row) if value} for row in (a, b))
    return len(a ^ b) / len(a | b) if a | b else 0.0


def hamming(a, b):
    return sum(x != y for x, y in zip(a, b, strict=True)) / len(a)


def levenshtein(a, b):
    edits = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        diagonal, edits[0] = edits[0], i
        for j, y in enumerate(b, 1):
            best = min(edits[j] + 1, edits[j - 1] + 1, diagonal + (x != y))
            diagonal, edits[j] = edits[j], best
    return float(edits[-1])


def canopies(rows, t1, t2, metric, order, members="all", inclusive=False, tight=None):
    """Yield (center, members, core, distances). `tight` is a second (rows, metric)."""
    inside = operator.le if inclusive else operator.lt
    tight_rows, tight_metric = tight or (rows, metric)
    candidates = set(order)
    for center in order:
        if center not in candidates:
            continue
        eligible = range(len(rows)) if members == "all" else sorted(candidates)
        distance = {i: 0.0 if i == center else metric(rows[center], rows[i]) for i in eligible}
        joined = [i for i in eligible if i == center or inside(distance[i], t1)]
        core = [
            i
            for i in joined
            if i in candidates
            and (i == center or inside(tight_metric(tight_rows[center], tight_rows[i]), t2))
        ]
        candidates.difference_update(core)
        yield center, joined, core, [distance[i] for i in joined]


def nearest(rows, centers, metric):
    """For each row, (distance, position) of its nearest center. Ties go to the first."""
    return [min((metric(center, row), at) for at, center in enumerate(centers)) for row in rows]
