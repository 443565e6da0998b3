"""The tuned numbers that decide what a default job trains, each with what set it.

"The tuning tables" are the folders tuning/ and everyday/ of the public data. Tolerances and block
sizes, which do not change what is trained, stay beside their code.
"""

# Folds

# Five folds are the textbook's compromise between the bias of a score and its cost.
FOLDS = 5
# A fold holds out about this many rows, which is enough to stop a network early. It holds out at
# least this share of a long table, and at most one part in FOLDS.
FOLD_ROWS, LEAST_FOLD_SHARE = 500, 0.1
# Where the folds do not cover every row, four are trained, which two cores share evenly. A very
# long table gets fewer, so that about this many rows are passed over in all.
PARTIAL_FOLDS, ROWS_IN_ALL_FOLDS = 4, 1_000_000
# Candidates are compared on as many folds as it takes to hold out this many rows. Twice as many
# gave the same error on the tuning tables, in 15% more time.
COMPARED_ROWS = 500
# In those counts, a row outside the commonest class is worth this many, and rows are worth less if
# the target's kurtosis is above the second number. Both were set on tables with rare, large claims.
ROWS_PER_RARE_ROW, USUAL_KURTOSIS = 10, 10
# A job that names its network holds out this share for validation, and again for testing.
HELD_OUT_SHARE = 0.15

# The race

# A candidate is admitted if one fit is expected to take no longer than this many seconds, or this
# many fits of the wide network. These keep a job within CatBoost's time on the tuning tables.
BUDGET_SECONDS, BUDGET_FITS = 0.6, 2.0
# Losers are first dropped after this many folds. Every row has then been learned from.
FIRST_FOLDS = 2
# A candidate that is clearly worse than the leader goes on only with this share of the mix. Half
# of it lowered the error on the tuning tables by 0.2%, in 10% more time.
SHARE_TO_GO_ON = 0.15
# A candidate that does not lead after its pilot may train for this many times the pilot's
# iterations, or longer if that fits in the budget. On ten large tables, this took a third off the
# time at the same error.
PILOTS_OF_FOLLOWER = 2
# A smaller share than this does not pay for its place in the model.
LEAST_SHARE = 0.03
# The Dirichlet prior on the shares, in rows of evidence. A held-out row is predicted by a single
# network, which understates a family whose networks gain from being averaged. A third or three
# times as many rows moved the mean error on the tuning tables by under 1%.
PRIOR_ROWS, PRIOR_ROWS_OF_ENSEMBLE = 1.0, 3.0
# A Gaussian process is the one to beat. On a few dozen rows a network that is stopped early looks
# better than it is, so beside a process each has the smaller prior. Set on the kriging benchmark.
PRIOR_ROWS_OF_PROCESS = 15.0
# Beside a Gaussian process, the wide network earned no share on fewer rows than this.
ROWS_FOR_WIDE = 120
# The bounds of a mix's inverse temperature. A mean of classifiers tends to be underconfident.
INVERSE_TEMPERATURES = (0.8, 1.5)
# A correction makes a model larger and slower, so it must lower the loss by this share, beyond a
# standard error.
LEAST_CORRECTION_GAIN = 0.01
# A mix gives up its training rows only if its loss is then surely within this factor. With no such
# test, tables of 150 rows lost up to a fifth.
NOT_MUCH_WORSE = 1.02

# The search

# Its time if the job gives none, and the share of that which may go to training the winners.
SEARCH_SECONDS, FINAL_SHARE = 60.0, 0.4
# Mixing more candidates than this fits the sampling error of the held-out rows.
MOST_FINALISTS = 8

# The wide network

# Its hidden layers: by default, for more than two outputs, and from LONG_TABLE rows on.
WIDE_HIDDEN, WIDE_HIDDEN_FOR_MANY, WIDE_HIDDEN_FOR_LONG = (64, 64, 64), (128, 128), (128, 128, 128)
LONG_TABLE = 100_000
# Steep units learn detail in fewer updates. In a classifier, that detail is mostly noise.
GENTLE, STEEP = 1.0, 8.0
# It trains for this many epochs, within these bounds on the updates, but for at least the last
# number of epochs. They were set on the everyday tables. Half the fewest updates raised the error
# by 2% on samples of 1,700 rows.
EPOCHS, FEWEST_UPDATES, MOST_UPDATES, FEWEST_EPOCHS = 12, 300, 1500, 5
# A table of one or two batches gets fewer updates. More gave the same error on the tuning tables.
MOST_EPOCHS = 100
# On millions of rows, fewer epochs reach this many updates, down to the last number of epochs.
AMPLE_UPDATES, LEAST_EPOCHS = 12_000, 2
# The weight decay times the number of updates, so that a long run forgets no more than a short one.
TOTAL_DECAY, MOST_DECAY = 90, 0.3
# Later folds train this much longer if the first ones improved until their last epochs.
LONGER = 1.5

# A monotone network has this many units and, for each monotone input, up to this many ramps, whose
# quick changes are damped by this power. All were set on the tuning tables.
MONOTONE_UNITS, RAMPS, RAMP_DAMPING = 16, 24, 0.5

# The perceptron

# It has a second hidden layer from this many rows on, as set on the standard regression tables.
ROWS_FOR_TWO_LAYERS = 3000
# Levenberg-Marquardt beats L-BFGS up to this many weights times Jacobian rows for each table row.
LARGEST_FOR_LM = 2500
# In a race it first gets this many iterations, by which a smooth law has shown.
PILOT_ITERATIONS = 25
# L-BFGS gets a pilot of this many iterations on tables of at least ROWS_FOR_TWO_LAYERS rows. On
# smaller tables, a pilot raised the error by 1%.
PILOT_ITERATIONS_OF_LBFGS = 75
# From this many inputs times outputs on, one trained by L-BFGS earns a share on the tuning tables.
INPUTS_FOR_LBFGS = 30

# RBF networks and linear models

# With fewer rows for each column, a width for each column may fit noise, so a common one is tried.
ROWS_PER_WIDTH = 100
# A linear term has no penalty, so an RBF network gets one only with this many rows for each input.
ROWS_PER_SLOPE = 50
# A centre that must not reveal a row is the mean of at least this many. Either of two rows could
# be worked out from their mean and the other.
ROWS_PER_SHARED_CENTER = 3
# With more rows for each input, these linear forms had under 5% of the mix on the tuning tables.
ROWS_FOR_RIDGE, ROWS_FOR_SPARSE = 400, 10

# Gaussian processes

# Hyperparameters are learned from at most this many rows, since the work grows as their cube.
EVIDENCE_ROWS = 400
# Up to this many rows, a blend always keeps its process, whose posterior gives the intervals that
# designs rest on. On more it does so only if the process leads, since a network of the noise is
# then the better guide.
ROWS_FOR_POSTERIOR = 300
# The mean and deviation of the normal prior on an input's warp, as set on the kriging benchmark.
WARP_PRIOR = (0.3, 1.0)
# A warp, or a target's logarithm, must raise the log evidence by this much to be kept.
WARP_MARGIN, LOG_MARGIN = 1.0, 3.0

# Subjects and codes, as set on the tuning tables

# A column's levels must explain this share of what the other inputs leave, to count as having an
# effect. If neighbouring values share more than the second part of it, the column is an amount.
LEAST_GROUP_EFFECT, MOST_SMOOTHNESS = 0.05, 0.5

# The treatment of columns, as set on the everyday tables and on made-up ones

# A positive target is tried on a log scale if its largest values are this many times its smallest.
WIDE_SPAN = 300
# Short of a vast span, the log must also cut the squared error in the target's units to this share.
SPARES_LARGE = 0.5
# Beyond this mean squared error of the log, or this share of its variance, one factor no longer
# corrects the mean of every row.
MOST_LOG_ERROR, MOST_LOG_SHARE = 0.25, 0.03
# A date is kept as a number if that cuts the error on later rows to the first share, or the error
# among rows of all times to the second.
KEEP_DATE, ESSENTIAL_DATE = 0.97, 0.6
# A table is noisy, so its model levels off beyond the data, if this share of the variance is left
# unexplained. A Gaussian process is judged on its own rows, and an optimum often lies just beyond
# them, so it needs the second share.
NOISY, NOISY_PROCESS = 4e-3, 0.02
# A model keeps its trend if levelling off would raise its held-out squared error by this factor.
MOST_LEVELLING_HARM = 1.05

# Text, as set on the tuning tables

# A word, a pair or a run of letters is kept only if this many rows have it, so that a model holds
# no rare text. Two rows would lower a linear model's error by 1%.
ROWS_PER_TERM = 5
# Nor does a category keep a label of this many words that fewer rows have, unless they make up this
# share of the table, as a material's long name may in a few runs.
WORDS_OF_A_SENTENCE, RARE_SHARE = 6, 0.02
# At most this many are kept of each of the three kinds, which bounds the size of a model.
MOST_TERMS = 10_000
# A text gives this many latent components, and at most this many outputs of linear models.
TEXT_COMPONENTS, MOST_SCORES = 12, 16
# A text is never unfamiliar if more than this share of its words is known.
FAMILIAR = 0.6
# A category is read as text if it has this many labels, and its words significantly cut the squared
# error on new labels by this factor.
LEVELS_FOR_WORDS, WORDS_GAIN = 20, 1.01

# Forecasts, as set on the tuning tables in time

# Exponential smoothing runs every combination of these: the rate of the level; the rate and the
# damping of the trend; and the rate of the seasons, which are added or multiplied, or absent.
LEVEL_RATES, SEASON_RATES = (0.02, 0.1, 0.3, 0.6, 0.95), (0.1, 0.3)
TRENDS = ((0.0, 0.5), (0.02, 0.995), (0.2, 0.9))
# A unit's weight is its squared error so far to this negative power.
UNIT_SHARPNESS = 20
# A network learns each value from up to this many origins, until it has the second number of rows.
# A longer table gives one row for each value, up to the third number.
ORIGINS_PER_VALUE, FEWEST_DRAWS, MOST_DRAWS = 8, 16_000, 100_000
# It passes over each value this many times, and over at least the second number of rows in all.
PASSES_OVER_VALUES, FEWEST_PASSED = 6, 60_000
# Its folds hold out whole blocks of time, of which there are this many.
TIME_BLOCKS = 40
# The backtest covers this many horizons or this share of the steps, but at most a third of them.
BACKTEST_HORIZONS, BACKTEST_SHARE = 3, 0.15
# The prior on a member's share weighs as much as this share of the backtest's forecasts.
PRIOR_SHARE = 0.004
