"""The KB and the split of the paper's authors, which are theirs to distribute."""

from pathlib import Path

from sorites.base.errors import InputError
from sorites.base.progress import note

ADDRESS = (
    "https://raw.githubusercontent.com/MBoritchev/compostitionality-simple-corpus/"
    "6b8dd09dd1fd1c95629da8ad061539867d7dea5c/Knowledge-base/data/"
)
HASHES = {
    "kb.json": "867213e63b8526ad6c8eac0f04cdb0fd9e1f8f1d36c39d0a7044ae18f571ef53",
    "kb_train.json": "57e70fda1f41762e671ebdbdc3a07a03c8f67854f55cc01a7391fc17a6e8bafc",
}
"""SHA-256, of the KB and then of the split."""


def original_files() -> list[Path]:
    """The KB and the split in the cache. One that is missing or damaged is downloaded."""
    import pooch

    cache = pooch.create(pooch.os_cache("sorites"), ADDRESS, registry=HASHES, env="SORITES_CACHE")
    paths = [Path(cache.abspath, name) for name in HASHES]
    if missing := [path.name for path in paths if not path.exists()]:
        note(f"Downloading the authors' {' and '.join(missing)} into {cache.abspath}.")
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("ERROR")
    try:
        return [Path(cache.fetch(name)) for name in HASHES]
    except (OSError, ValueError) as error:
        is_wrong = not isinstance(error, OSError)
        cause = "a file has the wrong SHA-256" if is_wrong else type(error).__name__
        addresses = "".join(f"\n  {ADDRESS}{name}" for name in HASHES)
        raise InputError(
            f"The authors' files could not be downloaded ({cause}). Fetch these, put them in "
            f"{cache.abspath}, and run the command again:{addresses}"
        ) from None
    finally:
        logger.setLevel(level)
