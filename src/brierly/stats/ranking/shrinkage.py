"""Short records are mostly luck, so they count only as far as their errors allow."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats
from brierly.stats.ranking.answers import AnswerLosses, sums
from brierly.stats.ranking.effects import Participation

# A record stands as it is once its scatter is more skill than luck. Shrinking these too would gain
# little, and spoil the order where the best and the worst answer the fewest questions.
RELIABLE = 0.5


@frozen(slots=True)
class Skills:
    """The mean and variance of the forecasters' true scores."""

    mean: float
    variance: float

    @classmethod
    def of(cls, score: Floats, error_variance: Floats) -> "Skills":
        """Paule and Mandel's estimate: the variance that leaves the scores as scattered as their
        errors say."""
        mean, low, high = float(score.mean()), 0.0, float(score.var(ddof=1))
        # Bisection, to a billionth of the scores' own variance, which is the most it can be.
        for _ in range(30 if high else 0):
            middle = (low + high) / 2
            weight = 1 / (middle + error_variance)
            mean = float(weight @ score / weight.sum())
            too_scattered = weight @ (score - mean) ** 2 > len(score) - 1
            low, high = (middle, high) if too_scattered else (low, middle)
        return cls(mean, high)

    def shrunk(self, score: Floats, error_variance: Floats) -> Floats:
        if not self.variance:
            return score
        reliability = self.variance / (self.variance + error_variance)
        return self.mean + (score - self.mean) * np.minimum(reliability / RELIABLE, 1)


def over_all_questions(
    answers: AnswerLosses, design: Participation, score: Floats, shrunk: Floats, worst: float | None
) -> Floats:
    """The mean loss on all questions: as fitted on those answered, and `shrunk` on the rest.

    Effects add, so the fit can fall off the scale. But whatever a forecaster might have said on the
    rest, they would still have the losses that they did incur.
    """
    importance = design.importance[answers.question]
    skipped = np.maximum(1 - sums(answers.forecaster, importance), 0)
    incurred = sums(answers.forecaster, importance * answers.loss)
    most = np.inf if worst is None else incurred + skipped * worst
    return np.clip(score + skipped * (shrunk - score), incurred, most)
