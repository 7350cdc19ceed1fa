"""Building C programs for each target of an export, and running them there: natively or under QEMU."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).parent / "export"
STRICT = ["-O1", "-pedantic", "-Wall", "-Wextra", "-Werror"]


class Board(NamedTuple):
    prefix: str  # of gcc and binutils
    flags: tuple[str, ...] = ()
    emulator: tuple[str, ...] = ()

    def absent(self):
        return [tool for tool in (f"{self.prefix}gcc", *self.emulator[:1]) if not shutil.which(tool)]

    def tool(self, name, *arguments):
        return execute(self.prefix + name, *arguments)

    def build(self, program, *files):
        """Headers are looked for beside the program."""
        includes = "-I", program.parent, "-I", SOURCES
        self.tool("gcc", "-std=c99", *STRICT, *self.flags, *includes, *files, "-lm", "-o", program)
        return program

    def run(self, program, check=True):
        return execute(*self.emulator, program, check=check)


BOARDS = {
    "host": Board(""),
    "aarch64-linux": Board("aarch64-linux-gnu-", ("-static",), ("qemu-aarch64", "-cpu", "cortex-a53")),
    "armv7-linux": Board("arm-linux-gnueabihf-", ("-static",), ("qemu-arm", "-cpu", "cortex-a9")),
    "cortex-m7": Board(
        "arm-none-eabi-",
        (
            *("-mcpu=cortex-m7", "-mfloat-abi=hard", "-mfpu=fpv5-d16", "--specs=rdimon.specs"),
            *("-Wl,--section-start=.vectors=0,-z,noexecstack", str(SOURCES / "mps2.c")),
        ),
        (
            *("qemu-system-arm", "-M", "mps2-an500", "-nographic", "-nic", "none", "-semihosting"),
            *("-icount", "shift=7", "-kernel"),  # its clock then counts instructions, at 2⁷ ns each
        ),
    ),
}


def execute(*command, check=True, **options):
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout if check else done


def flash(folder, name):
    """The bytes of a Cortex-M7 export, with all that it takes from the libraries."""
    board, image = BOARDS["cortex-m7"], folder / f"{name}.image"
    alone = "-nostartfiles", f"-Wl,--entry={name}_fit,-z,noexecstack"
    board.tool("gcc", *board.flags[:3], *alone, folder / f"{name}.o", "-lm", "-o", image)
    text, data = board.tool("size", image).splitlines()[1].split()[:2]
    return int(text) + int(data)
