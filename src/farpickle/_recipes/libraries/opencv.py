"""OpenCV. Its records have fields, and its algorithms have getters and setters."""

import functools
from typing import Any

import cv2
import numpy

from farpickle._recipes.open_files import only_open_file
from farpickle._recipes.rows import export, reopen
from farpickle._recipes.trials import native_fields

_VIDEOS = (".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm", ".wmv")
_OF_A_VIDEO = "FRAME_COUNT FPS FRAME_WIDTH FRAME_HEIGHT FOURCC BITRATE CONVERT_RGB FORMAT ORIENTATION_AUTO"


def _fields(record: Any) -> list[tuple[Any, ...]]:
    """An empty matrix reads as None."""
    return [(setattr, name, value) for name, value in native_fields(record).items() if value is not None]


def _settings(algorithm: Any) -> list[tuple[str, Any]]:
    names = [name[3:] for name in dir(algorithm) if name.startswith("set")]
    return [(f"set{name}", getattr(algorithm, f"get{name}")()) for name in names]


@functools.cache
def _pattern() -> Any:
    return cv2.resize(numpy.random.default_rng(0).integers(0, 256, (16, 16), dtype="uint8"), (96, 96))


def _features(detector: Any) -> dict[str, Any]:
    """Some arguments of its constructor have no getter, but they show in what it finds."""
    points, descriptors = detector.detectAndCompute(_pattern(), None)
    return {"constructor's arguments": ([point.pt for point in points], descriptors)}


def _properties(video: Any) -> list[float]:
    return [video.get(getattr(cv2, f"CAP_PROP_{name}")) for name in _OF_A_VIDEO.split()]


def _video_path(video: Any) -> str | None:
    """It keeps its file open, so that is the only open video with these properties."""
    wanted = _properties(video)
    return only_open_file(
        lambda path: path.lower().endswith(_VIDEOS) and _properties(cv2.VideoCapture(path)) == wanted
    )


ROWS = [
    *(
        export(f"cv2.{name}", then=_fields)
        for name in (
            "RotatedRect",
            "KalmanFilter",
            "SimpleBlobDetector_Params",
            "aruco.DetectorParameters",
            "aruco.Dictionary",
        )
    ),
    export(
        "cv2.KeyPoint",
        lambda at: [*at.pt, at.size, at.angle, at.response, at.octave, at.class_id],
        trial=False,
    ),
    export(
        "cv2.DMatch",
        lambda match: [match.queryIdx, match.trainIdx, match.imgIdx, match.distance],
        trial=False,
    ),
    export("cv2.CLAHE", back="cv2:createCLAHE", then=_settings),
    *(
        export(f"cv2.{name}", back=f"cv2:{name}_create", then=_settings)
        for name in ("StereoBM", "StereoSGBM")
    ),
    *(
        export(f"cv2.{name}", back=f"cv2:{name}_create", then=_settings, observe=_features)
        for name in ("ORB", "SIFT")
    ),
    reopen(
        "cv2.VideoCapture",
        "cv2:VideoCapture",
        _video_path,
        # Seeking is not exact in every format.
        then=lambda video: [("grab",)] * int(video.get(cv2.CAP_PROP_POS_FRAMES)),
        refuses={
            "it reads no file": lambda video: not video.isOpened() or video.get(cv2.CAP_PROP_FRAME_COUNT) <= 0
        },
        advice="Send its path, and open it on the worker.",
        note="on Linux, at the same frame",
    ),
]
