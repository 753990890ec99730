"""Results as files."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from mpp.apis.inference.base import Inferencer, Result
from mpp.apis.inference.detection import DetectionInferencer
from mpp.datasets.semantickitti import RAW_IDS, write_labels
from mpp.errors import UserError
from mpp.io.atomic import atomic_write, write_bytes, write_json, write_text
from mpp.io.cloud import Cloud
from mpp.io.results import CLASS_COLUMNS
from mpp.io.writers.csv import inert
from mpp.io.writers.npz import add_array
from mpp.io.writing import WRITABLE

TABLES = ("csv", "json")
_PER_POINT = ("pred_point_labels", "pred_point_ids")


def for_json(result: Result) -> Result:
    """Plain data, without what has a row for each point."""
    kept = {key: value for key, value in result.items() if key not in _PER_POINT}
    return json.loads(json.dumps(kept, default=np.ndarray.tolist))


def known_formats(inferencer: Inferencer) -> list[str]:
    """Of a file for each input, the default first."""
    if isinstance(inferencer, DetectionInferencer):
        return ["json", "png"]
    clouds = [suffix.lstrip(".") for suffix in WRITABLE]
    return [*clouds, "png", "npy", "txt", *["label"] * (inferencer.names == list(RAW_IDS))]


def save_result(inferencer: Inferencer, cloud: Cloud, result: Result, out: Path) -> None:
    labels = result.get("pred_point_ids", result.get("pred_point_labels"))
    out.parent.mkdir(parents=True, exist_ok=True)
    match out.suffix.lower():
        case ".png":
            from mpp.apis.show.saving import save_display
            from mpp.apis.show.views import result_display

            save_display(result_display(inferencer, cloud, result), [out])
        case ".json":
            write_json(out, for_json(result))
        case ".npy":
            with atomic_write(out) as file:
                np.save(file, np.asarray(labels))
        case ".txt":
            write_text(out, "\n".join(map(str, np.asarray(labels).tolist())) + "\n")
        case ".label":
            write_labels(out, result["pred_point_labels"])
        case _:
            from mpp.visualization.coloured import save_labelled

            ids = inferencer.meta.get("label_ids")
            save_labelled(out, cloud, result["pred_point_labels"], inferencer.names, ids)


def save_classes(results: Sequence[Result], out: Path) -> None:
    """One table, with a row for each file."""
    if out.suffix.lower() == ".json":
        return write_json(out, list(map(for_json, results)))
    text = io.StringIO()
    rows = ([inert(str(result[column])) for column in CLASS_COLUMNS] for result in results)
    csv.writer(text, lineterminator="\n").writerows([CLASS_COLUMNS, *rows])
    write_bytes(out, text.getvalue().encode(errors="surrogateescape"))  # as the names are


def save_features(results: Iterable[Result], out: Path) -> int:
    """Returns how many were saved. Point features, the largest by far, go to the disk at once."""
    stacked: dict[str, list] = {}
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as file, ZipFile(file, "w") as archive:
        for row, result in enumerate(results):
            stacked.setdefault("files", []).append(result["file"])
            for key in result.keys() & {"features", "patch_features", "patch_centres"}:
                stacked.setdefault(key, []).append(result[key])
            if "point_features" in result:
                add_array(archive, f"point_features_{row}", result["point_features"])
        if not stacked:
            raise UserError(f"No file could be embedded, so {out} was not written.")
        for key, rows in sorted(stacked.items()):
            add_array(archive, key, np.array(rows))
    return len(stacked["files"])
