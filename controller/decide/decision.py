"""The result of one tick. Its sentences are built only when they are asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from controller.core.limits import Limit
from controller.core.supervisor import blind_limits
from controller.decide import alarms, wording
from controller.decide.conditions import AlarmCondition
from controller.decide.forecasts import Outlook
from controller.decide.wording import Reason, Trace


@dataclass(frozen=True)
class Decision:
    levels: dict[str, int]  # for each actuator; under an interlock, what is running
    proposed: dict[str, int]  # what the policy wanted
    in_control: bool
    decided: bool  # the policy was asked on this tick
    source: Literal["policy", "rules", "hold"]  # whose wish the supervisor started from
    outlook: Outlook = field(repr=False, compare=False)
    trace: Trace = field(repr=False, compare=False)

    @property
    def blind(self) -> bool:
        """Some limit has no reading."""
        return bool(blind_limits(self.trace.book, self.trace.memory).any())

    @property
    def elapsed_s(self) -> float:
        """Since the tick before."""
        return float(self.trace.snapshot.elapsed_s)

    @property
    def readings(self) -> dict[str, float | None]:
        """For each sensor with several probes, the one value that stands for them. Modules are not merged."""
        merged = {name: getattr(self.trace.snapshot.readings, name, None) for name in self.trace.probes.given}
        return {
            name: value if value == value else None for name, value in merged.items() if value is not None
        }

    @property
    def suspect(self) -> list[str]:
        """The sensors that the checks on readings doubt."""
        return [key.removeprefix("suspect:") for key in self.conditions if key.startswith("suspect:")]

    @property
    def limits(self) -> list[tuple[Limit, float | None]]:
        """Each limit in order of priority, with the value that is held against it, if that is known."""
        book, memory = self.trace.book, self.trace.memory
        each = zip(book.limits.rows, memory.limits.excess.tolist(), blind_limits(book, memory), strict=True)
        return [(row, None if blind else row.bound + row.sign * excess) for row, excess, blind in each]

    @cached_property
    def overrides(self) -> list[Reason]:
        """Each rule that moved the result away from the proposal or a hold, with its sentence."""
        trace = self.trace
        overruled = trace.held is not None and (trace.selection.levels != trace.selection.wanted).any()
        differs = self.levels != self.proposed or overruled or not self.in_control
        return wording.overrides(trace) if differs else []

    @property
    def reasons(self) -> list[str]:
        return [reason.text for reason in self.overrides]

    @cached_property
    def conflicts(self) -> list[Reason]:
        """Each rule that the result could not satisfy, because of one with a higher priority."""
        return wording.conflicts(self.trace)

    @cached_property
    def conditions(self) -> dict[str, AlarmCondition]:
        """What deserves an alarm on this tick, under a key that stays the same while it lasts."""
        return {**alarms.conditions(self.trace), **self.outlook.conditions}

    @property
    def alarms(self) -> dict[str, str]:
        """The alarm conditions that stand, as sentences."""
        return {key: condition.cause for key, condition in self.conditions.items()}
