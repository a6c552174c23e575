"""Other people's figures, in %, by row and dataset. None of them was measured here."""

Figures = dict[str, dict[str, dict[str, float]]]

SHOP_METRICS, USER_METRICS = ("recall@20", "mrr@20"), ("mrr", "recall@10")


def _figures(
    data: tuple[str, ...], metrics: tuple[str, ...], rows: dict[str, list[float]]
) -> Figures:
    """Each row has all metrics for the first dataset, then all for the second, and so on."""
    return {
        row: {
            name: dict(zip(metrics, values[len(metrics) * place :], strict=False))
            for place, name in enumerate(data)
        }
        for row, values in rows.items()
    }


HEARINT_TABLE_2 = _figures(
    ("tmall", "retailrocket", "diginetica"),
    ("recall@10", "mrr@10", *SHOP_METRICS),
    {
        "narm": [
            19.17, 10.42, 23.30, 10.70,
            42.07, 24.88, 50.22, 24.59,
            35.44, 15.13, 49.70, 16.17,
        ],
        "stamp": [
            22.63, 13.12, 26.47, 13.36,
            42.95, 24.61, 50.96, 25.17,
            33.98, 14.26, 45.64, 14.32,
        ],
        "sr-gnn": [
            23.41, 13.45, 27.57, 13.72,
            43.21, 26.07, 50.32, 26.57,
            36.86, 15.52, 50.73, 17.59,
        ],
        "gce-gnn": [
            29.19, 15.55, 33.42, 15.42,
            46.05, 27.48, 53.63, 28.01,
            41.54, 18.29, 54.22, 19.04,
        ],
        "dhcn": [
            26.22, 14.60, 31.42, 15.05,
            46.15, 26.85, 53.66, 27.30,
            39.87, 17.53, 53.18, 18.44,
        ],
        "cotrec": [
            30.62, 17.65, 36.35, 18.04,
            48.61, 29.46, 56.17, 29.97,
            41.88, 18.16, 54.18, 19.07,
        ],
        "hide": [
            31.10, 16.77, 37.12, 17.19,
            43.95, 25.70, 51.25, 26.20,
            40.39, 17.45, 53.72, 18.37,
        ],
        "atten-mixer": [
            31.62, 18.23, 37.24, 18.62,
            48.63, 28.05, 56.01, 28.57,
            40.24, 17.32, 53.86, 18.27,
        ],
        "hearint": [
            33.87, 18.85, 39.92, 19.27,
            49.62, 30.02, 57.39, 30.54,
            41.47, 18.60, 55.02, 19.52,
        ],
    },
)  # fmt: skip

HEARINT_TABLE_3 = _figures(
    ("tmall", "diginetica"),
    SHOP_METRICS,
    {
        "hearint-base": [37.59, 17.82, 54.58, 18.97],
        "hearint-s": [38.60, 19.27, 53.80, 18.86],
        "hearint-l": [38.04, 18.58, 54.51, 19.24],
        "hearint-nt": [39.68, 18.98, 54.70, 19.33],
        "hearint-nc": [37.83, 18.07, 54.60, 19.20],
        "hearint": [39.92, 19.37, 55.02, 19.52],
    },
)

ISCON_TABLES = _figures(
    ("reddit", "foursquare"),
    USER_METRICS,
    {
        "gru4rec": [63.536, 75.592, 6.696, 12.920],
        "tagnn": [67.666, 78.918, 11.189, 21.256],
        "cotrec": [45.382, 76.635, 11.119, 23.728],
        "csrm": [68.894, 81.163, 12.807, 24.609],
        "iscon-nocontext": [70.406, 83.322, 15.280, 26.557],
        "iscon": [72.661, 86.860, 17.483, 32.973],
    },
)

# GraphFine (AAAI 2026) on Tmall and RetailRocket, RESTC as others quote it, and ISCON.
BEST_IN_PRINT = {
    "auto": _figures(
        ("tmall", "retailrocket", "diginetica"),
        SHOP_METRICS,
        {"": [48.48, 21.45, 58.85, 31.17, 55.93, 19.65]},
    )[""]
    | ISCON_TABLES["iscon"]
}
