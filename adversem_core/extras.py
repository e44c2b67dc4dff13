"""The packages that an audit can do without, and the line that installs them."""

import shlex
import sys
from importlib.util import find_spec

from adversem_core.errors import AdversemError

#: As in pyproject.toml. An editable install's metadata would be as old as the install.
EXTRAS = {
    "amrlib": ("amrlib>=0.8.1", "unidecode>=1.3", "word2number>=1.1"),
    "dask": ("prefect-dask>=0.3.7",),
    "datasets": ("datasets>=4",),
    "explain": ("captum>=0.8",),
    "four-bit": ("bitsandbytes>=0.46",),
    "s3": ("boto3>=1.36",),
    "scrape": ("protego>=0.5", "pypdf>=6", "trafilatura>=2"),
}


def has_extra(name: str) -> bool:
    """Nothing is imported to find out."""
    return all(find_spec(each.partition(">")[0].replace("-", "_")) for each in EXTRAS[name])


def require_extra(name: str, purpose: str) -> None:
    if not has_extra(name):
        raise AdversemError(
            f"{purpose} needs the {name} extra. Install it: {install_line(*EXTRAS[name])} "
            f"(or, in a clone: pip install '.[{name}]')"
        )


def install_line(*requirements: str) -> str:
    """For this very Python. It never names AdvERSEM, which on a registry would be someone else's."""
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
    return shlex.join(["uv", "pip", "install", *requirements, "--python", sys.executable])
