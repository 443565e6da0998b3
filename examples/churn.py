"""Writes made-up tables of a broadband provider.

churn.csv has last year's customers, and whether each left. customers.csv has today's, after a rise
in prices.
"""

import csv
import math
import random
from pathlib import Path

COLUMNS = ("customer_id", "contract", "months", "monthly_fee", "support_calls", "outage_hours")
CONTRACT_RISKS = {"monthly": 0.0, "one_year": -1.3, "two_years": -2.4}


def customer(number: int, draw: random.Random, price_rise: float) -> tuple[list[object], bool]:
    contract = draw.choices(list(CONTRACT_RISKS), (5, 3, 2))[0]
    months, fee = 1 + int(draw.expovariate(1 / 24)), round(draw.gauss(55, 10) + price_rise, 2)
    outage = round(draw.expovariate(1 / 3), 1)
    calls = sum(draw.random() < 0.08 + outage / 60 for _ in range(10))
    risk = CONTRACT_RISKS[contract] - 0.7 * math.log(months) + 0.07 * (fee - 55) + 0.6 * calls - 0.6
    leaves = draw.random() < 1 / (1 + math.exp(-risk))
    return [f"{number:05}", contract, months, fee, calls, outage], leaves


def write(name: str, rows: list[list[object]]) -> None:
    with Path(__file__).with_name(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def main() -> None:
    draw = random.Random(0)
    past = [customer(number, draw, 0) for number in range(1, 2001)]
    rows = [[*row, "yes" if leaves else "no"] for row, leaves in past]
    write("churn.csv", [[*COLUMNS, "churned"], *rows])
    present = [customer(number, draw, 6)[0] for number in range(2001, 2301)]
    write("customers.csv", [list(COLUMNS), *present])


if __name__ == "__main__":
    main()
