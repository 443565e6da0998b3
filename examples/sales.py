"""Writes sales.csv: two years of sales in three made-up stores, and next month's promotions."""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

FIRST, LAST, PLANNED_DAYS = date(2025, 1, 1), date(2026, 12, 31), 31
STORES = {"Harbour": 120, "Old Town": 45, "Station": 300}
WEEKDAYS = (0.9, 0.85, 0.9, 1.0, 1.2, 1.45, 0.7)


def main() -> None:
    draw, rows = random.Random(0), [["date", "store", "promo", "sales"]]
    for store, size in STORES.items():
        for number in range((LAST - FIRST).days + 1 + PLANNED_DAYS):
            day, promo = FIRST + timedelta(number), int(draw.random() < 0.15)
            season = 1 + 0.2 * math.cos(2 * math.pi * (number + 20) / 365) + number / 5000
            mean = size * season * WEEKDAYS[day.weekday()] * (1 + 0.4 * promo)
            sales = str(round(draw.gauss(mean, 0.06 * mean))) if day <= LAST else ""
            rows.append([day.isoformat(), store, str(promo), sales])
    with Path(__file__).with_name("sales.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
