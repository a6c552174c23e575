"""Takes RecBole's training steps on request. `baseline_speed.py` runs it in RecBole's own venv.

It reads a number of steps from each line of standard input, and answers with their mean seconds.
"""

import sys
import time
from itertools import chain, repeat

import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_model

name, folder, width, batch_size = sys.argv[1:]
del sys.argv[1:]  # RecBole would read them.
settings = {
    "data_path": folder,
    "benchmark_filename": ["train", "valid", "test"],
    "USER_ID_FIELD": "session_id",
    "alias_of_item_id": ["item_id_list"],
    "load_col": None,
    "train_neg_sample_args": None,
    "eval_args": {"split": {"LS": "valid_and_test"}, "order": "TO", "mode": "full"},
    "embedding_size": int(width),
    "hidden_size": int(width),
    "train_batch_size": int(batch_size),
    "use_gpu": False,
}
config = Config(name, "log", config_dict=settings)
loader = data_preparation(config, create_dataset(config))[0]
model = get_model(name)(config, loader.dataset).train()
optimizer = torch.optim.Adam(model.parameters(), config["learning_rate"])
batches = chain.from_iterable(repeat(loader))

print("ready", flush=True)
for line in sys.stdin:
    started = time.perf_counter()
    for _ in range(int(line)):
        optimizer.zero_grad()
        model.calculate_loss(next(batches)).backward()
        optimizer.step()
    print((time.perf_counter() - started) / int(line), flush=True)
