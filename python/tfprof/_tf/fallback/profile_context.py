"""Stands in for tensorflow.python.profiler.profile_context, which TensorFlow's wheels lack."""

from tfprof._tf.context import ProfileContext

__all__ = ["ProfileContext"]
