"""Open-set classifiers and fast object detectors from polyhedral cones, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import __version__

__all__ = [
    "CnnFeatures",
    "ConicClassifier",
    "DefectFinder",
    "Detection",
    "Detections",
    "Detector",
    "FisherFeatures",
    "Frame",
    "HogFeatures",
    "Labelling",
    "Localizer",
    "OneClassCone",
    "Outlined",
    "PhotoClassifier",
    "PolyconeWarning",
    "Pose",
    "PoseEstimator",
    "Ranker",
    "StructuredProblem",
    "StructuredSVM",
    "Tagger",
    "Unknown",
    "__version__",
    "tasks",
]

if TYPE_CHECKING:
    from . import tasks
    from ._classifiers import ConicClassifier, OneClassCone
    from ._common import PolyconeWarning
    from ._defects import DefectFinder
    from ._detector import Detector, Localizer, PoseEstimator
    from ._labelling import Labelling
    from ._ordered import Ranker, Tagger
    from ._photos import CnnFeatures, FisherFeatures, HogFeatures, PhotoClassifier
    from ._results import Detection, Detections, Frame, Outlined, Pose, Unknown
    from ._structured import StructuredProblem, StructuredSVM
else:
    # Imported on first use: scikit-learn takes a second to load, and the command does not need it.
    _MODULES = {
        "._classifiers": "ConicClassifier OneClassCone",
        "._common": "PolyconeWarning",
        "._defects": "DefectFinder",
        "._detector": "Detector Localizer PoseEstimator",
        "._labelling": "Labelling",
        "._ordered": "Ranker Tagger",
        "._photos": "CnnFeatures FisherFeatures HogFeatures PhotoClassifier",
        "._results": "Detection Detections Frame Outlined Pose Unknown",
        "._structured": "StructuredProblem StructuredSVM",
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

    def __getattr__(name: str) -> object:
        if name == "tasks":
            return import_module(".tasks", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__
