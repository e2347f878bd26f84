"""Streams a TensorFlow 2 job's tensors to `tfprof debug`, which names the first NaN or Inf."""

from __future__ import annotations

import ipaddress
import os
import socket
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfprof._tf.watcher import Watcher

__all__ = ["disable", "enable"]

_CONNECT_SECONDS = 10
_watcher: Watcher | None = None


def enable(address: str | int = 6064, *, name: str = "", values: bool = True) -> None:
    """Watches every float tensor of the functions that this thread traces from now on.

    `address` is the listener's PORT or HOST:PORT, and `name` tells this job from others there.
    With `values=False` the job computes the statistics itself and sends only those.
    Code that XLA compiles cannot be watched, and gets a warning.
    """
    global _watcher
    host, port = _split(address)
    _require_listener(host, port)
    _bypass_proxies(host)
    from tfprof._tf.watcher import Watcher

    disable()
    _watcher = Watcher(f"grpc://{host}:{port}", name, values)


def disable() -> None:
    """Leaves later traces alone. Functions that are traced already go on sending."""
    global _watcher
    if _watcher is not None:
        _watcher.close()
        _watcher = None


def _split(address: str | int) -> tuple[str, int]:
    host, _, port = str(address).strip().removeprefix("grpc://").rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 1 << 16):
        raise ValueError(f"{address!r} is no address; write it like 'localhost:6064'")
    return host or "127.0.0.1", int(port)


def _require_listener(host: str, port: int) -> None:
    """TensorFlow would wait 15 minutes for one, in silence."""
    try:
        socket.create_connection((host.strip("[]"), port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ConnectionError(
            f"nothing listens at {host}:{port} ({error}); first run: tfprof debug --listen {port}"
        ) from error


def _bypass_proxies(host: str) -> None:
    """TensorFlow's gRPC obeys these variables, and no proxy can reach our loopback."""
    bare = host.strip("[]")
    try:
        is_local = ipaddress.ip_address(bare).is_loopback
    except ValueError:
        is_local = bare == "localhost"
    if is_local and any(name in os.environ for name in ("grpc_proxy", "https_proxy", "http_proxy")):
        exempt = os.environ.get("no_grpc_proxy", os.environ.get("no_proxy", ""))  # noqa: SIM112
        os.environ["no_grpc_proxy"] = f"{exempt},{bare}".lstrip(",")  # noqa: SIM112
