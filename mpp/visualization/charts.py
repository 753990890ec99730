"""Charts of results, each as an (H, W, 3) picture."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mpp.io.printing import printable
from mpp.visualization.canvas import names_as_text, new_figure, to_picture

Series = tuple[Sequence[Any], np.ndarray]  # the x values, and each run's y values (runs, X)

_TAB20 = list(colormaps["tab20"](range(20)))
_COLOURS = _TAB20[::2] + _TAB20[1::2]  # the strong ones first
_MARKERS = "o^sDvP"


def _add_legend(figure: Figure, handles: Mapping[str, Any], **style: Any) -> None:
    """From names that are given, since one that is found is dropped if it starts with _."""
    names = list(map(printable, handles))
    figure.legend(handles.values(), names, loc="outside lower center", frameon=False, **style)


def _spread(values: np.ndarray) -> np.ndarray:
    """The sample deviation over the runs, along axis 0; zero for a single run."""
    return values.std(0, ddof=min(1, len(values) - 1))


@names_as_text()
def draw_confusion(counts: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Each row is coloured by its shares. Up to 50 classes are named, and their counts written."""
    side = min(3.5 + 0.22 * len(classes), 14)
    figure = new_figure(side + 0.8, side)
    axes = figure.subplots()
    shares = 100 * counts / counts.sum(1, keepdims=True).clip(min=1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    figure.colorbar(image, label="% of the true class", shrink=0.6)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(classes) <= 50:
        classes = list(map(printable, classes))
        axes.set_xticks(range(len(classes)), classes, rotation=90)
        axes.set_yticks(range(len(classes)), classes)
        for row, column in zip(*counts.nonzero(), strict=True):
            ink = "white" if shares[row, column] > 55 else "black"
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=ink, size=7)
    return to_picture(figure)


@names_as_text()
def draw_scores(scores: Mapping[str, np.ndarray], label: str) -> np.ndarray:
    """A line for each name, with its runs' scores, and their mean and deviation."""
    figure = new_figure(5 + 0.07 * max(map(len, scores)), 1 + 0.32 * len(scores))
    axes = figure.subplots()
    for place, values in enumerate(scores.values()):
        axes.plot(values, np.full(len(values), place), "|", color="grey", markersize=10)
        axes.errorbar(values.mean(), place, xerr=_spread(values), fmt="o", color=_COLOURS[0])
    axes.set_yticks(range(len(scores)), list(map(printable, scores)))
    axes.set(xlabel=label, ylim=(len(scores) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    return to_picture(figure)


@names_as_text()
def draw_search(lines: Mapping[str, Series], key: str, label: str) -> np.ndarray:
    """Point-MPP's Fig. 9: a score against the values of one setting."""
    figure = new_figure(7, 3.8 + 0.22 * len(lines))
    axes, handles = figure.subplots(), {}
    for place, (name, (values, scores)) in enumerate(lines.items()):
        style = {"color": _COLOURS[place % 20], "marker": "o", "capsize": 3}
        ticks = [printable(str(value)) for value in values]
        handles[name] = axes.errorbar(ticks, scores.mean(0), _spread(scores), **style)
    axes.set(xlabel=key, ylabel=label)
    axes.grid(alpha=0.3)
    _add_legend(figure, handles)
    return to_picture(figure)


@names_as_text()
def draw_curves(panels: Mapping[str, Mapping[str, Series]], baseline: str) -> np.ndarray:
    """Point-MPP's Fig. 10: a panel for each quantity, and in it a curve for each name."""
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    columns = 3 if max(map(len, names)) < 40 else 1
    figure = new_figure(5.5 * len(panels), 4 + 0.22 * ceil(len(names) / columns))
    all_axes, handles = figure.subplots(1, len(panels), squeeze=False)[0], {}
    for axes, (quantity, curves) in zip(all_axes, panels.items(), strict=True):
        for name, (epochs, values) in curves.items():
            mean, spread = values.mean(0), _spread(values)
            colour = "black" if name == baseline else _COLOURS[names.index(name) % 20]
            style = ("." if len(epochs) < 30 else "") + ("--" if name == baseline else "-")
            (handles[name],) = axes.plot(epochs, mean, style, color=colour)
            axes.fill_between(epochs, mean - spread, mean + spread, color=colour, alpha=0.15, lw=0)
        axes.set(xlabel="Epoch", ylabel=quantity)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    _add_legend(figure, handles, ncols=columns)
    return to_picture(figure)


@names_as_text()
def draw_maps(
    panels: Mapping[str, np.ndarray], labels: np.ndarray, classes: Sequence[str], title: str
) -> np.ndarray:
    """Point-MPP's Fig. 8: the same shapes at (N, 2) places in each panel, marked by class."""
    columns = 3 * len(panels)
    figure = new_figure(4.4 * len(panels), 4.8 + 0.2 * ceil(len(classes) / columns))
    figure.suptitle(printable(title))
    all_axes, handles = figure.subplots(1, len(panels), squeeze=False)[0], {}
    size = np.clip(12000 / len(labels), 5, 20)
    for axes, (name, places) in zip(all_axes, panels.items(), strict=True):
        for label in np.unique(labels):
            style = {"color": _COLOURS[label % 20], "marker": _MARKERS[label // 20 % 6], "lw": 0}
            handles[classes[label]] = axes.scatter(*places[labels == label].T, s=size, **style)
        axes.set(title=name, xticks=[], yticks=[])
    _add_legend(figure, handles, ncols=columns, markerscale=(40 / size) ** 0.5, fontsize=9)
    return to_picture(figure)
