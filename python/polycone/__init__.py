"""Open-set classifiers and fast object detectors from polyhedral cones, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import __version__

__all__ = ["ConicClassifier", "Detection", "Detector", "OneClassCone", "PolyconeWarning", "__version__"]

if TYPE_CHECKING:
    from ._classifiers import ConicClassifier, OneClassCone
    from ._common import PolyconeWarning
    from ._detector import Detection, Detector
else:
    # Imported on first use: scikit-learn takes a second to load, and the command does not need it.
    _HOMES = {
        "ConicClassifier": "._classifiers",
        "OneClassCone": "._classifiers",
        "PolyconeWarning": "._common",
        "Detection": "._detector",
        "Detector": "._detector",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__
