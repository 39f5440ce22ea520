"""A benchmark harness for machine unlearning in recommenders."""

from pathlib import Path

__version__ = "0.1.0"

# In a checkout, methods/, datasets/ and conf/ lie beside the package; installed, inside it.
if not (Path(__file__).parent / "methods").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
