"""Your own model, as any object. Run: sorites test --models examples/own_model.py:Walker"""


class Walker:
    """Follows the premises, but for no more steps than the longest proof that it was shown."""

    def fit(self, train):
        self.most_steps = max(len(example.proof) for example in train)

    def predict(self, questions):
        return [self.walk(q.premises.tolist(), *q.hypothesis.tolist()) for q in questions]

    def walk(self, premises, start, goal):
        paths = {start: []}  # from each constant reached to the positions that lead there
        for _ in range(self.most_steps):
            paths = {b: [*paths[a], n] for n, (a, b) in enumerate(premises) if a in paths} | paths
        return paths.get(goal, [])
