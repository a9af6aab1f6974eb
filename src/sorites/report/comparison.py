from collections.abc import Sequence

from sorites.report.document import Document, Section, Table
from sorites.report.results import by_training
from sorites.report.scorecard import Scorecard
from sorites.report.wording import share_entry
from sorites.study.grading import Graded


def comparison(gradeds: Sequence[Graded]) -> Document:
    rows = [
        [graded.manifest.name, model, test, share_entry(score.valid), share_entry(score.invalid)]
        for graded in gradeds
        for results in by_training(graded)
        for model in results.models
        for test in results.scored_tests
        if (score := Scorecard(results).score(model, test))
    ]
    table = Table("scores", "Percent right", ["study", "model", "test", "valid", "invalid"], rows)
    return Document("Scores", "", [Section("all", "Scores", [table])])
