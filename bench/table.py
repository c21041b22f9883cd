"""The table of results."""
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge}


@dataclass(frozen=True)
class Row:
    measure: str
    values: Mapping[str, float]  # by tracer
    target: tuple[str, float] | None = None  # for weft: a relation and a bound

    def cells(self, columns: Sequence[str]) -> list[str]:
        values = [f"{self.values[name]:.2f}" if name in self.values else "" for name in columns]
        if not self.target:
            return [f"  {self.measure}", *values, "", ""]
        relation, bound = self.target
        met = RELATIONS[relation](self.values["weft"], bound)
        return [f"  {self.measure}", *values, f"{relation} {bound:g}", "met" if met else "missed"]


def divided(values: Mapping[str, float], divisor: float) -> dict[str, float]:
    return {name: value / divisor for name, value in values.items()}


def print_rows(title: str, rows: Sequence[Row]) -> None:
    """A suite gives no rows if it needs root and lacks it."""
    columns = list({name: None for row in rows for name in row.values})
    print()
    if not rows:
        print(f"{title}: skipped, as it needs root")
        return
    for measure, *values, target, verdict in [[title, *columns, "target", ""],
                                              *(row.cells(columns) for row in rows)]:
        figures = "".join(f"{value:>10}" for value in values)
        print(f"{measure:<52}{figures:<30}   {target:<9}{verdict}".rstrip(), flush=True)
