"""Which of a notebook's imports may be done once, ahead of all runs."""

import re
import site
from collections.abc import Collection, Iterable
from importlib.machinery import PathFinder

# Importing these early changes nothing but the time. Another package might read the working
# folder or the environment as it loads, hook into IPython, or start threads that a fork loses.
_SAFE_PACKAGES = frozenset(
    {"PIL", "matplotlib", "mpmath", "networkx", "numpy", "pandas", "patsy", "pytest", "scipy"}
    | {"seaborn", "skimage", "sklearn", "statsmodels", "sympy", "xarray"}
)
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|[^\n#;]+)", re.MULTILINE)


def installed_imports(sources: Iterable[str], local_files: Collection[str]) -> list[str]:
    """Nothing is imported to find out. A name that one of the course's files bears is left out."""
    local = {path.split("/")[0].removesuffix(".py") for path in local_files}
    modules = set()
    for source in sources:
        for package, names in _IMPORT.findall(source):
            imported = re.findall(r"(?:^|[,(])\s*([\w.]+)", names)
            modules |= {package, *(f"{package}.{n}" for n in imported)} if package else {*imported}
    allowed = _SAFE_PACKAGES - local
    return sorted(name for name in modules if name.split(".")[0] in allowed and _installed(name))


def _installed(module: str) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return False
        folders = list(spec.submodule_search_locations or [])
    return True
