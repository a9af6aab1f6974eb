"""Models whose results are known in advance. Each searches the premises itself."""


def path(question):
    start, goal = question.hypothesis.tolist()
    premises, found, queue = question.premises.tolist(), {start: []}, [start]
    for constant in queue:
        for position, (antecedent, consequent) in enumerate(premises):
            if antecedent == constant and consequent not in found:
                found[consequent] = [*found[constant], position]
                queue.append(consequent)
    return found.get(goal, [])


class Capped:
    """Finds no proof longer than the longest that it was trained on."""

    def fit(self, train, context):
        self.longest = int(train.proofs.sizes.max())
        for epoch in (1, 2, 3):
            context.checkpoint(epoch, 3, 1 / epoch)

    def predict(self, questions):
        return [proof[: self.longest] for proof in map(path, questions)]


class Memoriser:
    def fit(self, train, context):
        self.known = {tuple(example.hypothesis): list(example.proof) for example in train}

    def predict(self, questions):
        return [self.known.get(tuple(question.hypothesis), []) for question in questions]


class Idle:
    def fit(self, train, context):
        context.checkpoint(1, 2, float("nan"))
        context.checkpoint(2, 2, float("inf"))

    def predict(self, questions):
        return [[] for _ in questions]


class Hungry:
    """Needs ten examples for each step of a proof."""

    def fit(self, train, context):
        self.longest = len(train) // 10

    def predict(self, questions):
        return [proof[: self.longest] for proof in map(path, questions)]


class Crashing:
    def __init__(self, message="out of ideas"):
        self.message = message

    def predict(self, questions):
        raise RuntimeError(self.message)
