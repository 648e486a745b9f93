"""The choices that lessons offer, and the ordinary words in which students give them."""

from itertools import product

from betahat import Choice

_WHO = ("", "we", "I")
_THE_NULL = ("", "it", "H0", "Ho", "null", "the null", "null hypothesis", "the null hypothesis")
# "Accept" is left out on purpose: a test that does not reject has not shown that H0 is true.
_NOT_REJECTING = (
    "do not reject",
    "don't reject",
    "not reject",
    "cannot reject",
    "can not reject",
    "can't reject",
    "fail to reject",
    "failed to reject",
    "retain",
)


def _decisions(verbs: tuple[str, ...], *passives: str) -> list[str]:
    active = product(_WHO, verbs, _THE_NULL)
    passive = product(_THE_NULL, ("", "is"), passives)
    return [" ".join(filter(None, words)) for words in (*active, *passive)]


DECISION = Choice(
    ["reject", "do not reject"],
    spellings={
        "reject": _decisions(("reject",), "rejected"),
        "do not reject": _decisions(_NOT_REJECTING, "not rejected"),
    },
)

PREDICTION_TYPE = Choice(
    ["interpolation", "extrapolation"],
    spellings={
        "interpolation": ["interpolate", "interpolated", "interpolating"],
        "extrapolation": ["extrapolate", "extrapolated", "extrapolating"],
    },
)

DIAGNOSIS_SPELLINGS = {
    "curve": ["a curve", "curved", "curvature", "nonlinear", "nonlinearity", "not linear"],
    "unequal variance": [
        "unequal variances",
        "unequal spread",
        "non-constant variance",
        "funnel",
        "heteroscedastic",
        "heteroscedasticity",
        "heteroskedastic",
        "heteroskedasticity",
    ],
    "dependence": [
        "dependent",
        "dependency",
        "dependance",
        "not independent",
        "autocorrelation",
        "serial correlation",
    ],
    "skew": ["skewed", "skewness", "not normal", "non-normal", "non-normality"],
    "influential point": [
        "an influential point",
        "influential",
        "influential observation",
        "influential outlier",
        "an outlier",
        "outlier",
    ],
    "none": ["no fault", "no faults", "no problem", "nothing"],
}
