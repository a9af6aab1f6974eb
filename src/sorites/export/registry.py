"""The exports by name. Each writes into a subfolder of the study, and returns that."""

from collections.abc import Callable
from pathlib import Path

from sorites.export.harness import write_lm_eval
from sorites.export.hub_folder import write_datasets
from sorites.export.inspect_samples import write_inspect
from sorites.export.lines import write_chat, write_jsonl
from sorites.export.verl import write_verl
from sorites.study.folder import Folder
from sorites.text.prompts import Style

EXPORTS: dict[str, Callable[[Folder, Style], Path]] = {
    "jsonl": write_jsonl,
    "chat": write_chat,
    "datasets": write_datasets,
    "lm-eval": write_lm_eval,
    "inspect": write_inspect,
    "verl": write_verl,
}
