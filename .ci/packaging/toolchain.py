"""The platforms that have a package, and the tools that build for them on Debian."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text())
CRATE = MANIFEST["package"]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
TOOLS = BUILD / "tools"
DIST = BUILD / "dist"
FROM_PYPI = ["maturin==1.17.3", "cargo-zigbuild==0.24.1", "ziglang==0.17.1", "uv==0.14.0"]


@dataclass(frozen=True)
class Platform:
    """A Rust target, with the names that Node gives its system and processor."""

    target: str
    os: str
    cpu: str

    @property
    def name(self) -> str:
        return f"{self.os}-{self.cpu}"

    @property
    def program(self) -> str:
        return "whodenied.exe" if self.os == "win32" else "whodenied"

    @property
    def binary(self) -> Path:
        return BUILD / self.target / "release" / self.program


PLATFORMS = {
    platform.name: platform
    for platform in [
        Platform("x86_64-unknown-linux-musl", "linux", "x64"),
        Platform("aarch64-unknown-linux-musl", "linux", "arm64"),
        Platform("x86_64-pc-windows-gnu", "win32", "x64"),
        Platform("aarch64-apple-darwin", "darwin", "arm64"),
        Platform("x86_64-apple-darwin", "darwin", "x64"),
    ]
}


def run(*command: str | Path, env: dict[str, str] | None = None, cwd: Path = ROOT) -> None:
    if status := subprocess.run(command, env=env, cwd=cwd).returncode:
        sys.exit(f"exit {status}: {' '.join(map(str, command))}")


def install(*debian_packages: str) -> None:
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    run(*sudo, "apt-get", "update", "-qq")
    run(*sudo, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *debian_packages)


def require(program: str, *debian_packages: str) -> None:
    if not shutil.which(program):
        install(*debian_packages)


def python_tools() -> Path:
    """The folder of maturin, zig and uv, which are installed on first use."""
    venv = TOOLS / "python"
    if not (venv / "bin/pip").exists():
        if not importlib.util.find_spec("ensurepip"):
            install("python3-venv")
        run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "-q", *FROM_PYPI)
    return venv / "bin"


def from_conda_forge(prefix: Path, purpose: str, *arguments: str) -> None:
    if not shutil.which("micromamba"):
        sys.exit(f"Install micromamba, which is needed for {purpose}.")
    # An install that failed leaves a folder that micromamba refuses.
    shutil.rmtree(prefix, ignore_errors=True)
    run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *arguments)


def has_standard_library(target: str) -> bool:
    if not shutil.which("rustc"):
        return False
    command = ["rustc", "--print", "target-libdir", "--target", target]
    return Path(subprocess.check_output(command, text=True).strip()).is_dir()


def rust_with_source() -> Path:
    """The folder of a compiler that has the source of its standard library."""
    prefix = TOOLS / "rust"
    if not (prefix / "lib/rustlib/src").exists():
        packages = [f"{name}={CRATE['rust-version']}" for name in ("rust", "rust-src")]
        from_conda_forge(prefix, "a target that `rustup target add` has not installed", *packages)
    return prefix / "bin"


def full_optimisation() -> list[str]:
    """A package is built once and run often, so these options of Cargo undo each short cut."""
    spared = [name for name in MANIFEST["profile"]["release"]["package"] if name != "*"]
    settings = ['lto="fat"', "codegen-units=1", *(f"package.{name}.opt-level=3" for name in spared)]
    return [f"--config=profile.release.{setting}" for setting in settings]


def build_environment(platform: Platform) -> dict[str, str]:
    """Zig compiles the C and links. Cargo builds a standard library that is not installed."""
    require("cc", "build-essential")
    if platform.os == "win32":
        require("x86_64-w64-mingw32-dlltool", "binutils-mingw-w64-x86-64")
    env = dict(os.environ)
    folders = [python_tools()]
    if not has_standard_library(platform.target):
        folders.append(rust_with_source())
        env |= {"RUSTC_BOOTSTRAP": "1", "CARGO_UNSTABLE_BUILD_STD": "std,panic_abort"}
    return env | {"PATH": os.pathsep.join([*map(str, folders), env["PATH"]])}
