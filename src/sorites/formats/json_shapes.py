"""JSON."""

from sorites.formats import authors, json_text
from sorites.formats.reading import Options, Reading
from sorites.formats.source import Source


def read(source: Source, options: Options) -> Reading:
    sample = authors.sample_of(source, json_text.decode(source))
    if sample is None:
        raise source.error(None, "is not the authors' JSON.")
    return authors.read_sample(source, sample)
