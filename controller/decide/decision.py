"""The result of one tick. Its sentences are built only when they are asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from controller.decide import wording
from controller.decide.wording import Concern, Grounds, Reason


@dataclass(frozen=True)
class Decision:
    levels: dict[str, int]  # for each actuator; under an interlock, what is running
    proposed: dict[str, int]  # what the policy wanted
    in_control: bool
    decided: bool  # the policy was asked on this tick
    source: Literal["policy", "rules", "hold"]  # whose wish the supervisor started from
    grounds: Grounds = field(repr=False, compare=False)

    @property
    def blind(self) -> bool:
        """Some limit has no reading."""
        return not self.grounds.memory.watch.known.all()

    @cached_property
    def overrides(self) -> list[Reason]:
        """Each rule that moved the result away from the proposal or a hold, with its sentence."""
        grounds = self.grounds
        overruled = grounds.held is not None and (grounds.verdict.levels != grounds.verdict.wanted).any()
        differs = self.levels != self.proposed or overruled or not self.in_control
        return wording.overrides(grounds) if differs else []

    @property
    def reasons(self) -> list[str]:
        return [reason.text for reason in self.overrides]

    @cached_property
    def conflicts(self) -> list[Reason]:
        """Each rule that the result could not satisfy, because of one with a higher priority."""
        return wording.conflicts(self.grounds)

    @cached_property
    def concerns(self) -> dict[str, Concern]:
        """What deserves an alarm on this tick, under a key that stays the same while it lasts."""
        return wording.concerns(self.grounds)
