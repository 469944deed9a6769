"""Open-set classifiers and fast object detectors from polyhedral cones, on an ordinary CPU."""

from ._classifiers import ConicClassifier, OneClassCone
from ._common import PolyconeWarning
from ._detector import Detection, Detector
from ._native import __version__

__all__ = ["ConicClassifier", "Detection", "Detector", "OneClassCone", "PolyconeWarning", "__version__"]
