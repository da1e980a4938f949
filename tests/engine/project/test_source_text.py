from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.project.source_text import decode, encode

seeded = settings(derandomize=True, deadline=None, database=None)
pieces = st.sampled_from([b"a", b"b", b" ", b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", "é".encode(), b"\xe9", b"\x0c"])
contents = st.lists(pieces, max_size=30).map(b"".join)
line_ends = st.lists(st.sampled_from([b"\n", b"\r\n"]), min_size=1, max_size=12)


@seeded
@given(contents)
def test_unchanged_text_gives_the_same_bytes(content):
    assert encode(decode(content), like=content) == content


@seeded
@given(st.text("ab \né"), contents)
def test_new_text_is_read_back_as_written(text, like):
    assert decode(encode(text, like=like)) == text


@seeded
@given(line_ends, st.sampled_from([b"", b"\xef\xbb\xbf"]), st.data())
def test_an_edit_leaves_the_bytes_of_all_other_lines_alone(ends, bom, data):
    lines = [b"line %d;" % number + end for number, end in enumerate(ends)]
    edited = data.draw(st.integers(0, len(lines) - 1))
    content = bom + b"".join(lines)
    written = encode(decode(content).replace(f"line {edited};", "one\ntwo"), like=content)
    before, after = bom + b"".join(lines[:edited]), b"".join(lines[edited + 1 :])
    assert written in [before + b"one" + end + b"two" + end + after for end in ends]
