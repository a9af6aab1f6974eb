from sorites.report.results import by_training
from sorites.report.scorecard import Scorecard
from sorites.study.grading import Graded


def summary(graded: Graded) -> str:
    return "\n".join(
        f"{model} {test}: {finding.verdict}"
        for results in by_training(graded)
        for model in results.models
        for test in results.scored_tests
        if (finding := Scorecard(results).finding(model, test))
    )
