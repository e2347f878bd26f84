"""What a TensorFlow model costs, and where its time goes."""

from tfprof._native import VERSION as __version__

__all__ = ["__version__"]
