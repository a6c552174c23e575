"""HearInt's equations 1 to 18, written plainly on padded, dense tensors.

It shares no code with the package. It takes a model's parameters by name, and prefixes as lists.
Dropout is left out.
"""

import math
from collections import Counter
from itertools import pairwise

import torch
import torch.nn.functional as F


def count_pairs(sessions):
    return Counter(
        frozenset((item, later))
        for session in sessions
        for place, item in enumerate(session)
        for later in session[place + 1 : place + 4]
    )


def pad(rows, length):
    return torch.tensor([[*row, *[0] * (length - len(row))] for row in rows])


def decouple(prefix, category, centroids, draws, alpha, beta):
    """Equations 1 to 3, for one prefix. ``draws`` has a row for each of the two intents."""
    categories = [int(category[item]) for item in prefix]
    long_intent = max(reversed(categories), key=categories.count)  # 1
    short_intent = categories[-1]  # 2
    long_term, short_term = (
        [
            bool(centroids[intent] @ centroids[c] >= alpha or draw >= beta)
            for c, draw in zip(categories, row, strict=True)
        ]  # 3
        for intent, row in zip((long_intent, short_intent), draws, strict=True)
    )
    return [long_term[prefix.index(item)] for item in prefix], short_term


def graphs(prefix, counts, size):
    """Figures 3 and 4: the type of the edge to node i from node j, or -1 for none."""
    nodes, steps = sorted(set(prefix)), set(pairwise(prefix))
    direction, frequency = torch.full((2, size, size), -1)
    for i, item in enumerate(nodes):
        neighbours = [n for n in nodes if n != item and {(n, item), (item, n)} & steps]
        total = sum(counts[frozenset((item, n))] for n in neighbours)
        for neighbour in neighbours:
            j = nodes.index(neighbour)
            direction[i, j] = ((neighbour, item) in steps) + 2 * ((item, neighbour) in steps)
            share = counts[frozenset((item, neighbour))] / total if total else 0
            frequency[i, j] = sum(share >= cut for cut in (0.25, 0.5, 0.75))
        direction[i, i], frequency[i, i] = 0, 3
    return direction, frequency


def masked_softmax(scores, live):
    return scores.masked_fill(~live, -1e30).softmax(-1) * live


def linear(p, name, x):
    return x @ p[f"{name}.weight"].T + p.get(f"{name}.bias", 0)


def gate(p, name, first, second):
    theta = linear(p, f"{name}.lin", torch.cat([first, second], -1)).sigmoid()  # 9, 13
    return (1 - theta) * first + theta * second  # 10, 14


def short_term(p, prefixes, keep, pos, settings):
    x = p["table"][pad(prefixes, keep.size(1))]
    x = (x + pos if settings["attention_positions"] else x) * keep[..., None]  # 4
    for layer in range(settings["num_layers"]):
        name = f"short_term.layers.{layer}"
        query = F.selu(linear(p, f"{name}.lin_query", x))
        m = masked_softmax(query @ x.mT / math.sqrt(x.size(-1)), keep[:, None]) @ x  # 5
        x = m + linear(p, f"{name}.lin_out", F.selu(linear(p, f"{name}.lin_hidden", m)))  # 6
    return torch.stack([x[row, len(prefix) - 1] for row, prefix in enumerate(prefixes)])


def long_term(p, prefixes, keep, pos, counts, settings):
    length = keep.size(1)
    nodes = [sorted(set(prefix)) for prefix in prefixes]
    both = list(zip(prefixes, nodes, strict=True))
    node_of_click = pad([[n.index(item) for item in prefix] for prefix, n in both], length)
    click_of_node = pad([[prefix.index(item) for item in n] for prefix, n in both], length)
    keep_node = keep.gather(1, click_of_node)
    types = zip(*(graphs(prefix, counts, length) for prefix in prefixes), strict=True)

    stacks = []
    for name, edge_type in zip(("direction", "frequency"), map(torch.stack, types), strict=True):
        x = p["table"][pad(nodes, length)] * keep_node[..., None]  # 4
        live = (edge_type >= 0) & keep_node[:, None] & keep_node[..., None]
        for layer in range(settings["num_layers"]):
            a = p[f"long_term.{name}_convs.{layer}.relation"][edge_type, 0]
            scores = F.leaky_relu((a * x[:, :, None] * x[:, None]).sum(-1), 0.2)
            x = masked_softmax(scores, live) @ x  # 7, 8
        stacks.append(x)
    s = gate(p, "long_term.gate", *stacks).take_along_dim(node_of_click[..., None], 1)

    name, keep = "long_term.readout", keep[..., None]
    mean = (s * keep).sum(1, keepdim=True) / keep.sum(1, keepdim=True).clamp(min=1)
    placed = linear(p, f"{name}.lin_position", torch.cat([s, pos], -1)).tanh()
    hidden = linear(p, f"{name}.lin_click", placed) + linear(p, f"{name}.lin_mean", mean)
    gamma = linear(p, f"{name}.lin_weight", hidden.sigmoid())  # 11
    return (gamma * s * keep).sum(1)  # 12


def session_vectors(p, prefixes, counts, settings, masks=None):
    """``masks`` has each prefix's result of ``decouple``, or is None when nothing is masked."""
    length = max(map(len, prefixes))
    masks = masks or [([True] * len(prefix),) * 2 for prefix in prefixes]
    keep_long, keep_short = (pad(rows, length).bool() for rows in zip(*masks, strict=True))
    pos = p["position.weight"][pad([range(len(prefix))[::-1] for prefix in prefixes], length)]
    if not settings["long_term"]:
        return short_term(p, prefixes, keep_short, pos, settings)
    r_long = long_term(p, prefixes, keep_long, pos, counts, settings)
    if not settings["short_term"]:
        return r_long
    return gate(p, "gate", r_long, short_term(p, prefixes, keep_short, pos, settings))


def scores(p, r):
    return 13 * F.normalize(r) @ F.normalize(p["table"]).T  # 15, before its softmax


def contrastive(r, centroids, category, negatives):
    r, tau = F.normalize(r), 0.1
    if negatives == "centroids":
        weight = (r @ centroids.T / tau).exp()
        return -(weight[range(len(r)), category] / weight.sum(1)).log().mean()  # 17
    views, categories = torch.cat([r, centroids[category]]), torch.cat([category, category])
    terms = []
    for i, view in enumerate(views):
        weight = (views @ view / tau).exp()
        positive = weight[(i + len(r)) % len(views)]
        terms.append(-(positive / (positive + weight[categories != categories[i]].sum())).log())
    return torch.stack(terms).mean()


def loss(p, r, labels, category, centroids, settings):
    prediction = -scores(p, r).softmax(1)[range(len(r)), labels].log().mean()  # 16
    extra = contrastive(r, centroids, category[labels], settings["negatives"])
    return prediction + settings["contrastive_weight"] * extra  # 18
