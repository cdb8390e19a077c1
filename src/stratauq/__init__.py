"""Forecasts with error bars from few runs of a subsurface flow simulator."""

import os
import sys
from pathlib import Path

import lazy_loader


def _ensure_numba_cache() -> None:
    """Give numba a folder for compiled loops if it may have none, as in a read-only container.

    It tries beside the source and then in the user's cache, and fails on import if both refuse.
    """
    if "NUMBA_CACHE_DIR" in os.environ or sys.platform == "win32":
        return
    if sys.platform == "darwin":
        user_cache = "~/Library/Caches"
    else:
        user_cache = os.getenv("XDG_CACHE_HOME") or "~/.cache"
    # Path.expanduser would raise for a user with no home.
    if _is_writable(Path(os.path.expanduser(user_cache), "numba")):  # noqa: PTH111
        return
    import tempfile

    folder = Path(tempfile.gettempdir(), f"stratauq-numba-{os.getuid()}")
    # The cache holds code, so one that another user could have filled is not used.
    if not _is_writable(folder) or folder.lstat().st_uid != os.getuid():
        folder = Path(tempfile.mkdtemp(prefix="stratauq-numba-"))
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


_ensure_numba_cache()

# The public names are in __init__.pyi. They load on first use, so the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
