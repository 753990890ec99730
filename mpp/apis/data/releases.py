"""The public data sets that `mpp data` knows."""

import re
from pathlib import Path

import numpy as np

from mpp import datasets
from mpp.apis.data import inspections
from mpp.apis.data.release import Conversion, Release
from mpp.datasets import s3dis, scannet, scannet_medium
from mpp.errors import unknown

_STANFORD = "https://shapenet.cs.stanford.edu/media"
_POINT_BERT = "https://github.com/lulutang0608/Point-BERT"
_SCANNET_TERMS = "Sign ScanNet's terms of use, as https://github.com/ScanNet/ScanNet describes."
_SCAN = scannet.SCAN_NAME
# The scans of the benchmark's test set have no labels, and are in neither data set.
_RAW_SCAN = rf"(?<!scans_test/{_SCAN}/)(?P<scene>{_SCAN})"
_MODELNET = {
    datasets.ModelNet40.usual_roots[0]: r"(shape_names|(train|test)_files)\.txt|ply_data_\w+\.h5",
    datasets.ModelNet40.usual_roots[1]: (
        r"modelnet40_(shape_names|train|test)\.txt|modelnet40_(train|test)_8192pts_fps\.dat"
        r"|(?P<kind>\w+)/(?P=kind)_\d+\.txt"
    ),
    datasets.ModelNet40.usual_roots[-1]: r"\w+/(train|test)/[^/]+\.(?i:off)",
}
_PART_LISTS = r"train_test_split/shuffled_\w+_file_list\.json|synsetoffset2category\.txt"
_PARTS = {
    datasets.ShapeNetPart.usual_roots[0]: r"\d{8}/[^/]+\.txt",
    datasets.ShapeNetPart.usual_roots[1]: r"\d{8}/(points/[^/]+\.pts|points_label/[^/]+\.seg)",
}


def _room_file(room: str) -> str:
    return f"{room.replace('/', '_')}.npy"


def _convert_room(raw: Path, room: str, root: Path) -> dict[str, np.ndarray]:
    return {_room_file(room): s3dis.read_raw_room(raw / room)}


def _scan_files(name: str) -> list[str]:
    return [scannet.scan_file(name, field) for field in scannet.Scan._fields]


def _convert_scan(raw: Path, name: str, root: Path) -> dict[str, np.ndarray]:
    scan = scannet.read_raw_scan(raw, name, root / "meta_data" / scannet.LABEL_TABLE)
    return dict(zip(_scan_files(name), scan, strict=True))


def _convert_recording(raw: Path, name: str, root: Path) -> dict[str, np.ndarray]:
    frames = scannet_medium.read_raw_frames(raw / f"{name}.sens")
    return {f"{scannet_medium.FRAMES}/{frame}": points for frame, points in frames.items()}


RELEASES = (
    Release(
        "shapenet55",
        datasets.ShapeNet55.usual_roots,
        {"": r"ShapeNet-55/(train|test)\.txt", "shapenet_pc": r"\d{8}-[^/]+\.npy"},
        inspections.shapenet55,
        f"Accept the terms at https://shapenet.org. DATASET.md at {_POINT_BERT} links to the "
        "clouds, and its data/ShapeNet55-34 has the lists. Both are needed.",
    ),
    Release(
        "modelnet40",
        datasets.ModelNet40.usual_roots,
        {"": "|".join(_MODELNET.values())},
        inspections.modelnet40,
        "https://github.com/charlesq34/pointnet says where to get modelnet40_ply_hdf5_2048.zip. "
        "modelnet40_normal_resampled.zip and the meshes will do too.",
        url=f"{_STANFORD}/modelnet40_ply_hdf5_2048.zip",
        layouts=_MODELNET,
    ),
    Release(
        "modelnet40_fewshot",
        datasets.ModelNetFewShot.usual_roots[:1],  # the others are ModelNet40's
        {"": r"\d+way_?\d+shot/\d+\.pkl"},
        inspections.modelnet40_fewshot,
        f"DATASET.md at {_POINT_BERT} links to the published folds on Google Drive. Without them, "
        "training draws its own folds from ModelNet40.",
    ),
    Release(
        "scanobjectnn",
        datasets.ScanObjectNN.usual_roots,
        {"": r"main_split(_nobg)?/(training|test)_objectdataset(_augmentedrot_scale75)?\.h5"},
        inspections.scanobjectnn,
        "Ask its authors for h5_files.zip, as https://hkust-vgd.github.io/scanobjectnn/ describes.",
        inner="h5_files",
    ),
    Release(
        "pointda10",
        datasets.PointDA10.usual_roots,
        {
            "": r"(modelnet|shapenet)/\w+/(train|test)/[^/]+\.npy"
            r"|scannet/((train|test)_files\.txt|[^/]+\.h5)|(modelnet|shapenet|scannet)/up_axis\.txt"
        },
        inspections.pointda10,
        "The README at https://github.com/canqin001/PointDAN links to it on Google Drive.",
    ),
    Release(
        "shapenetpart",
        datasets.ShapeNetPart.usual_roots,
        {"": "|".join([_PART_LISTS, *_PARTS.values()])},
        inspections.shapenetpart,
        "https://github.com/charlesq34/pointnet2 says where to get "
        "shapenetcore_partanno_segmentation_benchmark_v0_normal.zip.",
        url=f"{_STANFORD}/shapenetcore_partanno_segmentation_benchmark_v0_normal.zip",
        layouts=_PARTS,
    ),
    Release(
        "s3dis",
        datasets.S3DIS.usual_roots,
        {"": r"Area_[1-6]_\w+\.npy"},
        inspections.s3dis_rooms,
        "Ask for Stanford3dDataset_v1.2_Aligned_Version.zip at "
        "http://buildingparser.stanford.edu/dataset.html",
        inner="stanford_indoor3d",
        conversion=Conversion(
            r"(?P<scene>Area_[1-6]/[^/]+)/Annotations/[^/]+\.(?i:txt)",
            lambda room: [_room_file(room)],
            _convert_room,
        ),
    ),
    Release(
        "semantickitti",
        datasets.SemanticKITTI.usual_roots,
        {"sequences": r"\d\d/(velodyne/\d+\.bin|labels/\d+\.label)"},
        inspections.semantickitti,
        "Register at http://www.cvlibs.net/datasets/kitti/eval_odometry.php for "
        "data_odometry_velodyne.zip, and get data_odometry_labels.zip at "
        "http://semantic-kitti.org/dataset.html. Both are needed.",
        inner="dataset",
    ),
    Release(
        "scannet",
        datasets.ScanNet.usual_roots,
        {
            "meta_data": rf"scannetv2_(train|val)\.txt|{scannet.LABEL_TABLE}",
            "scannet_train_detection_data": rf"{_SCAN}_({'|'.join(scannet.Scan._fields)})\.npy",
        },
        inspections.scannet_scans,
        f"{_SCANNET_TERMS} Get each scan's .txt, .aggregation.json, _vh_clean_2.ply and "
        f"_vh_clean_2.0.010000.segs.json, with {scannet.LABEL_TABLE}, and "
        "scannetv2_{train,val}.txt from Tasks/Benchmark there.",
        conversion=Conversion(
            rf"{_RAW_SCAN}(\.txt|\.aggregation\.json|_vh_clean_2\.(ply|0\.010000\.segs\.json))",
            _scan_files,
            _convert_scan,
        ),
    ),
    Release(
        "scannet_medium",
        datasets.ScanNetMedium.usual_roots,
        {
            "": f"{scannet_medium.CATALOG}|{scannet_medium.VALIDATION_LIST}",
            scannet_medium.FRAMES: rf"{_SCAN}/\d+\.npy",
        },
        inspections.scannet_frames,
        f"{_SCANNET_TERMS} Get each scan's .sens file, and {scannet_medium.VALIDATION_LIST} from "
        "Tasks/Benchmark there.",
        conversion=Conversion(
            rf"{_RAW_SCAN}\.sens",
            lambda name: [f"{scannet_medium.FRAMES}/{name}/0.npy"],
            _convert_recording,
            after=scannet_medium.write_catalog,
        ),
    ),
)


def release_named(name: str) -> Release:
    """In any letter case, and with or without - and _."""
    for release in RELEASES:
        if release.name.replace("_", "") == re.sub("[-_ ]", "", name.lower()):
            return release
    raise unknown("data set", name.lower(), [release.name for release in RELEASES])
