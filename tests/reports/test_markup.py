"""Dollar signs as prices and as the ends of formulas."""

import re

import pytest

from betahat.reports.markup import markdown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("$5 to $10, or $x$", "$5 to $10, or [math]"),
        ("$3.20 per km ($s_e$)", "$3.20 per km ([math])"),
        (
            "$2 s_e$ and $0.05$, or $ x $ and $2 x $ too",
            "[math] and [math], or [math] and [math] too",
        ),
    ],
)
def test_prices_stay_text_beside_formulas(text, shown):
    assert re.sub(r"<math.*?</math>", "[math]", str(markdown(text, inline=True))) == shown
