"""Which members are fitted to one set of components. Those that go first set the error to beat."""

from functools import cached_property

from stratauq.chaos import Factors
from stratauq.gaussian import TUNING_RUNS, Family, Mode, Spectra, Stationaries, Warp, fit_process
from stratauq.stacking import members, weights
from stratauq.stacking.blend import Blend
from stratauq.stacking.members import NEARLY_EXACT, Polynomial, Trained
from stratauq.stacking.screening import screened
from stratauq.stacking.task import Task

GUIDE = weights.BAYESIAN  # the member whose covariance suggests runs: it is kept with no weight too
NOISY = 0.1  # of the variance: under this error, the averaged polynomial never took weight
PROMISING = 1.5  # times the least error: if the Bayesian PCE errs more, no polynomial will lead
# Sparse recovery sets in abruptly, so all the runs can succeed where the folds fell short. A sparse
# fit takes all the weight if its error is proven to be under this share of the least.
DECISIVE = 0.01
# A second and a third learned direction gained at 200 runs of the tuning decks, and lost at 80.
RUNS_PER_SLOPE, MOST_DIRECTIONS = 6, 3


class Contest:
    """The members that have been ``tried`` on a task. It starts with the trend alone."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.tried: dict[str, Trained] = {weights.TREND: members.constant(task)}

    @property
    def least_error(self) -> float:
        """As a share of the variance."""
        return min(trained.error for trained in self.tried.values())

    @property
    def has_skill(self) -> bool:
        """Whether any member beats the trend alone."""
        return self.least_error < self.tried[weights.TREND].error

    def try_leading(self, with_sparse: bool) -> None:
        """Every member that stands a chance, for a single output or a series' first component."""
        spectrum = self._try_spectrum(weights.BAYESIAN, False, None)
        lengths = self._try_stationary(weights.PLAIN, False, None)
        lengths = self._try_stationary(weights.PLAIN_LOG, True, lengths)
        smooth = self.least_error < NEARLY_EXACT
        self._try_learned(lengths)
        if self.least_error > NOISY:
            self.tried[weights.AVERAGED] = members.averaged(self.task)
        if not smooth and self.tried[weights.BAYESIAN].error > PROMISING * self.least_error:
            return
        starts = (spectrum, None) if smooth else (spectrum,)
        bend = self._try_spectrum(weights.BAYESIAN_LOG, True, *starts).bend
        if with_sparse:
            self._try_sparse(weights.SPARSE, 0.0)
        if with_sparse and smooth:
            self._try_sparse(weights.SPARSE_LOG, bend)

    def try_later(self, after_smooth: bool) -> None:
        """For a series' later components. Polynomials gain there only if the first is smooth."""
        if after_smooth:
            self._try_spectrum(weights.BAYESIAN, False, None)
        self._try_learned(self._try_stationary(weights.PLAIN, False, None))

    def blend(self) -> Blend:
        """The members that earned a weight, and the guide."""
        fitted = {name: trained.member for name, trained in self.tried.items()}
        proven = {name: x.proven for name, x in fitted.items() if isinstance(x, Polynomial)}
        if proven and min(proven.values()) < DECISIVE * self.least_error:
            shares = {min(proven, key=proven.__getitem__): 1.0}
        else:
            errors = {name: trained.error for name, trained in self.tried.items()}
            shares = weights.member_weights(errors, len(self.task.tried.y))
        return Blend({x: fitted[x] for x in fitted if x in shares or x == GUIDE}, shares)

    def _try_learned(self, lengths: Mode) -> None:
        # A nearly exact fit has several modes, and the simpler kernel points to a good one. On
        # noisier runs a fresh start errs in other ways than that kernel, and averages better.
        start = lengths if self.least_error < NEARLY_EXACT else None
        n_runs, n_features = min(len(self.task.y), TUNING_RUNS), len(self._linear.inputs)
        affordable = n_runs // (RUNS_PER_SLOPE * n_features)
        family = Stationaries(self._linear, min(max(affordable, 1), MOST_DIRECTIONS))
        self._try_process(weights.LEARNED, family, self._linear, self.task.y.ndim == 1, start)

    def _try_stationary(self, name: str, warped: bool, start: Mode | None) -> Mode:
        family = Stationaries(self._linear)
        return self._try_process(name, family, self._linear, warped, start)

    def _try_spectrum(self, name: str, warped: bool, *starts: Mode | None) -> Mode:
        return self._try_process(name, Spectra(self._full), self._full, warped, *starts)

    def _try_process(
        self, name: str, family: Family, factors: Factors, warped: bool, *starts: Mode | None
    ) -> Mode:
        task = self.task
        process, mode = fit_process(family, factors, task.design.columns, task.y, warped, starts)
        self.tried[name] = members.process(task, process, mode.freedom + self._screened.spent)
        return mode

    def _try_sparse(self, name: str, bend: float) -> None:
        warp = Warp.spanning(self.task.y, bend)
        if trained := members.sparse(self.task, warp, self.least_error):
            self.tried[name] = trained

    @cached_property
    def _screened(self) -> Task:
        return screened(self.task)

    @cached_property
    def _linear(self) -> Factors:
        return self._screened.factors(1)

    @cached_property
    def _full(self) -> Factors:
        return self._screened.factors()
