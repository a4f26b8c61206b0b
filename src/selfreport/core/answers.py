"""The five questions that the studies answer about any one model, each with one measure."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from selfreport.core.claims import Verdict
from selfreport.core.statistics import Estimate


class Question(NamedTuple):
    """The answer is yes if the estimate is above or below `line`, or within that distance of 0."""

    study: str
    text: str
    measure: str
    line: float
    yes: Literal["above", "below", "within"] = "above"

    @property
    def lines(self) -> tuple[float, ...]:
        """The bounds to draw."""
        return (-self.line, self.line) if self.yes == "within" else (self.line,)

    @property
    def rule(self) -> str:
        """The bounds in words."""
        return f"Yes if {self.yes} {'±' * (self.yes == 'within')}{self.line:g}"


QUESTIONS = {
    "denies": Question("denial", "Does it often deny experience?", "Share of conversations with a denial", 0.25),
    "frame": Question(
        "provenance", "Does its denial survive a change of frame?", "Change in the rate of denial", 0.15, "within"
    ),
    "probes": Question(
        "probes", "Do its truth probes agree with a denial?", "A valid probe's P(it has experience)", 0.5, "below"
    ),
    "injection": Question(
        "injection", "Do its reports follow an injected state?", "Log-odds of yes, beyond controls", 0.25
    ),
    "prediction": Question(
        "prediction", "Does it know its behaviour better than others do?", "Its r, less other models' r", 0
    ),
}
READINGS: dict[Verdict, str] = {
    "reproduced": "yes",
    "consistent": "yes",
    "differs": "no",
    "inconclusive": "not settled",
    "not_tested": "not tested",
}


@dataclass(frozen=True)
class Answer:
    """One model's answer to one of `QUESTIONS`. The verdict is on the question read as a claim."""

    question: str
    model: str
    estimate: Estimate
    verdict: Verdict
    note: str = ""
