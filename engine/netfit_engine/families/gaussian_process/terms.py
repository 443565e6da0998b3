"""Converts a fitted `Likelihood` into the parts of a network."""

from netfit_engine.families.gaussian_process.likelihood import Likelihood
from netfit_engine.families.gaussian_process.posterior import Prior
from netfit_engine.families.rbf.network import RbfNetwork


def term_of(fit: Likelihood, share: float) -> RbfNetwork:
    """Return the fit's posterior mean, multiplied by `share`, as an RBF network."""
    sample, weights = fit.sample, share * fit.weights[None]
    slopes = prior_of(fit).trend * weights @ sample.centered
    biases = share * fit.mean - slopes @ sample.x.mean(axis=0)
    return RbfNetwork(fit.kernel, sample.x, fit.widths, weights, biases, slopes)


def prior_of(fit: Likelihood) -> Prior:
    return Prior(fit.amplitude, fit.trend / fit.sample.x.shape[1], fit.noise)
