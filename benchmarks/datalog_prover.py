"""Time the Datalog prover, which records proofs, beside clingo's grounder, which does not.

    pip install ".[bench]"
    python benchmarks/datalog_prover.py

Grounding alone decides these programs, so clingo never solves. Neither side's parsing counts, and
nor does making clingo's `Control`. Times are CPU times on one core, and the quickest round counts.
Each large program is run by a fresh process, with the kernel already loaded.

The transitive closure is of a ring with two more random edges from each node. Same generation is
of a tree with ten levels of one width, in which each node has a random parent.
"""

import argparse
import math
import random
import resource
import subprocess
import sys
import time

ATOMS, ROUNDS, LEVELS = 1_000_000, 3, 10
TWINS_SPEEDUP, LARGE_SPEEDUP, MOST_MEGABYTES, MOST_GROWTH = 30, 2, 1000, 13
STREAMS = (("twins", 5, 256), ("twins", 20, 256), ("machine", 100, 32), ("machine", 1000, 16))


def transitive_closure(atoms: int) -> tuple[list[str], str]:
    nodes, rng = math.isqrt(atoms - 1) + 1, random.Random(0)
    edges = {(a, b) for a in range(nodes) for b in ((a + 1) % nodes, *rng.sample(range(nodes), 2))}
    rules = ["path(X,Y) :- edge(X,Y).", "path(X,Z) :- edge(X,Y), path(Y,Z)."]
    return [*(f"edge(n{a},n{b})." for a, b in sorted(edges)), *rules], "path(n1,n0)"


def same_generation(atoms: int) -> tuple[list[str], str]:
    width, rng = math.isqrt(atoms // LEVELS - 1) + 1, random.Random(0)
    facts = [
        f"par(n{level}_{node},n{level - 1}_{rng.randrange(width) if level > 1 else 0})."
        for level in range(1, LEVELS + 1)
        for node in range(width)
    ]
    rules = ["sg(X,Y) :- par(X,P), par(Y,P).", "sg(X,Y) :- par(X,P), sg(P,Q), par(Y,Q)."]
    return facts + rules, f"sg(n{LEVELS}_0,n{LEVELS}_1)"


PROGRAMS = {"transitive closure": transitive_closure, "same generation": same_generation}


def grounded(premises: list[str]):
    """clingo's atoms, the seconds of grounding, and those of all its work."""
    import clingo

    text, start = "\n".join(premises), time.process_time()
    control = clingo.Control(["--warn=none"])
    control.add(text)
    parsed = time.process_time()
    control.ground([("base", [])])
    end = time.process_time()
    return control, end - parsed, end - start


def run_large(name: str, atoms: int, side: str) -> None:
    """Prints the seconds, the atoms that hold, and the peak memory."""
    premises, goal = PROGRAMS[name](atoms)
    if side == "clingo":
        control, seconds, _ = grounded(premises)
        count = len(control.symbolic_atoms)
    else:
        import sorites

        sorites.parse("\n".join(PROGRAMS[name](20_000)[0]), logic="datalog").stats()
        kb = sorites.parse("\n".join(premises), logic="datalog")
        start = time.process_time()
        proof = kb.prove(goal)
        seconds, count = time.process_time() - start, kb.stats().valid
        if proof is None or kb.check(goal, proof.derived) != "correct":
            raise SystemExit("The checker rejects the proof.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, count, peak / (1e6 if sys.platform == "darwin" else 1e3))


def large(name: str, atoms: int) -> None:
    def run(size: int, side: str) -> tuple[float, ...]:
        command = [sys.executable, __file__, "--atoms", str(size), "--run", name, side]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return tuple(map(float, printed.split()))

    cases = ((atoms // 10, "sorites"), (atoms, "sorites"), (atoms, "clingo"))
    rounds = [[run(*case) for case in cases] for _ in range(ROUNDS)]
    small, ours, theirs = map(min, zip(*rounds, strict=True))
    if ours[1] != theirs[1]:
        raise SystemExit(f"The prover finds {ours[1]:,.0f} atoms, and clingo {theirs[1]:,.0f}.")
    print(
        f"{name}, {ours[1]:,.0f} atoms: {ours[0]:.3f} s and {ours[2]:,.0f} MB "
        f"(limit: {MOST_MEGABYTES:,}); clingo {theirs[0]:.3f} s and {theirs[2]:,.0f} MB\n"
        f"  {theirs[0] / ours[0]:.1f} times as fast (target: {LARGE_SPEEDUP}); ten times the atoms "
        f"cost {ours[0] / small[0]:.1f} times the time (limit: {MOST_GROWTH})"
    )


def stream(family: str, length: int, pairs: int) -> None:
    """Both sides take each KB once, for both of its hypotheses."""
    import clingo

    import sorites
    from sorites.logic.interface import Problems, get_logic

    data = sorites.generate(pairs, logic="datalog", family=family, length=length)
    problems, records = Problems(data.kbs, data.kb_index, data.hypotheses), data.records()
    rounds = []
    for _ in range(ROUNDS):
        ours, grounding, whole = math.inf, 0.0, 0.0
        for _ in range(10):
            start = time.process_time()
            labels = get_logic("datalog").label(problems)
            ours = min(ours, time.process_time() - start)
        for _, items in data.by_kb():
            control, *seconds = grounded(records[items[0]]["premises"])
            grounding, whole = grounding + seconds[0], whole + seconds[1]
            for item in items:
                atom = control.symbolic_atoms[clingo.parse_term(records[item]["hypothesis"])]
                if labels.valid[item] != (atom is not None and atom.is_fact):
                    raise SystemExit("The prover and clingo disagree.")
        rounds.append((ours, grounding, whole))
    ours, grounding, whole = map(min, zip(*rounds, strict=True))
    print(
        f"{family} of length {length:,}, {data.sizes.mean():.0f} premises: "
        f"{1e6 * ours / pairs:,.1f} µs a pair; clingo {1e6 * grounding / pairs:,.0f} µs\n"
        f"  {grounding / ours:.1f} times as fast (target on twins: {TWINS_SPEEDUP}); "
        f"{whole / ours:.1f} with clingo's start and parsing"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atoms", type=int, default=ATOMS, help="0 leaves out the large programs")
    parser.add_argument("--run", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        run_large(options.run[0], options.atoms, options.run[1])
        return
    for name in PROGRAMS if options.atoms else ():
        large(name, options.atoms)
    for each in STREAMS:
        stream(*each)


if __name__ == "__main__":
    main()
