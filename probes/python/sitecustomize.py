# Attaches Telltale's probe, then steps aside for the sitecustomize that it hides.
# Every Python under `telltale record` runs this, so it keeps to what Python 2 can parse.
import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if entry != _folder]

if sys.hexversion >= 0x03090000 and sys.implementation.name == "cpython":
    # A free-threaded build does not have the stable ABI.
    if "t" not in sys.abiflags:
        import _imp

        _spec = type(__spec__)  # type: ignore[name-defined]
        _path = os.path.join(os.path.dirname(_folder), "python.so")
        try:
            _imp.create_dynamic(_spec("_telltale_probe", None, origin=_path))
        except ImportError:
            pass  # An isolated subinterpreter; `record` warns if the probe never attached.
        sys.modules.pop("_telltale_probe", None)

_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
    sys.modules[__name__] = _this
