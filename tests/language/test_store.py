from concurrent.futures import ThreadPoolExecutor

import pytest

from sorites.models.language.prompted import ReplyStore
from sorites.text.reply import Reply


@pytest.mark.parametrize("reply", [Reply(""), Reply("é\r\n\0 → 🐈"), Reply("X1 ->", "truncated")])
def test_a_reply_comes_back_as_it_was(tmp_path, reply):
    ReplyStore(tmp_path / "new").put("abc", reply)
    assert ReplyStore(tmp_path / "new").get("abc") == reply
    assert ReplyStore(tmp_path / "new").get("abd") is None


def test_replies_as_the_first_release_stored_them_still_open(tmp_path):
    (tmp_path / "ab").mkdir()
    (tmp_path / "ab" / "abc.json").write_text('{"version": 1, "status": "truncated", "text": "X"}')
    in_run_file = Reply.from_json(["X", "truncated"])
    assert ReplyStore(tmp_path).get("abc") == in_run_file == Reply("X", "truncated")


def test_a_failure_is_no_reply_and_replaces_none(tmp_path):
    store = ReplyStore(tmp_path)
    store.put("abc", Reply("busy", "failed"))
    assert store.get("abc") is None
    assert store.has_failed("abc")
    store.put("abc", Reply("no proof"))
    store.put("abc", Reply("busy", "failed"))
    assert store.get("abc") == Reply("no proof")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"version": 1, "status": "complete", "te',
        b"\xff\xfe\0",
        b"[]",
        b'{"version": 1, "status": "complete", "text": null}',
        b'{"version": 2, "status": "complete", "text": "no proof"}',
    ],
)
def test_a_file_that_cannot_be_read_counts_as_missing(tmp_path, content):
    store = ReplyStore(tmp_path)
    store.put("abc", Reply("no proof"))
    (file,) = tmp_path.rglob("*.json")
    file.write_bytes(content)
    assert store.get("abc") is None


def test_a_reader_never_sees_half_of_what_others_write(tmp_path):
    replies = [Reply(letter * 200_000) for letter in "abcd"]

    def write_and_read(reply):
        ReplyStore(tmp_path).put("abc", reply)
        return ReplyStore(tmp_path).get("abc")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, replies * 10)) <= set(replies)
