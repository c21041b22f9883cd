"""The table of results."""
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

COLUMNS = ("weft", "uftrace", "XRay")
RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge}


@dataclass(frozen=True)
class Row:
    measure: str
    values: Mapping[str, float]  # by tracer
    target: tuple[str, float] | None = None  # for weft: a relation and a bound

    def cells(self) -> list[str]:
        values = [f"{self.values[name]:.2f}" if name in self.values else "" for name in COLUMNS]
        if not self.target:
            return [f"  {self.measure}", *values, "", ""]
        relation, bound = self.target
        met = RELATIONS[relation](self.values["weft"], bound)
        return [f"  {self.measure}", *values, f"{relation} {bound:g}", "met" if met else "missed"]


def divided(values: Mapping[str, float], divisor: float) -> dict[str, float]:
    return {name: value / divisor for name, value in values.items()}


def print_rows(title: str, rows: Sequence[Row]) -> None:
    print()
    for measure, *values, target, verdict in [[title, *COLUMNS, "target", ""],
                                              *(row.cells() for row in rows)]:
        figures = "".join(f"{value:>10}" for value in values)
        print(f"{measure:<52}{figures}   {target:<9}{verdict}".rstrip(), flush=True)
