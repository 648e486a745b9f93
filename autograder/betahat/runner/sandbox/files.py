"""Which files student code may use, as Landlock rules.

Landlock only allows, so hiding a folder means allowing all of its neighbours: hundreds of rules.
They are built once, and let in every scratch folder. Each child adds a second, coarse layer that
shuts out all scratch folders but its own. An access must pass both.
"""

import os
import site
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs, Scope

READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
DEVICE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
OWN = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.MAKE_SOCK | AccessFs.IOCTL_DEV)
FOR_FILES = DEVICE | AccessFs.EXECUTE
RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # how many of the lowest bits each version knows
SCOPES_ABI = 6

PACKAGE = Path(__file__).resolve().parents[2]
# Not the whole prefix: its etc/ and share/ are where a Hub's secrets and the exchange live.
UNDER_PREFIX = """bin lib lib64 libexec pyvenv.cfg share/fonts share/fontconfig share/locale
    share/zoneinfo share/terminfo"""
# Libraries expect these to be missing or readable, and fail on anything else.
SYSTEM = """/etc/ld.so.cache /etc/localtime /etc/timezone /etc/fonts /etc/mime.types
    /etc/apache2/mime.types /etc/os-release /etc/lsb-release /etc/debian_version
    /usr/share/matplotlib /sys/devices/system/cpu /dev/urandom /dev/random /dev/zero"""
PROC = [Path("/proc", name) for name in ("self", "cpuinfo", "meminfo", "stat")]
NULL = Path(os.devnull)

Rule = tuple[Path, AccessFs]


class FileRules:
    def __init__(self, abi: int, runs: Path, hidden: Sequence[Path]) -> None:
        self._abi = abi
        # The reference solutions, in a wheel and in a checkout, whatever the caller remembers.
        ours = [PACKAGE / "template", *(PACKAGE.parents[1] / n for n in ("solutions", "source"))]
        hidden = [*hidden, *filter(Path.exists, ours), runs]
        roots = _readable_roots(hidden)
        fine = [rule for root in roots for rule in _without(root, hidden)]
        self._shared = self._ruleset([*fine, (Path("/proc"), READ), (NULL, DEVICE), (runs, OWN)])
        coarse = {rule for root in roots for rule in _without(_widest(root, runs), [runs])}
        self._coarse = [*coarse, *((path, READ) for path in PROC), (NULL, DEVICE)]

    def enter(self, scratch: Path) -> None:
        # Kept open: the rule is tied to this folder's inode, which /proc would otherwise drop.
        os.open("/proc/self", os.O_PATH)
        for ruleset in (self._ruleset([*self._coarse, (scratch, OWN)]), self._shared):
            landlock.restrict_self(ruleset, None)
            os.close(ruleset)

    def _ruleset(self, rules: Iterable[Rule]) -> landlock.RulesetFd:
        known = (1 << RIGHTS_BY_ABI.get(self._abi, 16)) - 1
        scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET if self._abi >= SCOPES_ABI else 0
        ruleset = landlock.create_ruleset(landlock.RulesetAttr(known, 0, scopes))
        for path, access in rules:
            try:
                descriptor = os.open(path, os.O_PATH)
            except OSError:
                continue  # gone, or closed to us anyway
            possible = known if stat.S_ISDIR(os.fstat(descriptor).st_mode) else int(FOR_FILES)
            rights = int(access) & known & possible
            landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights, descriptor))
            os.close(descriptor)
        return ruleset


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _readable_roots(hidden: Sequence[Path]) -> set[Path]:
    """The installation is readable even inside a hidden folder, as a course's own venv is."""
    prefixes = {sys.prefix, sys.base_prefix, "/", "/usr", "/usr/local"}
    installed = [Path(prefix, name) for prefix in prefixes for name in UNDER_PREFIX.split()]
    installed += [PACKAGE, Path(sys.executable), *map(Path, SYSTEM.split())]
    if site.ENABLE_USER_SITE:
        installed.append(Path(site.getusersitepackages()))
    linked = [path for entry in sys.path if not _within(path := Path(entry).resolve(), hidden)]
    return {path.resolve() for path in (*installed, *linked) if os.access(path, os.F_OK)}


def _without(path: Path, hidden: Sequence[Path]) -> Iterator[Rule]:
    """Rules for everything under `path` that is not hidden."""
    inside = [secret for secret in hidden if secret.is_relative_to(path)]
    if not inside:
        yield path, READ
    elif path not in inside:
        if _within(path, (Path(entry).resolve() for entry in sys.path)):
            yield path, AccessFs.READ_DIR  # importing lists folders; this shows names, no content
        names = {secret.relative_to(path).parts[0] for secret in inside}
        for entry in os.scandir(path):
            if entry.name in names:
                yield from _without(Path(entry.path), inside)
            elif not entry.is_symlink():  # a rule would apply to its target
                yield Path(entry.path), READ


def _widest(root: Path, runs: Path) -> Path:
    """The highest folder above `root` that does not hold the scratch folders."""
    return next((up for up in reversed(root.parents) if not runs.is_relative_to(up)), root)
