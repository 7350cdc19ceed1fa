"""The processors that a fit can be exported for as object code, which are those with lanes."""

from typing import NamedTuple

from ..machine import Target, host

TARGETS = "c", "host", "aarch64-linux"
LIBRARY_STACK = 4096  # bytes allowed for a call of the C library; the dynamic linker saves every register


class Platform(NamedTuple):
    target: Target
    needs: str  # in words, for the header

    @property
    def family(self) -> str:
        """The dialect of its assembly."""
        triple = self.target.triple
        if "linux" not in triple or not triple.startswith(("x86_64-", "aarch64-")):
            raise ValueError(f"target='host' needs Linux on x86-64 or AArch64, and this is {triple}; use 'c'")
        return triple.partition("-")[0]


def platform(name: str) -> Platform:
    if name not in TARGETS:
        older = "; microcontrollers and 32-bit processors take 'c'" * name.startswith(("cortex", "arm"))
        raise ValueError(f"target must be one of {', '.join(map(repr, TARGETS))}, not {name!r}{older}")
    if name == "aarch64-linux":
        return Platform(Target("aarch64-unknown-linux-gnu", "generic", ""), "any AArch64 processor")
    target = host()
    features = " ".join(sorted(each[1:] for each in target.features.split(",") if each.startswith("+")))
    return Platform(target, f"{target.triple}, and all the features of {target.cpu}. {features}".strip())
