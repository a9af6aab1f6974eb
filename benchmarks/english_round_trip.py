"""Does the English of a prompt read back to the KB and hypothesis that it was written from?

The premises are cut from each prompt and parsed as a user's text would be. Lengths and dials vary.

    python benchmarks/english_round_trip.py [PAIRS]
"""

import sys

import sorites

FAMILIES = {
    "Datalog twins": ("datalog", "twins", [{}, {"arity": 4, "conditions": 6}, {"arity": 3}]),
    "machine": ("datalog", "machine", [{}, {"arity": 4}, {"negation": False}]),
    "Horn twins": ("horn", "twins", [{}, {"conditions": 5}]),
}
LENGTHS = (2, 5, 10, 20)


def reads_back(data):
    """For each pair, whether both of its prompts do."""
    kbs, pairs = {}, {}
    for prompt, record, pair in zip(
        data.prompts(form="english"), data.records(), data.pair.tolist(), strict=True
    ):
        premises, hypothesis = prompt.split("Premises:\n")[1].split("\n\nHypothesis: ")
        if premises not in kbs:
            kbs[premises] = list(map(str, sorites.parse(premises)))
        goal = str(sorites.parse(f"{hypothesis}.").premises[0]).removesuffix(".")
        is_same = (kbs[premises], goal) == (record["premises"], record["hypothesis"])
        pairs[pair] = pairs.get(pair, True) and is_same
    return list(pairs.values())


def main(pairs=1000):
    is_passed = True
    for name, (logic, family, dials) in FAMILIES.items():
        cases = [(length, dial) for length in LENGTHS for dial in dials]
        size, found = 2 * -(-pairs // len(cases)), []
        for seed, (length, dial) in enumerate(cases):
            settings = {"logic": logic, "family": family, "length": length, "seed": seed}
            found += reads_back(sorites.generate(size, **settings, **dial))
        print(f"{name}: {sum(found):,} of {len(found):,} pairs read back.", flush=True)
        is_passed &= all(found)
    return 0 if is_passed else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
