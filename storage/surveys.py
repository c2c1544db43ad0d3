"""A home's camera and manual counts as the survey that trends are made from."""

import numpy as np
import pandas as pd
from scipy import sparse

from mothwatch.pipeline.population import setups
from mothwatch.pipeline.population.survey import Series, Survey
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import show_imports

MANUAL = "manual"
# A camera that fires only on motion leaves no trace of a mothless night, which would hide declines.
COUNTED = "status = 'complete' AND trigger IS DISTINCT FROM 'motion'"
"""The condition on `nights` under which a taxon without a row is a true zero."""


def read_survey(connection: Connection, home: Home) -> Survey:
    """Cameras count under the machine's names. Verdicts favour recent seasons, and would make trends."""
    index = show_imports(connection, home)
    cameras = connection.sql(f"SELECT {', '.join(setups.NEEDED)} FROM nights WHERE {COUNTED}").df()
    cameras = cameras[["station", "night"]].assign(setup=setups.setup_names(cameras))
    manual = connection.sql(f"SELECT station, night, '{MANUAL}' AS setup FROM imported_nights").df()
    nights = pd.concat([cameras, manual]).sort_values(["station", "setup", "night"], ignore_index=True)
    night_series, series = pd.MultiIndex.from_frame(nights[["station", "setup"]]).factorize()
    connection.register("survey_nights", nights.assign(place=np.arange(len(nights), dtype=np.int32)))
    connection.execute(
        """CREATE TEMP TABLE survey_taxa AS
           SELECT taxon, min(rank) AS rank, (row_number() OVER (ORDER BY taxon) - 1)::INTEGER AS place
           FROM (SELECT taxon, rank FROM machine_abundance UNION SELECT taxon, rank FROM imported_names)
           GROUP BY taxon"""
    )
    given = [name for (name,) in connection.sql("SELECT taxon FROM imported_names").fetchall()]
    known = {name: index.match(name) for name in given} | index.by_name
    taxa = [
        known.get(name) or Taxon(label="", name=name, rank=rank)
        for name, rank in connection.sql("SELECT taxon, rank FROM survey_taxa ORDER BY place").fetchall()
    ]
    entries = " UNION ALL ".join(
        f"""SELECT n.place AS row, t.place AS col, {moths} AS moths FROM {table} c
            JOIN survey_nights n ON (n.station, n.night::DATE) = (c.station, c.night)
                AND setup {is_} '{MANUAL}'
            JOIN survey_taxa t USING (taxon)"""
        for table, moths, is_ in (
            ("machine_abundance", "individuals", "<>"),
            ("imported_counts", "count", "="),
        )
    )
    row, column, moths = connection.sql(entries).fetchnumpy().values()
    counts = sparse.csc_array((np.asarray(moths, np.int64), (row, column)), (len(nights), len(taxa)))
    days = nights["night"].to_numpy("datetime64[D]")
    return Survey([Series(*one) for one in series], taxa, night_series, days, counts)


def nights_left_out(connection: Connection) -> pd.DataFrame:
    """`station, reason, nights`. The reason is `partial`, `unusable` or `motion`."""
    return connection.sql(
        f"""SELECT station, if(status = 'complete', 'motion', status) AS reason, count(*) AS nights
            FROM nights WHERE NOT ({COUNTED}) GROUP BY ALL ORDER BY ALL"""
    ).df()
