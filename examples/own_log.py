"""From a click log to recommendations, a saved model and a nightly update."""

import tempfile
from pathlib import Path

import pandas as pd

import sessiongraph as sg
from sessiongraph.datasets.demo import generate_shop

# A stand-in for your own log: one row for each click.
shop = generate_shop(num_sessions=1_000, num_items=200, num_users=100)
clicks = pd.DataFrame(
    {
        "session_id": shop.click_session,
        "item_id": [f"sku-{item:03}" for item in shop.item],
        "timestamp": pd.to_datetime(shop.time),
    }
)
is_today = clicks.timestamp > clicks.timestamp.quantile(0.95)

recommender = sg.Recommender("hearint", epochs=3).fit(clicks[~is_today])
print(recommender.recommend([["sku-007", "sku-012"]], k=3, exclude_seen=True))
print(recommender.similar_items(["sku-007"], k=3))
print(f"recall@20 today: {recommender.evaluate(clicks[is_today])['recall@20']:.1%}")

with tempfile.TemporaryDirectory() as folder:
    recommender.save(Path(folder, "model"))
    nightly = sg.Recommender.load(Path(folder, "model"))
    nightly.update(clicks)  # Only today's clicks are new to it.
    nightly.save(Path(folder, "model"), overwrite=True)
