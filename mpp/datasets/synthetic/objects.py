"""Seeded composite objects with class and part labels.

This module holds the catalogue and the mostly round objects; the rest are in `furniture`.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np

from mpp.datasets.synthetic.furniture import bed, bookshelf, chair, sofa, table, toilet
from mpp.datasets.synthetic.surfaces import Surface, arc, cylinder, join, revolve, rod, slab


def lamp(rng: np.random.Generator) -> dict[str, Surface]:
    style = str(rng.choice(["floor", "table", "desk"]))
    if style == "floor":
        z, foot, radius, pole = rng.uniform((1.3, 0.12, 0.15, 0.012), (1.8, 0.19, 0.27, 0.02))
    else:
        z, foot, radius, pole = rng.uniform((0.38, 0.06, 0.09, 0.007), (0.6, 0.1, 0.16, 0.012))
    # The shade hangs from the origin. Its closed top is what joins it to the pole.
    drop, t = radius * rng.uniform(0.8, 1.4), np.linspace(0, np.pi / 2, 6)
    if rng.random() < 0.35:  # a dome
        shade = revolve(np.stack([radius * np.sin(t), drop * (np.cos(t) - 1)], axis=1))
    else:  # anything from a cone to a drum
        shade = revolve([(0, 0), (radius * rng.uniform(0.2, 1), 0), (radius, -drop)])
    base = cylinder(foot, (0, 2 * pole))
    if style == "desk":  # a jointed arm reaching forwards
        elbow = (0, z * rng.uniform(0.05, 0.3), z * rng.uniform(0.65, 0.9))
        head = (0, -z * rng.uniform(0.2, 0.5), z)
        arm = join([rod((0, 0, 2 * pole), elbow, pole), rod(elbow, head, pole)])
        # Tilted more than the forearm slopes, so that the arm stays outside the shade.
        tilt = np.arctan2(z - elbow[2], elbow[1] - head[1]) + rng.uniform(0.15, 0.45)
        shade = shade.scaled(0.65, 0.65, 0.8).tilted(tilt).moved(*head)
        return {"base": base, "pole": arm, "shade": shade}
    rise = 2 * pole
    if style == "table" and rng.random() < 0.6:  # a vase for a base
        rise, belly = 0.85 * (z - drop), rng.uniform(0.3, 0.6)
        profile = [(0, 0), (0.6, 0), (1, belly), (0.7, belly + 0.25), (0.25, 1), (0, 1)]
        base = revolve(profile).scaled(foot, foot, rise)
    return {"base": base, "pole": rod((0, 0, rise), (0, 0, z), pole), "shade": shade.moved(z=z)}


def mug(rng: np.random.Generator) -> dict[str, Surface]:
    radius, height, taper, belly = rng.uniform((0.034, 0.07, 0.65, -0.06), (0.05, 0.13, 1.1, 0.2))
    t = np.linspace(0, 1, 7)
    r, z = radius * (taper + (1 - taper) * t + belly * np.sin(np.pi * t)), height * t
    outside, inside = np.stack([r, z], axis=1), np.stack([r - 0.004, z.clip(0.006)], axis=1)
    body = revolve([(0, 0), *outside, *inside[::-1], (0, 0.006)])
    # The handle is on the +x side. Both of its ends must land on the wall, which may slope.
    middle, half = height * rng.uniform((0.48, 0.28), (0.55, 0.37))
    low, high = np.interp([middle - half, middle + half], z, r - 0.002)
    tube = rng.uniform(0.004, 0.007)
    if rng.random() < 0.3:  # squared off
        x = r.max() + rng.uniform(0.02, 0.032)
        path = [(low, -half), (x, -0.7 * half), (x, half), (high, half)]
        handle = join(rod((a, 0, b), (c, 0, d), tube) for (a, b), (c, d) in pairwise(path))
    else:
        slope = np.arctan2(high - low, 2 * half)
        handle = arc(half / np.cos(slope), tube, -np.pi / 2 - slope, np.pi / 2 - slope)
        handle = handle.scaled(y=rng.uniform(1, 1.6)).moved(x=(low + high) / 2)
    return {"body": body, "handle": handle.moved(z=middle)}


def bottle(rng: np.random.Generator) -> dict[str, Surface]:
    radius, mouth, height = rng.uniform((0.028, 0.011, 0.18), (0.052, 0.019, 0.34))
    shoulder = height * rng.uniform(0.48, 0.72)
    throat = shoulder + (height - shoulder) * rng.uniform(0.3, 0.85)
    t = np.linspace(0, 1, 7)
    bulge = rng.choice([0, -0.2, 0.3], p=[0.5, 0.25, 0.25])  # straight, waisted or flask
    wall = np.stack([radius * (1 + bulge * np.sin(np.pi * t) ** 2), shoulder * t], axis=1)
    ease = (1 + np.cos(np.pi * t ** rng.uniform(0.8, 2))) / 2  # from sloping to square shoulders
    curve = np.stack([mouth + (radius - mouth) * ease, shoulder + (throat - shoulder) * t], axis=1)
    parts = {
        "body": revolve([(0, 0), *wall, *curve[1:]]),
        "neck": revolve([(mouth, throat), (mouth, height)]),
    }
    if rng.random() < 0.75:
        parts["cap"] = cylinder(mouth + 0.002, (height, height + rng.uniform(0.012, 0.028)))
    return parts


def _wing(span: float, chord: float, taper: float, sweep: float, rise: float) -> np.ndarray:
    """Corners (4, 3) of a wing along +x whose root's leading edge is at the origin."""
    tip = np.array([span, span * sweep, span * rise])
    return np.array([(0, 0, 0), tip, np.add(tip, (0, taper * chord, 0)), (0, chord, 0)])


def airplane(rng: np.random.Generator) -> dict[str, Surface]:
    # Built one unit long with the nose at the origin, then scaled to metres.
    radius, nose, cone = rng.uniform((0.04, 0.1, 0.6), (0.065, 0.2, 0.78))
    profile = [
        (0, 0),
        (0.5, 0.2 * nose),
        (0.85, 0.6 * nose),
        (1, nose),
        (1, cone),
        (0.3, 1),
        (0, 1),
    ]
    body = revolve(profile).scaled(radius, radius).tilted(np.pi / 2)
    style = str(rng.choice(["straight", "swept", "delta"], p=[0.3, 0.5, 0.2]))
    length, span, chord, taper, sweep = rng.uniform(
        *{
            "straight": ((8, 0.5, 0.13, 0.5, 0), (25, 0.68, 0.19, 0.9, 0.08)),
            "swept": ((25, 0.4, 0.17, 0.2, 0.35), (65, 0.55, 0.25, 0.4, 0.7)),
            "delta": ((13, 0.26, 0.48, 0.05, 1.4), (20, 0.33, 0.56, 0.12, 1.6)),
        }[style]
    )
    y, z, rise = rng.uniform((0.3, -0.6 * radius, 0), (0.4, 0.6 * radius, 0.1))
    thick = 0.008
    wing = slab(_wing(span, chord, taper, sweep, rise), (0, 0, thick)).moved(y=y, z=z)
    height, rake = rng.uniform((0.14, 0.3), (0.21, 0.8))
    # The fin is a wing with x and z swapped.
    tail = [slab(_wing(height, 0.16, 0.5, rake, 0)[:, ::-1], (thick, 0, 0)).moved(-thick / 2, 0.83)]
    if style != "delta":
        plane = slab(_wing(0.35 * span, 0.09, 0.5, sweep, 0), (0, 0, thick)).mirrored()
        t_tail = rng.random() < 0.3
        tail.append(plane.moved(0, 0.83 + rake * height, height) if t_tail else plane.moved(y=0.89))
    parts = {"body": body, "wing": wing.mirrored(), "tail": join(tail)}
    if style != "delta" and (pairs := rng.choice(3, p=[0.15, 0.55, 0.3])):
        size = rng.uniform(0.018, 0.028)
        pod = revolve([(0, -0.04), (size, -0.05), (size, 0.02), (0.5 * size, 0.07), (0, 0.07)])
        pod = pod.tilted(np.pi / 2).moved(y=y, z=z - 0.8 * size)
        places = span * np.array([0.33, 0.6])[:pairs]
        parts["engine"] = join(pod.moved(x, x * sweep, x * rise) for x in places).mirrored()
    return {name: part.scaled(length, length, length) for name, part in parts.items()}


_Builder = Callable[[np.random.Generator], dict[str, Surface]]
_CATALOGUE: dict[str, tuple[_Builder, tuple[str, ...]]] = {
    "table": (table, ("top", "leg", "brace")),
    "chair": (chair, ("seat", "back", "leg", "arm")),
    "lamp": (lamp, ("base", "pole", "shade")),
    "mug": (mug, ("body", "handle")),
    "bottle": (bottle, ("body", "neck", "cap")),
    "sofa": (sofa, ("seat", "back", "arm", "leg")),
    "bed": (bed, ("frame", "mattress", "pillow", "headboard", "footboard")),
    "bookshelf": (bookshelf, ("shelf", "side", "back")),
    "airplane": (airplane, ("body", "wing", "tail", "engine")),
    "toilet": (toilet, ("bowl", "seat", "lid", "tank")),
}

CLASSES: tuple[str, ...] = tuple(_CATALOGUE)
# Part ids are global and consecutive in this order, as in ShapeNetPart.
PARTS: dict[str, tuple[str, ...]] = {name: parts for name, (_, parts) in _CATALOGUE.items()}
_FIRST_PART_ID = tuple(accumulate(map(len, PARTS.values()), initial=0))


def sample_object(
    label: int, num_points: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a new object of class `CLASSES[label]` and spread points over it by area.

    The object is in metres with z up and faces -y. Its bounding box (that of the surfaces, not of
    the points) stands on z = 0 and is centred on the z axis. The shape is drawn first, so one
    state of `rng` gives the same object at any `num_points`.

    Returns:
        Points (num_points, 3) float32 and global part ids (num_points,) int64, in random order.
    """
    if not 0 <= label < len(CLASSES):
        raise ValueError(f"label must be in 0..{len(CLASSES) - 1}, got {label}")
    if num_points < 1:
        raise ValueError(f"num_points must be at least 1, got {num_points}")
    build, names = _CATALOGUE[CLASSES[label]]
    parts = build(rng)
    ids = np.array([_FIRST_PART_ID[label] + names.index(name) for name in parts], dtype=np.int64)
    triangle_ids = ids.repeat([len(part.triangles) for part in parts.values()])  # (T,)
    whole = join(parts.values())
    low, high = whole.bounds
    x, y, _ = (low + high) / 2
    points, index = whole.moved(-x, -y, -low[2]).sample(num_points, rng)
    return points.astype(np.float32), triangle_ids[index]
