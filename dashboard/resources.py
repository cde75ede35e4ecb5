"""Where the theme and assets are: inside the package in a wheel, and beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
_ROOT = PACKAGE if (PACKAGE / "assets").is_dir() else PACKAGE.parent

ASSETS = _ROOT / "assets"
STREAMLIT_CONFIG = _ROOT / ".streamlit" / "config.toml"
