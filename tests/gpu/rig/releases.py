"""Other CUDA releases, from scripts/fetch-cuda, and the programs that their compilers build.

A program is built once, into the release's build/ folder. So a GPU machine without a network needs
only a copy of each release's lib/ and build/, which `python3 -m rig.releases` fills.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from rig import machine
from rig.generated_builds import BUILDS, JUMP_TABLES, QUIET, source_of_build

FOLDER = Path(os.environ.get("FPPROBE_TEST_RELEASES", machine.ROOT / ".tools")).resolve()


@dataclass(frozen=True)
class Release:
    home: Path

    @property
    def name(self) -> str:
        return self.home.name.removeprefix("cuda-")

    @property
    def number(self) -> tuple[int, ...]:
        return tuple(map(int, self.name.split(".")))

    @property
    def cupti(self) -> Path:
        return self.home / f"lib/libcupti.so.{self.number[0]}"

    @property
    def has_programs(self) -> bool:
        return (self.home / "bin/nvcc").exists() or (self.home / "build").exists()

    @property
    def generated_builds(self) -> list[str]:
        """Older compilers can't be asked for jump tables."""
        return [b for b in BUILDS if self.number >= (12, 4) or JUMP_TABLES not in BUILDS[b]]

    def command(self, program: Path) -> machine.Command:
        """With the release's runtime, beside which fpprobe finds the release's CUPTI."""
        return ["env", f"LD_LIBRARY_PATH={self.home / 'lib'}", program]

    def sample(self, name: str) -> machine.Command:
        return self.command(self.home / "build/samples" / name)

    def generated(self, name: str) -> machine.Command:
        return self.command(self.home / f"build/generated-{name}")

    def build(self) -> None:
        folder = self.home / "build"
        nvcc = self.home / "bin/nvcc"
        if not nvcc.exists():
            return
        parts = [f"-DFPPROBE_BUILD_{part}=OFF" for part in ("LIBRARY", "ANALYZER")]
        parts.append("-DFPPROBE_BUILD_SAMPLES=ON")
        toolkit = f"-DCUDAToolkit_ROOT={self.home}"
        machine.run(["cmake", "-S", machine.ROOT, "-B", folder, toolkit, *parts])
        machine.run(["cmake", "--build", folder, "--parallel", str(os.cpu_count())])
        for name in self.generated_builds:
            program = folder / f"generated-{name}"
            if not program.exists():
                source = program.with_suffix(".cu")
                source.write_text(source_of_build(name))
                flags = ["-std=c++17", "-arch=sm_90", "-cudart=shared", f"-I{machine.ROOT}"]
                machine.run([nvcc, *flags, *QUIET, *BUILDS[name], source, "-o", program])


RELEASES = [Release(home) for home in sorted(FOLDER.glob("cuda-1?.*"))]
COMPILERS = [release for release in RELEASES if release.has_programs]

if __name__ == "__main__":
    for each in COMPILERS:
        each.build()
