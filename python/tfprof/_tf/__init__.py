"""The part of tfprof that needs TensorFlow: a faster Python half for its profiler."""

# First, because after install() importing TensorFlow imports this package's modules.
import tensorflow  # noqa: F401
