"""Nested JSON: objects that hold their children, and names nested as keys."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from sorites.base.errors import counted, excerpt
from sorites.formats.edges import matching, unknown_relation
from sorites.formats.interface import InputFile, Options, Pair, RawPremises, listed, tally
from sorites.formats.json_records import Record, has_link
from sorites.formats.tables.headings import Role, heading, plain

_NAME_WORDS = {"text", "value"}


def is_tree(item: Record) -> bool:
    """Whether this is a node with a name and children, unlike {"items": [records]}."""
    has_name = any(isinstance(value, str) and _is_name_key(key) for key, value in item.items())
    return has_name and bool(_branch_keys(item))


def holds_children(item: Record) -> bool:
    """Whether this is a node with "children", whatever other lists it has."""
    children = item.get("children", [])
    return bool(children and is_tree(item)) or (
        _holds_objects(children)
        and any(isinstance(value, str) for value in children[0].values())
        and not _lists_records(children)
    )


def has_subtrees(item: Record) -> bool:
    return any(_holds_objects(item[key]) for key in _branch_keys(item))


def read_trees(file: InputFile, roots: list[Record], options: Options) -> RawPremises:
    options.refuse(file, "nested JSON", but=("child", "relation"))
    seen: Counter[str] = Counter()

    @cache
    def is_wanted(key: str) -> bool:
        return any(matching(name, [key], {}) for name in options.relation)

    says_children = False
    links: list[tuple[Any, Record]] = []
    unread: Counter[str] = Counter()
    nodes: list[Record] = []
    stack: list[tuple[Any, Record | None]] = [(root, None) for root in reversed(roots)]
    while stack:
        node, parent = stack.pop()
        if parent is not None:
            links.append((node, parent))
        if isinstance(node, str):
            continue
        if not isinstance(node, dict):
            raise file.error(
                None, f"{excerpt(str(node))} is listed as a child. Make it an object or a name."
            )
        nodes.append(node)
        children = []
        branches = _branch_keys(node)
        # In a tree that says "children", a leaf's other lists are something else.
        if says_children := says_children or any(map(_is_child_key, branches)):
            branches = set(filter(_is_child_key, branches))
        for key, value in node.items():
            below = value if isinstance(value, list) else [value] if isinstance(value, dict) else []
            seen[key] += len(below)
            if below and (is_wanted(key) if options.relation else key in branches):
                children += [child for child in below if child is not None]
            elif isinstance(value, list):
                unread[key] += sum(isinstance(child, dict) for child in below)
        stack.extend((child, node) for child in reversed(children))
    for name in options.relation:
        if not matching(name, +seen, {}):
            raise unknown_relation(file, name, +seen, {})

    key, label = _naming(file, nodes, {id(root) for root in roots}, options)
    file.notices.append(f"Read each nested object -> the one that holds it, by {excerpt(key)}.")
    if +unread and not options.relation:
        file.notices.append(f"Left out the objects under {tally(+unread)}. --relation picks keys.")
    named = [node for node in nodes if _name(node, key)]
    if nameless := len(nodes) - len(named):
        file.notices.append(
            f"Left out {counted(nameless, 'object')} with no {excerpt(key)}, or a blank one. "
            "Their children are under the nearest object that has one."
        )
    places = Counter(node[key] for node in named)
    if namesakes := [name for name, count in places.items() if count > 1]:
        file.notices.append(
            f"Made one constant of each name that is in several places: "
            f"{counted(len(namesakes), 'name')}, such as {excerpt(namesakes[0])}."
        )
    pairs = []
    above: dict[int, str] = {}
    for child, parent in links:
        above[id(child)] = holder = _name(parent, key) or above.get(id(parent), "")
        if holder and _name(child, key):
            pairs.append((_name(child, key), holder))
    labels = {n[key]: n[label] for n in named if label and isinstance(n.get(label), str)}
    return RawPremises.of(pairs, labels)


def read_mapping(file: InputFile, top: Any, options: Options) -> RawPremises:
    """{"animal": {"mammal": ["cat"]}}, or {"cat": "mammal", "mammal": "animal"}."""
    options.refuse(file, "JSON that nests names as keys")
    if isinstance(top, dict) and all(isinstance(value, str | None) for value in top.values()):
        file.notices.append("Read each key -> its value. If the keys are parents, give --reverse.")
        return RawPremises.of((key, value) for key, value in top.items() if value)
    file.notices.append(
        "Read each name -> the key that holds it. If the keys are the children, give --reverse."
    )
    return RawPremises.of(_nested_names(file, top))


def _name(node: Any, key: str) -> str:
    """Empty for a blank name, which would otherwise make one constant of strangers."""
    name = node.get(key) if isinstance(node, dict) else node
    return name if isinstance(name, str) and name.strip() else ""


def _nested_names(file: InputFile, top: Any) -> Iterator[Pair]:
    stack: list[tuple[Any, str | None]] = [(top, None)]
    while stack:
        value, parent = stack.pop()
        if isinstance(value, list):
            stack.extend((item, parent) for item in reversed(value))
        elif isinstance(value, dict):
            for key, inner in reversed(value.items()):
                # {"name": "cat", "legs": 4} is a record, whose keys are not names.
                if isinstance(inner, str) and (_is_name_key(key) or inner[:1].isdigit()):
                    raise file.error(
                        None,
                        f"has records, such as one with the key {excerpt(key)}, but none links to "
                        'another. Give them a "parent" or "children".',
                    )
                stack += [(inner, key if key.strip() else parent), (key, parent)]
        elif isinstance(value, str) and value.strip() and parent is not None:
            yield value, parent


def _branch_keys(item: Record) -> set[str]:
    """The keys that are called children. Failing those, any that hold objects like this one."""
    if called := {k for k, v in item.items() if _is_child_key(k) and isinstance(v, list | dict)}:
        return called
    if has_link(item):
        return set()
    names = {key for key, value in item.items() if isinstance(value, str) and _is_name_key(key)}
    return {
        key
        for key, value in item.items()
        if _holds_objects(value) and not names.isdisjoint(value[0]) and not _lists_records(value)
    }


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _lists_records(items: list[Any]) -> bool:
    """Objects that name their own parents are not the children of what holds them."""
    return any(
        heading(key).role is Role.PARENT for item in items if isinstance(item, dict) for key in item
    )


def _is_child_key(key: str) -> bool:
    return heading(key).role is Role.CHILD


def _is_name_key(key: str) -> bool:
    return heading(key).role is Role.KEY or key.lower() in _NAME_WORDS


def _naming(
    file: InputFile, nodes: list[Record], roots: set[int], options: Options
) -> tuple[str, str | None]:
    """The key that identifies a node, and the key of its label."""
    inner = [node for node in nodes if id(node) not in roots] or nodes
    counts = Counter(key for node in inner for key, value in node.items() if isinstance(value, str))
    if options.child is not None:
        candidates = [key for key in counts if plain(key) == plain(str(options.child))]
    else:
        candidates = [key for key in counts if _is_name_key(key)]

    complete = [key for key in candidates if counts[key] == len(inner)]
    if not complete:
        cause = (
            f"{counted(len(inner) - counts[candidates[0]], 'nested object')} "
            f"without {excerpt(candidates[0])}"
            if candidates
            else "nested objects with no known key for their names"
        )
        raise file.error(
            None,
            f"has {cause}. Give --child a key that every one has, or --relation the key that "
            f"holds the children. The objects use: {listed(counts)}.",
        )
    distinct = {key: len({node[key] for node in inner}) for key in complete}
    most = max(distinct.values())

    def rank(key: str) -> tuple[bool, bool, bool]:
        own = heading(key)
        # An id keeps namesakes apart. One that starts again in each branch would merge strangers.
        return not (own.is_id and distinct[key] == most), not own.is_name, bool(own.stem)

    key = min(complete, key=rank)
    labels = [k for k in candidates if k != key and (heading(k).is_name or k in _NAME_WORDS)]
    return key, next(iter(labels), None)
