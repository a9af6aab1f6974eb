"""nodes.dmp, from NCBI's taxonomy."""

import re
from collections.abc import Iterator

from sorites.base.errors import excerpt
from sorites.formats.interface import InputFile, Options, Pair, RawPremises

# The rank that follows tells it from merged.dmp, which also starts with two ids.
_NODE = re.compile(r"(\d++)\s*+\|\s*+(\d++)\s*+\|\s*+\S")


def read(file: InputFile, options: Options) -> RawPremises:
    def pairs() -> Iterator[Pair]:
        for number, line in file.lines():
            if (node := _NODE.match(line)) is None:
                raise file.error(
                    number,
                    f"{excerpt(line)} is not a taxon's id, its parent's id and a rank. "
                    "Of NCBI's files, give nodes.dmp.",
                )
            yield node[1], node[2]

    file.notices.append("Read each tax_id -> its parent's.")
    return RawPremises.of(pairs())
