"""Right and wrong answers to the questions that several lessons share."""

from tests.solutions import least_squares_answers

FIT = "stats.linregress(x, y)"
OLS = "sm.OLS(y, sm.add_constant(x)).fit()"
ORIGIN = "sm.OLS(y, x).fit()"
FRAME = f"{OLS}.get_prediction([1, x_new]).summary_frame()"
RESIDUALS = "(y - beta0_hat - beta1_hat * x)"
SYY = "((y - y.mean()) ** 2).sum()"
LEVERAGE = "(1 / n + (x_new - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum())"


def around(centre, margin):
    return f"({centre} - {margin}, {centre} + {margin})"


COEFFICIENTS = {
    "Sxx": ["((x - x.mean()) ** 2).sum()", "(x**2).sum() - x.sum() ** 2 / n", "np.var(x) * n"],
    "beta1_hat": [
        "((x - x.mean()) * (y - y.mean())).sum() / Sxx",
        "np.cov(x, y, bias=True)[0, 1] / np.var(x)",
        "np.corrcoef(x, y)[0, 1] * y.std() / x.std()",
    ],
    "beta0_hat": ["y.mean() - beta1_hat * x.mean()", f"{FIT}.intercept"],
}
S_E = [f"np.sqrt(({RESIDUALS} ** 2).sum() / (n - 2))", f"np.sqrt({OLS}.scale)"]
SE_BETA1 = ["s_e / np.sqrt(Sxx)", "np.sqrt(s_e**2 / (n * np.var(x)))", f"{FIT}.stderr"]
TEST = {
    "p_value": [
        "2 * stats.t.sf(abs(t_stat), n - 2)",
        "2 * (1 - stats.t.cdf(abs(t_stat), df=n - 2))",
        "stats.f.sf(t_stat**2, 1, n - 2)",
    ],
    "decision": [
        "'reject' if p_value < 0.05 else 'do not reject'",
        "'Do not reject.' if abs(t_stat) < stats.t.isf(0.025, n - 2) else 'REJECT'",
    ],
}
SLOPE_INTERVAL = {
    "t_crit": ["stats.t.ppf(0.975, n - 2)", "round(stats.t.isf(0.025, n - 2), 3)"],
    "slope_ci": [around("beta1_hat", "t_crit * se_beta1"), f"{OLS}.conf_int()[1]"],
}
Y_NEW = ["beta0_hat + beta1_hat * x_new", "y.mean() + beta1_hat * (x_new - x.mean())"]
PREDICTION = {
    "se_pred": ["s_e * np.sqrt(1 + 1 / n + (x_new - x.mean()) ** 2 / Sxx)"],
    "prediction_interval": [
        around("y_new", "t_crit * se_pred"),
        f"{FRAME}[['obs_ci_lower', 'obs_ci_upper']]",
    ],
    "prediction_type": ["'interpolation' if min(x) <= x_other <= max(x) else 'extrapolation'"],
}


def mistakes(**by_question):
    return [(name, *pair) for name, ways in by_question.items() for pair in ways.items()]


IN_EVERY_LESSON = mistakes(
    beta1_hat={
        "x_and_y_swapped": "stats.linregress(y, x).slope",
        "line_through_the_origin": f"{ORIGIN}.params[0]",
        "intercept_for_the_slope": f"{OLS}.params[0]",
    },
    beta0_hat={"slope_for_the_intercept": "np.polyfit(x, y, 1)[0]"},
    s_e={
        "divides_by_n": f"np.std({OLS}.resid)",
        "divides_by_n_minus_1": f"pd.Series({OLS}.resid).std()",
        "variance_for_s_e": f"{OLS}.scale",
        "standard_error_of_the_slope": f"{FIT}.stderr",
        "spread_about_the_mean": "np.std(y)",
    },
    r2={
        "r_not_squared": f"{FIT}.rvalue",
        "adjusted_r2": f"{OLS}.rsquared_adj",
        "unexplained_share": f"{OLS}.ssr / {SYY}",
        "percentage": f"100 * {OLS}.rsquared",
        "observed_and_fitted_swapped": f"1 - {OLS}.ssr / {OLS}.ess",
        "r2_without_a_constant": f"{ORIGIN}.rsquared",
        "sst_about_zero": f"1 - {OLS}.ssr / (y @ y)",
    },
    se_beta1={
        "standard_error_of_the_intercept": f"{FIT}.intercept_stderr",
        "s_e_for_the_standard_error": "s_e",
    },
    slope_ci={
        "normal_multiplier": around("beta1_hat", "1.96 * se_beta1"),
        "interval_for_the_intercept": f"{OLS}.conf_int()[0]",
    },
    y_new={
        "coefficients_swapped": f"np.polyval({OLS}.params, x_new)",
        "intercept_left_out": "beta1_hat * x_new",
    },
    prediction_interval={
        "interval_for_the_mean": f"{FRAME}[['mean_ci_lower', 'mean_ci_upper']]",
        "predicts_with_normal_multiplier": around("y_new", f"1.96 * s_e * (1 + {LEVERAGE}) ** 0.5"),
    },
)
ABOUT_THE_FITTED_MEAN = mistakes(
    se_mean={
        "s_e_for_the_mean": "s_e",
        "distance_from_the_centre_ignored": "s_e / n**0.5",
        "new_observation_for_the_mean": f"s_e * np.sqrt(1 + {LEVERAGE})",
        "variance_of_the_mean": f"s_e**2 * {LEVERAGE}",
    }
)
WITH_FORMULAS = mistakes(
    Sxx={"variance_for_the_sum": "np.var(x)", "x_not_centred": "(x**2).sum()"},
    beta1_hat={
        "mixed_divisors": "np.cov(x, y)[0, 1] / np.var(x)",
        "covariance_over_variance": "np.cov(x, y)[0, 1] / Sxx",
        "correlation_for_the_slope": f"{FIT}.rvalue",
        "column_shaped_x": "np.zeros(n)",
    },
    beta0_hat={
        "plus_for_minus": "y.mean() + beta1_hat * x.mean()",
        "means_swapped": "x.mean() - beta1_hat * y.mean()",
    },
    se_beta1={
        "divides_by_sd_of_x": "s_e / np.std(x, ddof=1)",
        "s_e_not_squared": "np.sqrt(s_e / Sxx)",
        "root_of_sxx_missing": "s_e / Sxx",
        "variance_of_the_slope": "s_e**2 / Sxx",
        "se_on_n_minus_1": f"np.std({RESIDUALS}, ddof=1) / Sxx**0.5",
        "se_on_n": f"np.std({RESIDUALS}) / Sxx**0.5",
    },
    p_value={
        "one_tail": "stats.t.sf(abs(t_stat), n - 2)",
        "n_minus_1_degrees_of_freedom": "2 * stats.t.sf(abs(t_stat), n - 1)",
        "normal_for_t": "2 * stats.norm.sf(abs(t_stat))",
        "wrong_tail_doubled": "2 * (1 - stats.t.cdf(t_stat, n - 2))",
        "rounded_to_zero": "0.0",
        "area_outside_the_tails": "stats.t.cdf(abs(t_stat), n - 2)",
    },
    decision={"comparison_reversed": "'reject' if p_value > 0.05 else 'do not reject'"},
    t_crit={
        "normal_quantile": "1.96",
        "one_sided_quantile": "stats.t.ppf(0.95, n - 2)",
        "quantile_on_n_minus_1": "stats.t.ppf(0.975, n - 1)",
        "lower_quantile": "stats.t.ppf(0.025, n - 2)",
    },
    slope_ci={
        "multiplier_left_out": around("beta1_hat", "se_beta1"),
        "s_e_in_the_margin": around("beta1_hat", "t_crit * s_e"),
    },
    y_new={"predicts_at_x_other": "beta0_hat + beta1_hat * x_other"},
    se_pred={
        "mean_for_a_new_observation": f"{FRAME}['mean_se'].iloc[0]",
        "line_taken_as_exact": "s_e",
        "predicts_as_if_at_the_centre": "s_e * np.sqrt(1 + 1 / n)",
        "standard_errors_added": f"s_e + s_e * np.sqrt({LEVERAGE})",
    },
    prediction_type={
        "range_not_checked": "'interpolation' if x_other > max(x) else 'extrapolation'"
    },
)
ABOUT_A_MODEL = mistakes(
    beta0_hat={"only_coefficient": f"{ORIGIN}.params[0]"},
    y_hat={"observed_values_given": "model.model.endog", "residuals_given": "model.resid"},
    residuals={
        "fitted_minus_observed": "y_hat - y",
        "fitted_values_given": "model.fittedvalues",
        "scaled_residuals": "model.resid_pearson",
    },
    s2_e={
        "scale_squared": "model.scale**2",
        "root_taken_too_soon": "model.scale**0.5",
        "sum_of_squares_given": "model.ssr",
        "variance_divides_by_n": "np.var(residuals)",
        "variance_divides_by_n_minus_1": "pd.Series(residuals).var()",
    },
)

# What a student may have worked out on the way, in a lesson that does not ask for it.
HELPERS = f"""
model = {OLS}
x_bar, y_bar, y_hat, residuals = x.mean(), y.mean(), model.fittedvalues, model.resid
Sxx, Sxy = n * np.var(x), (n - 1) * np.cov(x, y)[0, 1]
sse, sst, t_crit = model.ssr, model.centered_tss, stats.t.isf(0.025, n - 2)
"""
IN_ANY_LESSON = (
    *least_squares_answers.MISTAKES,
    *IN_EVERY_LESSON,
    *ABOUT_THE_FITTED_MEAN,
    *WITH_FORMULAS,
    *ABOUT_A_MODEL,
    *mistakes(
        residuals={
            "coefficients_swapped": "y - (beta1_hat + beta0_hat * x)",
            "intercept_left_out": "y - beta1_hat * x",
        },
        s_e={
            "coefficients_swapped": "np.linalg.norm(y - beta1_hat - beta0_hat * x) / (n - 2)**0.5",
            "intercept_left_out": "np.sqrt(((y - beta1_hat * x) ** 2).sum() / (n - 2))",
        },
        r={"y_not_centred": "Sxy / np.sqrt(Sxx * (y @ y))"},
        slope_ci={"one_sided_quantile": f"{OLS}.conf_int(0.1)[1]"},
        prediction_interval={
            "multiplier_left_out": around("y_new", f"s_e * (1 + {LEVERAGE}) ** 0.5")
        },
        t_stat={"ratio_upside_down": "1 / t_stat"},
        se_pred={"predicts_at_x_other": "s_e * (1 + 1 / n + (x_other - x_bar) ** 2 / Sxx) ** 0.5"},
    ),
)
