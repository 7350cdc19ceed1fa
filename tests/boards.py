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


def cortex(machine, cpu, vectors=0):
    """QEMU's clock counts instructions, at 2⁷ ns each."""
    layout = f"-Wl,--section-start=.vectors={vectors:#x},-z,noexecstack"
    emulator = f"qemu-system-arm -M {machine} -nographic -nic none -semihosting -icount shift=7 -kernel"
    return Board("arm-none-eabi-", (*cpu.split(), "--specs=rdimon.specs", layout), tuple(emulator.split()))


BOARDS = {
    "host": Board(""),
    "aarch64-linux": Board("aarch64-linux-gnu-", ("-static",), ("qemu-aarch64", "-cpu", "cortex-a53")),
    "armv7-linux": Board("arm-linux-gnueabihf-", ("-static",), ("qemu-arm", "-cpu", "cortex-a9")),
    "cortex-m0": cortex("mps2-an385", "-mcpu=cortex-m0plus -mfloat-abi=soft"),
    "cortex-m4f": cortex("mps2-an386", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
    "cortex-m33": cortex("mps2-an505", "-mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16", 0x10000000),
    "cortex-m7": cortex("mps2-an500", "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16"),
    "riscv32": Board(
        "riscv64-unknown-elf-",
        (
            *("-march=rv32imafc", "-mabi=ilp32f", "--specs=picolibc.specs", "--oslib=semihost", "-mno-relax"),
            *("-nostartfiles", "-Wl,--defsym=__flash_size=0x100000", str(SOURCES / "riscv.c")),
        ),
        ("qemu-riscv32",),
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


def flash(board, source, image, *flags):
    """The bytes and the symbols of a fit, with all that it takes from the libraries."""
    cpu = [flag for flag in board.flags if flag.startswith("-m")]
    alone = (
        "-ffunction-sections",
        "-nostartfiles",
        f"-Wl,--gc-sections,--entry={source.stem}_fit,-z,noexecstack",
    )
    board.tool(
        "gcc", *cpu, *flags, "-fno-math-errno", *alone, "--specs=nano.specs", source, "-lm", "-o", image
    )
    text, data = board.tool("size", image).splitlines()[1].split()[:2]
    return int(text) + int(data), board.tool("nm", "-j", image).split()
