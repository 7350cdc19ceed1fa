"""The processors that a fit can be exported for."""

from typing import NamedTuple

from ..machine import Target, host


class Platform(NamedTuple):
    target: Target
    needs: str  # in words, for the header
    flags: str = ""  # that gcc needs for a program to match
    compact: bool = False  # whether flash is scarce
    word: int = 64  # the bits of size_t
    library_stack: int = 4096  # bytes allowed for a call of libm; the dynamic linker saves every register
    helper_stack: int = 4096  # and for one of memcpy or of the compiler's helpers

    @property
    def family(self) -> str:
        """The dialect of its assembly."""
        triple = self.target.triple
        if self.word == 32:
            return "arm"
        if "linux" not in triple or not triple.startswith(("x86_64-", "aarch64-")):
            raise ValueError(
                f"target='host' needs Linux on x86-64 or AArch64, and this is {triple}; "
                f"choose one of {', '.join(map(repr, CROSS))}"
            )
        return triple.partition("-")[0]


CROSS = {
    "aarch64-linux": Platform(Target("aarch64-unknown-linux-gnu", "generic", ""), "any AArch64 processor"),
    "armv7-linux": Platform(
        Target("armv7a-unknown-linux-gnueabihf", "cortex-a9", "", fused=False),
        "ARMv7-A with NEON, such as the Cortex-A9 of a Zynq, and the hard-float ABI",
        word=32,
    ),
    "cortex-m7": Platform(
        Target("thumbv7em-unknown-none-eabihf", "cortex-m7", "", relocation="static"),
        "a Cortex-M7 with its double-precision FPU switched on, and the hard-float ABI",
        "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16",
        compact=True,
        word=32,
        library_stack=1024,
        helper_stack=128,
    ),
}
TARGETS = ("host", *CROSS)


def platform(name: str) -> Platform:
    if name not in TARGETS:
        raise ValueError(f"target must be one of {', '.join(map(repr, TARGETS))}, not {name!r}")
    if name in CROSS:
        return CROSS[name]
    target = host()
    features = " ".join(sorted(each[1:] for each in target.features.split(",") if each.startswith("+")))
    return Platform(target, f"{target.triple}, and all the features of {target.cpu}. {features}".strip())
