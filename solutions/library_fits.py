"""The functions that fit a line for you, each with the argument that holds the response.

A by-hand answer may not come from one of these. Solving the normal equations is by hand.
"""

LIBRARY_FITS = {
    "numpy:polyfit": "y",
    "numpy.ma:polyfit": "y",
    "numpy.linalg:lstsq": "b",
    "numpy.polynomial.polynomial:polyfit": "y",
    "numpy.polynomial.polynomial:Polynomial.fit": "y",
    "scipy.linalg:lstsq": "b",
    "scipy.optimize:curve_fit": "ydata",
    "scipy.stats:linregress": "y",
    "scipy.stats.mstats:linregress": "y",
    "sklearn.linear_model:LinearRegression.fit": "y",
    "statistics:linear_regression": "y",
    "statsmodels.genmod.generalized_linear_model:GLM.__init__": "endog",
    "statsmodels.regression.linear_model:RegressionModel.__init__": "endog",
}
