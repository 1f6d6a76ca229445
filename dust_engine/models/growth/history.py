"""Each past year's households and dwellings, rebuilt from one year's tables and the events around it."""

from dataclasses import replace

import numpy as np

from dust_engine.data.table import Table
from dust_engine.data.table_set import TableSet, amounts, matched, refuse_duplicates
from dust_engine.data.wording import quoted
from dust_engine.errors import InputError
from dust_engine.models.growth.region import Records, Region, Stock, Year

MOST_YEARS = 100
OUTSIDE = ("-1", "new", "outside", "external", "none")  # as well as a blank


def years_of(table: Table) -> np.ndarray:
    years = amounts(table, "year", whole=True, signed=True)
    table.refuse("year", np.abs(years) > 9999, "is not a year.")
    return years.astype(np.int64)


def log_prices(table: Table) -> np.ndarray:
    if "log_price" in table.cells:
        table.refuse(
            "log_price", np.abs(logs := amounts(table, "log_price", signed=True)) > 50, "is no logarithm."
        )
        return logs
    if "price" not in table.cells:
        raise InputError(f"{table.name} has no column 'price'.")
    prices = amounts(table, "price", signed=True)
    if (prices < 0).mean() > 0.1 and np.abs(prices).max() < 20:
        table.notes.append(f"{table.name}: many prices are negative, so they were read as logarithms.")
        return prices
    table.refuse("price", prices <= 0, "is not above 0. If prices are logarithms, call the column log_price.")
    return np.log(prices)


def read_past(records: Records, tables: TableSet, dated: int | None) -> None:
    """The blocks may be as they stood just after the events, or just before. The base year is after."""
    region = records.region
    years = _events(tables, region)
    changes = [_change(year, region) for year in years]
    total = [sum(parts) for parts in zip(*changes, strict=True)]
    after = Stock(
        region.stock.households - total[0], region.stock.dwellings - total[1], region.stock.log_price
    )
    starts = {"after": after, "before": region.stock}
    if dated is not None:
        if years[0].number <= dated < years[-1].number:
            raise InputError(
                f"The blocks are of {dated}, but the moves and projects run to {years[-1].number}. "
                "Training years "
                "must not overlap the forecast: end them in the base year."
            )
        del starts["before" if dated >= years[-1].number else "after"]
    faults = []
    for when, start in starts.items():
        stocks = [start]
        for homes, built in changes:
            stocks.append(Stock(stocks[-1].households + homes, stocks[-1].dwellings + built, start.log_price))
        faults.append(_fault(years, stocks, region, "moves" in tables))
        if not faults[-1]:
            records.notes.append(
                f"The blocks and households were taken to be as they stood {when} the events."
            )
            break
    else:
        names = " and ".join(tables[name].name for name in ("moves", "projects") if name in tables)
        raise InputError(
            f"The events in {names} do not add up with the blocks: {faults[0]}. List every move and project, "
            "with a blank from_block for a newcomer and a blank to_block for a household that left."
        )
    prices = _prices(tables, region, [year.number - 1 for year in years] + [years[-1].number], when)
    if prices:
        stocks = [stock._replace(log_price=logs) for stock, logs in zip(stocks, prices, strict=True)]
    else:
        records.notes.append("With no table of yearly prices, past choices are taken to have faced today's.")
    records.past = [year._replace(start=start) for year, start in zip(years, stocks, strict=False)]
    records.prices_known = bool(prices)
    base = years[-1].number if dated is None else max(dated, years[-1].number)
    records.region = replace(region, stock=stocks[-1], year=base)


def _events(tables: TableSet, region: Region) -> list[Year]:
    """Every year from the first event to the last, all with the tables' own stock for now."""
    moves, projects = np.empty((0, 4), np.int64), np.empty((0, 3), np.int64)
    blocks = tables["blocks"].name
    if table := tables.get("moves"):
        segments = matched(table, "segment", region.segments, tables["households"].name)
        ends = [_ends(table, key, region, blocks) for key in ("from_block", "to_block")]
        moves = _in_order(table, segments, *ends)
    if table := tables.get("projects"):
        sizes = amounts(table, "units", whole=True)
        projects = _in_order(table, matched(table, "block", region.blocks, blocks), sizes)
        projects = projects[projects[:, 2] > 0]
    numbers = np.concatenate([moves[:, 0], projects[:, 0]])
    if not len(numbers) or np.ptp(numbers) >= MOST_YEARS:
        raise InputError(f"The moves and projects must span from 1 to {MOST_YEARS} years.")
    years = []
    for number in range(numbers.min(), numbers.max() + 1):
        segment, origin, home = moves[moves[:, 0] == number, 1:].T
        left = np.zeros((2, *region.stock.households.shape), np.int64)
        np.add.at(left, ((home >= 0).astype(int), segment, origin), origin >= 0)
        arrivals = np.column_stack([segment, home])[home >= 0]
        years.append(
            Year(number, region.stock, left[0], left[1], projects[projects[:, 0] == number, 1:], arrivals)
        )
    return years


def _ends(table: Table, key: str, region: Region, of: str) -> np.ndarray:
    known = np.append(region.blocks, [word for word in OUTSIDE if word not in set(region.blocks)])
    blocks = matched(table, key, known, of, blanks=True)
    return np.where(blocks < len(region.blocks), blocks, -1)


def _in_order(table: Table, *columns: np.ndarray) -> np.ndarray:
    """[event, (year, *columns)]. With no order column, the rows' own order stands."""
    years, order = years_of(table), np.arange(len(table.cells))
    if "order" in table.cells:
        refuse_duplicates(table, "year", "order")
        order = amounts(table, "order", signed=True)
    return np.column_stack([years, *columns]).astype(np.int64)[np.lexsort((order, years))]


def _change(year: Year, region: Region) -> tuple[np.ndarray, np.ndarray]:
    homes, built = -year.removed - year.vacated, np.zeros(len(region.blocks), np.int64)
    np.add.at(homes, tuple(year.moves.T), 1)
    np.add.at(built, *year.projects.T)
    return homes, built


def _fault(years: list[Year], stocks: list[Stock], region: Region, moved: bool) -> str:
    for year, start, end in zip(years, stocks, stocks[1:], strict=False):
        for wrong, what in (
            (
                (start.households < year.removed + year.vacated).any(axis=0),
                "lose households that it never had",
            ),
            (moved & (start.households.sum(axis=0) > start.dwellings), "be overfull"),
            (moved & (end.households.sum(axis=0) > end.dwellings), "be overfull"),
            (start.dwellings < 0, "gain more dwellings than it has"),
            (end.dwellings > region.capacity, "pass its capacity"),
        ):
            if wrong.any():
                return f"in {year.number}, block {quoted(region.blocks[wrong.argmax()])} would {what}"
    return ""


def _prices(tables: TableSet, region: Region, years: list[int], when: str) -> list[np.ndarray]:
    """[block] log prices at the end of each of these years, or nothing if there is no table of them."""
    if not (table := tables.get("prices")):
        return []
    refuse_duplicates(table, "year", "block")
    blocks = matched(table, "block", region.blocks, tables["blocks"].name)
    dates, logs, prices = (
        years_of(table),
        log_prices(table),
        np.full((len(years), len(region.blocks)), np.nan),
    )
    used = np.isin(dates, years)
    prices[dates[used] - years[0], blocks[used]] = logs[used]
    prices[-1 if when == "after" else 0] = region.stock.log_price
    for row, block in np.argwhere(np.isnan(prices)):
        raise InputError(
            f"{table.name} has no price for block {quoted(region.blocks[block])} in {years[row]}."
        )
    return list(prices)
