from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mpp.io.markdown import escape, table

PIECES = [*"\\`*_[]()<>|&~#+-!.\n a1", "__", "<b>", "&amp;", "[a](b)", "1. ", "---", "**"]
PARSER = MarkdownIt().enable(["table", "strikethrough"])


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join).filter(str.strip))
def test_a_name_stays_text_in_a_cell_a_heading_and_a_list(name):
    text = escape(name)
    assert "<" not in text
    for page in table([text], []), f"# {text}", f"- {text}":
        (inline,) = (token for token in PARSER.parse(page) if token.type == "inline")
        assert [(c.type, c.content) for c in inline.children] == [("text", " ".join(name.split()))]
