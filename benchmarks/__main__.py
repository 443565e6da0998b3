"""Run the named benchmarks, or all. Each is a module whose `measure()` returns its section."""

import argparse
import importlib
import inspect
import pkgutil

import benchmarks
from benchmarks.harness.page import FailedBenchmarkError, write_section

# A benchmark that can be cut short has these as keywords of its `measure`.
LIMITS = ("tables", "splits", "seconds", "faults", "rows", "rounds")


def main() -> None:
    known = [
        module.name
        for module in pkgutil.iter_modules(benchmarks.__path__)
        if not module.ispkg and not module.name.startswith("_")
    ]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--print-only", action="store_true", help="leave the docs page as it is")
    shorter = parser.add_argument_group("a shorter run, which is only printed")
    shorter.add_argument("--tables", metavar="A,B", help="only these tables, or groups of them")
    shorter.add_argument("--splits", type=int, metavar="N", help="only the first N splits")
    shorter.add_argument("--seconds", type=int, metavar="S", help="the budget of each search")
    shorter.add_argument("--faults", type=int, metavar="N", help="only N on each database")
    shorter.add_argument("--rows", type=int, metavar="N", help="N rows in the largest table")
    shorter.add_argument("--rounds", type=int, metavar="N", help="only N of each kind of request")
    shorter.add_argument("--write", action="store_true", help="put it on the page all the same")
    arguments = parser.parse_args()
    limits = {key: value for key in LIMITS if (value := getattr(arguments, key))}
    flags = [f"--{key} {value}" for key, value in limits.items()]
    if "tables" in limits:
        limits["tables"] = limits["tables"].split(",")
    failed = []
    for name in arguments.names or known:
        if name not in known:
            parser.error(f"there is no benchmark {name}")
        measure = importlib.import_module(f"benchmarks.{name}").measure
        if refused := limits.keys() - inspect.signature(measure).parameters.keys():
            parser.error(f"{name} does not take --{min(refused)}")
        try:
            section = measure(**limits)
        except FailedBenchmarkError as error:
            section = error.section
            failed.append(name)
        print(section, flush=True)
        if not arguments.print_only and (arguments.write or not limits):
            write_section(name, section, flags)
    if failed:
        raise SystemExit(f"There were failures in {', '.join(failed)}.")


if __name__ == "__main__":
    main()
