"""What each package holds. All of them carry the same program, the one that maturin put in the wheel."""

import io
import json
import platform
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
NAME, VERSION = CRATE["name"], CRATE["version"]
MATURIN = "maturin==1.16.0"
EXECUTABLES = {"summa", "summa.exe", "summa.js"}
ELF_INTERPRETER = 3

Files = dict[str, bytes]


@dataclass(frozen=True)
class Platform:
    """`os` and `cpu` are Node's names, and `label` is the one in an archive's file name."""

    os: str
    cpu: str
    label: str

    @property
    def npm_name(self) -> str:
        return f"{NAME}-{self.os}-{self.cpu}"

    @property
    def program(self) -> str:
        return "summa.exe" if self.os == "win32" else "summa"


PLATFORMS = [
    Platform("linux", "x64", "linux-x86_64"),
    Platform("linux", "arm64", "linux-aarch64"),
    Platform("darwin", "x64", "macos-x86_64"),
    Platform("darwin", "arm64", "macos-aarch64"),
    Platform("win32", "x64", "windows-x86_64"),
]


def this_platform() -> Platform:
    machine = platform.machine().lower()
    cpu = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)
    for known in PLATFORMS:
        if (known.os, known.cpu) == (sys.platform, cpu):
            return known
    raise OSError(f"there are no packages for {sys.platform} on {machine}")


def build(folder: Path, maturin: str | Path, debug: bool) -> list[Path]:
    """Returns the wheel, the archive, this platform's npm package and the npm launcher."""
    here = this_platform()
    folder.mkdir(parents=True, exist_ok=True)
    wheel = build_wheel(folder, maturin, here, debug)
    with zipfile.ZipFile(wheel) as packed:
        program = packed.read(next(name for name in packed.namelist() if name.endswith(f"/{here.program}")))
    if here.os == "linux" and not is_static(program):
        wheel.unlink()
        raise OSError("the program is linked dynamically; build with SUMMA_LINK=static to see why")
    level = 1 if debug else 9
    return [
        wheel,
        write_archive(folder, here, program, level),
        write_npm_program(folder, here, program, level),
        write_npm_launcher(folder),
    ]


def build_wheel(folder: Path, maturin: str | Path, here: Platform, debug: bool) -> Path:
    options = ["--compression-level", "1"] if debug else ["--release"]
    if here.os == "linux":
        # A static program needs nothing of the system's C library, so the widest tag is true.
        options += ["--compatibility", "manylinux2014", "--auditwheel", "skip"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [maturin, "build", "--out", scratch, *options], cwd=ROOT, check=True, stdout=sys.stderr
        )
        (wheel,) = Path(scratch).glob("*.whl")
        return Path(shutil.move(wheel, folder / wheel.name))


def is_static(elf: bytes) -> bool:
    """Whether a 64-bit little-endian ELF file asks for no dynamic loader."""
    (table,), (size, count) = struct.unpack_from("<Q", elf, 32), struct.unpack_from("<HH", elf, 54)
    return all(struct.unpack_from("<I", elf, table + size * n)[0] != ELF_INTERPRETER for n in range(count))


def write_archive(folder: Path, target: Platform, program: bytes, level: int) -> Path:
    top, files = f"summa-{target.label}", {target.program: program, **_documents("README.md")}
    if target.os != "win32":
        return _write_tar(folder / f"{top}.tar.gz", top, files, level)
    with zipfile.ZipFile(folder / f"{top}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        for name, content in files.items():
            archive.writestr(f"{top}/{name}", content)
    return folder / f"{top}.zip"


def write_npm_program(folder: Path, target: Platform, program: bytes, level: int) -> Path:
    description = f"The program for {target.label}. Install {NAME}, which chooses it."
    # Yarn runs packages from zip files unless told otherwise, and a program must be a real file.
    fields = {"description": description, "os": [target.os], "cpu": [target.cpu], "preferUnplugged": True}
    return _write_npm(folder, target.npm_name, fields, {target.program: program, **_documents()}, level)


def write_npm_launcher(folder: Path) -> Path:
    fields = {
        "description": CRATE["description"],
        "keywords": CRATE["keywords"],
        "bin": {"summa": "summa.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {target.npm_name: VERSION for target in PLATFORMS},
    }
    # A checkout on Windows may have changed the line ends, which would break the first line.
    launcher = (ROOT / "packages/npm/summa.js").read_bytes().replace(b"\r\n", b"\n")
    return _write_npm(folder, NAME, fields, {"summa.js": launcher, **_documents("README.md")}, 9)


def _write_npm(folder: Path, name: str, fields: dict[str, object], files: Files, level: int) -> Path:
    manifest = {"name": name, "version": VERSION, "license": CRATE["license"], **fields}
    files = {"package.json": json.dumps(manifest, indent=2).encode(), **files}
    return _write_tar(folder / f"{name}-{VERSION}.tgz", "package", files, level)


def _documents(*others: str) -> Files:
    return {name: (ROOT / name).read_bytes() for name in ("LICENSE-APACHE", "LICENSE-MIT", *others)}


def _write_tar(path: Path, top: str, files: Files, level: int) -> Path:
    with tarfile.open(path, "w:gz", compresslevel=level) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size, entry.mtime = len(content), int(time.time())
            entry.mode = 0o755 if name in EXECUTABLES else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return path
