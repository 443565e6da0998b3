"""The modules whose work the API leaves to child processes, which start with them imported."""

HEAVY_MODULES = (
    "netfit_service.analysis.evaluation",
    "netfit_service.analysis.outcomes.intake",
    "netfit_service.analysis.separability",
    "netfit_service.datasets.intake",
    "netfit_service.promotion.importing",
    "netfit_service.serving.v1.request",
    "netfit_service.serving.v2.request",
)
