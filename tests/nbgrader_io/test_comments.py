import re

from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html

from betahat.nbgrader_io.gradebook import inert_comment

PIECES = [
    *["``", "`", "\n", "$", "$$", "\\", "<b>", "<!--", "*", "_", "x", ")", "\\(", "&lt;"],
    *[" ", "\n\n", "<script>", "![a](b)", "[a]: b", "\\begin{x}", "\\end{x}", "https://a.example"],
]


def test_ordinary_messages_stay_as_they_are():
    message = "You divided by `n - 1`. How many (of 25) degrees of freedom does `s_e` have?"
    assert inert_comment(message) == message


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_nbgraders_markdown_makes_nothing_but_text_and_code(message):
    outside_code = re.sub("<code>[^<]*</code>|</?p>", "", markdown2html(inert_comment(message)))
    assert not re.search(r"[<$\\]", outside_code)
