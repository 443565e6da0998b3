"""Every method that a spec can name."""

from netfit_engine.optimize.bfgs import Bfgs
from netfit_engine.optimize.conjugate_gradient import ConjugateGradient, ScaledConjugateGradient
from netfit_engine.optimize.fixed_rate import Adam, GradientDescent
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.newton import GaussNewton, Newton
from netfit_engine.optimize.soap import Soap

AnyMethod = (
    LevenbergMarquardt
    | Lbfgs
    | Bfgs
    | GaussNewton
    | Newton
    | ScaledConjugateGradient
    | ConjugateGradient
    | Soap
    | Adam
    | GradientDescent
)
