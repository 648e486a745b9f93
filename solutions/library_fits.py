"""What "by hand" means. The handouts say the same, so change them together.

An answer that is by hand may use only the packages in BY_HAND_ALLOWS on the data: so `np.corrcoef`
and the normal equations are by hand, and `pearsonr` and `r2_score` are not. Nor may it come from
one of LIBRARY_FITS, each of which is listed with the argument that holds the response.
"""

BY_HAND_ALLOWS = ["math", "numpy", "pandas", "statistics"]

LIBRARY_FITS = {
    "numpy:polyfit": "y",
    "numpy.ma:polyfit": "y",
    "numpy.linalg:lstsq": "b",
    "numpy.polynomial.polynomial:polyfit": "y",
    "numpy.polynomial.polynomial:Polynomial.fit": "y",
    "scipy.linalg:lstsq": "b",
    "scipy.optimize:curve_fit": "ydata",
    "scipy.stats:linregress": "y",
    "scipy.stats:pearsonr": "y",
    "scipy.stats.mstats:linregress": "y",
    "sklearn.linear_model:ElasticNet.fit": "y",
    "sklearn.linear_model:LinearRegression.fit": "y",
    "sklearn.linear_model:Ridge.fit": "y",
    "sklearn.metrics:r2_score": "y_true",
    "statistics:linear_regression": "y",
    "statsmodels.genmod.generalized_linear_model:GLM.__init__": "endog",
    "statsmodels.regression.linear_model:RegressionModel.__init__": "endog",
}
