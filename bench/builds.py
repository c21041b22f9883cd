"""The ways in which a traced program can be compiled."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Build:
    cc: str
    cxx: str
    flags: tuple[str, ...] = ()
    library_flags: tuple[str, ...] = ()

    def command(self, cxx: bool = False, shared: bool = False) -> list[str]:
        """Return the compiler and its flags, for a program or else a shared library."""
        return [self.cxx if cxx else self.cc, "-O2", "-pthread", *self.flags,
                *(self.library_flags if shared else ())]


BUILDS = {
    "gcc": Build("gcc", "g++"),
    "clang": Build("clang", "clang++"),
    "padded": Build("gcc", "g++", ("-fpatchable-function-entry=5",)),
    "pg": Build("gcc", "g++", ("-pg",)),
    "xray": Build("clang", "clang++", ("-fxray-instrument", "-fxray-instruction-threshold=1"),
                  library_flags=("-fnoxray-link-deps",)),
}
