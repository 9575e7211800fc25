"""`refal vendor`: copy one method, or the whole library, into a new package that checks itself."""

import argparse
import keyword
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import __version__
from .._selftest.report import package_files
from ..errors import InputError

POOL_MODULES = ["labels", "plain_kernels", "pool"]
METHODS = {  # Each also takes `errors`, `inputs`, `_selftest`, and the closed forms of its modules.
    "alhs": ["certificates", "smo", "hintsvm", "ties", "tsvm", *POOL_MODULES, "alhs"],
    "bmal": ["certificates", "klr", "fisher", *POOL_MODULES, "bmal"],
    "hintsvm": ["certificates", "smo", "hintsvm"],
    "tsvm": ["certificates", "smo", "hintsvm", "ties", "tsvm"],
    "klr": ["certificates", "klr"],
    "fisher": ["fisher"],
    "iwal": ["iwal/probability", "iwal/stream", "iwal/stumps"],
}
IWAL_INIT = """from .probability import Decision, query_probability
from .stream import Stream
from .stumps import Stumps

__all__ = ["Decision", "Stream", "Stumps", "query_probability"]
"""
MAIN = '''"""Checks this copy, which `refal vendor {method}` took from refal {version}."""

from ._selftest import {imports}

SHA256 = {{
{hashes}}}
if __name__ == "__main__":{commands}
    lines = list(verdicts({forms}, SHA256))
    passed = all(line.startswith("ok") for line in lines)
    print(*lines, "All checks passed." if passed else "Do not rely on this copy.", sep="\\n")
    raise SystemExit(0 if passed else 1)
'''
COMMANDS = """
    import sys

    if sys.argv[1:]:
        from .cli import main

        raise SystemExit(main())"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  refal vendor alhs lifted\n  python -m lifted"
    methods = f"{', '.join(METHODS)}, which need numpy alone; or all, which needs scipy too"
    parser.add_argument("method", choices=[*METHODS, "all"], metavar="METHOD", help=methods)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the package to make: new, or empty")


def run(args: argparse.Namespace) -> int:
    folder = args.folder.resolve()
    if not folder.name.isidentifier() or keyword.iskeyword(folder.name):
        raise InputError(f"Python cannot import {folder.name!r}; name FOLDER as you would a variable")
    is_nested = (folder.parent / "__init__.py").exists()
    if folder.name in {*sys.stdlib_module_names, "numpy", "scipy"} and not is_nested:
        raise InputError(f"{folder.name!r} would clash with the module of that name; give FOLDER another")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{args.folder} exists and is not an empty folder; remove it, or give another name")
    contents = _contents(args.method)
    _write(folder, contents)
    print(f"Wrote {len(contents)} files of refal {__version__} to {args.folder}.")
    print(f"To check them, run `python -m {folder.name}` in {folder.parent}")
    return 0


def _contents(method: str) -> dict[str, bytes]:
    """Return each file of the new package, by its path."""
    source = dict(package_files())
    written = {}
    if method == "all":
        names, forms = ["report"], "report.forms()"
        copied = sorted(source.keys() - {"__main__.py"})
    else:
        names = [name for name in METHODS[method] if f"_selftest/{name}.py" in source] or [method]
        forms = "{" + ", ".join(f'"{name}": {name}.cases()' for name in names) + "}"
        checks = [f"_selftest/{name}" for name in [*names, "__init__"]]
        copied = ["LICENSE", *(f"{module}.py" for module in ["errors", "inputs", *METHODS[method], *checks])]
        written = {"__init__.py": f'__version__ = "{__version__}"\n'}
        written |= {"iwal/__init__.py": IWAL_INIT} if method == "iwal" else {}
    if missing := [path for path in copied if path not in source]:
        raise InputError(f"this copy of refal has no {missing[0]}; vendor from a whole one")
    hashed = [path for path in copied if path.endswith(".py") and not path.startswith("_selftest/")]
    hashes = {path: sha256(source[path].read_text("utf-8").encode()).hexdigest() for path in hashed}
    written["__main__.py"] = MAIN.format(
        method=method,
        version=__version__,
        imports=", ".join(sorted([*names, "verdicts"])),
        hashes="".join(f'    "{path}": "{digest}",\n' for path, digest in hashes.items()),
        commands=COMMANDS if method == "all" else "",
        forms=forms,
    )
    return {path: source[path].read_bytes() for path in copied} | {p: t.encode() for p, t in written.items()}


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    """Build the package beside its place and then move it in, so that a failure leaves none of it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".refal-") as scratch:
        draft = Path(scratch, folder.name)
        for path, content in contents.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        if folder.exists():  # It is kept, as it may be a shell's working folder.
            for entry in list(draft.iterdir()):
                entry.rename(folder / entry.name)
        else:
            draft.rename(folder)
