"""Random furniture, in metres, with z up and the front towards -y.

Each builder returns its surfaces by part name and leaves out the parts that its style lacks.
"""

import numpy as np

from mpp.datasets.synthetic.surfaces import Surface, box, cylinder, join, revolve, rod, slab


def _legs(x: float, y: float, height: float, size: float, rng: np.random.Generator) -> Surface:
    """Four legs under (±x, ±y), either square and upright or round and splayed."""
    if rng.random() < 0.5:
        leg = box((x - size, x + size), (y - size, y + size), (0, height))
    else:
        splay = rng.uniform(0, 0.12) * height
        leg = rod((x + splay, y + splay, 0), (x, y, height), size)
    return join([leg, leg.scaled(y=-1)]).mirrored()


def _pedestal(foot: float, column: float, height: float, rng: np.random.Generator) -> Surface:
    """A central column on either a flared foot or a star of three to five spokes."""
    if rng.random() < 0.5:
        return revolve(
            [(foot, 0), (foot, 0.02), (2 * column, 0.06), (column, 0.2), (column, height)]
        )
    hub = (0, 0, rng.uniform(0.15, 0.35) * height)
    angles = np.linspace(0, 2 * np.pi, rng.integers(3, 6), endpoint=False)
    spokes = [rod(hub, (foot * np.sin(a), foot * np.cos(a), 0), 0.02) for a in angles]
    return join([rod(hub, (0, 0, height), column), *spokes])


def _panel(x: float, z: tuple[float, float], thick: float, rng: np.random.Generator) -> Surface:
    """An upright panel spanning ±x about y = 0: solid, or two posts with slats or rungs between."""
    y, (low, high) = (-thick / 2, thick / 2), z
    style = rng.choice(["solid", "slats", "rungs"])
    if style == "solid":
        return box((-x, x), y, z)
    frame = [box((x - 0.035, x), y, z).mirrored(), box((-x, x), y, (high - 0.07, high))]
    if style == "slats":
        places = np.linspace(-x, x, rng.integers(4, 7) + int(4 * x))[1:-1]
        return join(frame + [box((p - 0.015, p + 0.015), y, (low, high - 0.07)) for p in places])
    places = np.linspace(low, high - 0.035, rng.integers(3, 6))[1:-1]
    return join(frame + [box((-x, x), y, (p - 0.02, p + 0.02)) for p in places])


def table(rng: np.random.Generator) -> dict[str, Surface]:
    x, y, thick = rng.uniform((0.4, 0.3, 0.02), (1.0, 0.5, 0.06))  # x and y are half extents
    z = rng.uniform(0.35, 0.5) if rng.random() < 0.25 else rng.uniform(0.66, 0.76)
    style = rng.choice(["legs", "pedestal", "trestle"], p=[0.5, 0.25, 0.25])
    if style == "pedestal":
        x = y = y + 0.08  # a long top would tip over
    if style != "trestle" and rng.random() < 0.4:
        top, inset = cylinder(1, (z, z + thick)).scaled(x, y), 0.6
    else:
        top, inset = box((-x, x), (-y, y), (z, z + thick)), rng.uniform(0.78, 0.9)
    x, y = inset * x, inset * y
    if style == "pedestal":
        return {"top": top, "leg": _pedestal(y, rng.uniform(0.03, 0.06), z, rng)}
    if style == "trestle":
        post, rail = rng.uniform((0.04, 0.2 * z), (0.16, 0.6 * z))
        foot = box((x - 0.06, x + 0.02), (-y, y), (0, 0.05))
        end = join([foot, box((x - 0.04, x), (-post, post), (0.05, z))])
        brace = box((0.04 - x, x - 0.04), (-0.02, 0.02), (rail, rail + 0.08))
        return {"top": top, "leg": end.mirrored(), "brace": brace}
    parts = {"top": top, "leg": _legs(x, y, z, rng.uniform(0.018, 0.035), rng)}
    if rng.random() < 0.4:  # an apron under the top
        front = box((-x, x), (y - 0.01, y + 0.01), (z - 0.09, z))
        side = box((x - 0.01, x + 0.01), (-y, y), (z - 0.09, z))
        parts["brace"] = join([front, front.scaled(y=-1), side.mirrored()])
    return parts


def chair(rng: np.random.Generator) -> dict[str, Surface]:
    x, y, z, thick = rng.uniform((0.19, 0.19, 0.37, 0.02), (0.28, 0.26, 0.46, 0.08))
    height, tilt, seat = rng.uniform(0.34, 0.62), rng.uniform(0, 0.3), z + thick
    back = _panel(x, (0, height), rng.uniform(0.02, 0.045), rng)
    parts = {
        "seat": box((-x, x), (-y, y), (z, seat)),
        "back": back.tilted(tilt).moved(y=y - 0.02, z=seat),
        "leg": _pedestal(x + 0.05, 0.028, z, rng)
        if rng.random() < 0.25
        else _legs(x - 0.025, y - 0.025, z, rng.uniform(0.013, 0.025), rng),
    }
    if rng.random() < 0.45:
        rise, front = rng.uniform(0.17, 0.25), -y * rng.uniform(0.5, 1)
        rear = y - 0.02 + rise * np.tan(tilt)  # where the tilted back has got to
        rest = box((x - 0.03, x + 0.025), (front, rear), (seat + rise, seat + rise + 0.025))
        post = rod((x - 0.01, front + 0.03, seat), (x, front + 0.03, seat + rise), 0.014)
        parts["arm"] = join([rest, post]).mirrored()
    return parts


def sofa(rng: np.random.Generator) -> dict[str, Surface]:
    x, y, seat = rng.uniform((0.6, 0.3, 0.38), (1.1, 0.42, 0.48))
    height, thick, lean = rng.uniform((0.72, 0.12, 0), (1.0, 0.22, 0.15))
    z = rng.uniform(0.07, 0.2) if rng.random() < 0.7 else 0.0
    outline = [(y, seat), (y + thick, seat), (y + thick + lean, height), (y + lean, height)]
    parts = {
        "seat": box((-x, x), (-y, y + thick), (z, seat)),
        "back": slab([(-x, *corner) for corner in outline], (2 * x, 0, 0)).opened(seat),
    }
    legs = [_legs(x - 0.06, y + thick / 2 - 0.06, z, 0.03, rng).moved(y=thick / 2)] if z else []
    if rng.random() < 0.3:  # a chaise longue on one side
        side, front = int(rng.choice([-1, 1])), -y - rng.uniform(0.5, 0.8)
        chaise = box((x - 0.6, x), (front, -y), (z, seat)).scaled(x=side)
        parts["seat"] = join([parts["seat"], chaise])
        if z:
            foot = box((0.21, 0.27), (front + 0.03, front + 0.09), (0, z))
            legs.append(foot.mirrored().moved(x=side * (x - 0.3)))
    if legs:
        parts["leg"] = join(legs)
    if rng.random() < 0.85:
        width, top = rng.uniform((0.08, seat + 0.12), (0.22, seat + 0.24))
        arm = box((x, x + width), (-y, y + thick), (z, top))
        if rng.random() < 0.4:  # rolled
            roll = cylinder(0.7 * width, (-y, y + thick)).tilted(np.pi / 2)
            arm = join([arm, roll.moved(x=x + 0.7 * width, z=top)])
        parts["arm"] = arm.mirrored()
    return parts


def bed(rng: np.random.Generator) -> dict[str, Surface]:
    x, y, deck, thick = rng.uniform((0.45, 0.95, 0.28, 0.14), (0.95, 1.08, 0.4, 0.28))
    z, top = rng.uniform(0.12, 0.24) if rng.random() < 0.7 else 0.0, deck + thick
    frame = [box((-x, x), (-y, y), (z, deck)).opened(deck)]
    if z:
        frame.append(_legs(x - 0.06, y - 0.06, z, 0.035, rng))
    # Pillows are squashed spheres, sunk a little into the mattress.
    angles = np.linspace(0, np.pi, 7)
    pillow = revolve(np.stack([np.sin(angles), np.cos(angles)], axis=1))
    pillow = pillow.scaled(*rng.uniform((0.26, 0.18, 0.06), (0.32, 0.24, 0.1)))
    pillow = pillow.moved(y=y - 0.3, z=top + 0.04)
    parts = {
        "frame": join(frame),
        "mattress": box((-x, x), (-y, y), (deck, top)).opened(deck),
        "pillow": pillow.moved(x=x / 2).mirrored() if x > 0.65 else pillow,
        "headboard": _panel(x, (z, top + rng.uniform(0.3, 0.7)), 0.06, rng).moved(y=y + 0.03),
    }
    if rng.random() < 0.4:
        footboard = _panel(x, (z, top + rng.uniform(0.05, 0.25)), 0.06, rng)
        parts["footboard"] = footboard.moved(y=-y - 0.03)
    return parts


def bookshelf(rng: np.random.Generator) -> dict[str, Surface]:
    x, y, height, thick = rng.uniform((0.3, 0.12, 0.9, 0.018), (0.7, 0.2, 2.1, 0.035))
    rows = max(2, round(height / rng.uniform(0.28, 0.48)))
    levels = np.linspace(rng.uniform(0, 0.1), height - thick, rows + 1)
    parts = {"shelf": join(box((-x, x), (-y, y), (z, z + thick)) for z in levels)}
    if rng.random() < 0.25:  # an open rack on four posts
        post = box((x, x + 0.035), (y - 0.035, y), (0, height))
        return parts | {"side": join([post, post.scaled(y=-1)]).mirrored()}
    sides = [box((x, x + thick), (-y, y), (0, height)).mirrored()]
    if x > 0.45 and rng.random() < 0.5:
        sides.append(box((-thick / 2, thick / 2), (-y, y), (levels[0], height)))
    if rng.random() < 0.65:
        parts["back"] = box((-x, x), (y, y + 0.006), (levels[0], height))
    return parts | {"side": join(sides)}


def toilet(rng: np.random.Generator) -> dict[str, Surface]:
    radius, z, oval, foot = rng.uniform((0.17, 0.37, 1.1, 0.55), (0.2, 0.44, 1.4, 0.9))
    rear = radius * oval
    outside = [(foot, 0), (0.9 * foot, 0.4), (0.92, 0.75), (1, 1)]
    inside = [(0.75, 1), (0.6, 0.72), (0, 0.55)]
    bowl = revolve(outside + inside).scaled(radius, rear, z)
    x, depth, height = rng.uniform((0.17, 0.14, 0.28), (0.25, 0.21, 0.44))
    trunk = box((-0.09, 0.09), (0.8 * rear, rear + depth), (z * rng.choice([0, 0.65]), z))
    # The lid is hinged at the back of the seat and is either shut or upright.
    lid = cylinder(1, (0, 0.015)).scaled(radius, rear).moved(y=-rear)
    lid = lid.tilted(float(rng.choice([0, np.pi / 2]))).moved(y=rear - 0.015, z=z + 0.025)
    seat = revolve([(1, 0), (1, 0.025), (0.65, 0.025), (0.65, 0)]).scaled(radius, rear)
    return {
        "bowl": join([bowl, trunk]),
        "seat": seat.moved(z=z),
        "lid": lid,
        "tank": box((-x, x), (rear, rear + depth), (z, z + height)),
    }
