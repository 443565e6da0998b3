"""All that a training process needs, imported once in the process that they are forked from."""

from netfit_service.loading import loading

with loading():
    # The engine imports this late, which would come out of a job's time.
    import scipy.optimize  # noqa: F401

    from netfit_service.worker.child import training  # noqa: F401
