"""Each comparison model's scores for one prefix, formula by formula, with dense matrices and loops.

A function takes the model's weights by name, the prefix, and the training sessions.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import cat, sigmoid, stack, tanh


def linear(w, name, x):
    return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)


def unit(x):
    return x / x.norm(dim=-1, keepdim=True).clamp(min=1e-12)


def gru_cell(w, name, x, h, suffix=""):
    xr, xz, xn = (x @ w[f"{name}.weight_ih{suffix}"].T + w[f"{name}.bias_ih{suffix}"]).chunk(3, -1)
    hr, hz, hn = (h @ w[f"{name}.weight_hh{suffix}"].T + w[f"{name}.bias_hh{suffix}"]).chunk(3, -1)
    keep = sigmoid(xz + hz)
    return keep * h + (1 - keep) * tanh(xn + sigmoid(xr + hr) * hn)


def gru(w, name, prefix):
    h = torch.zeros_like(w[f"{name}.gru.weight_hh_l0"][0])
    return stack([h := gru_cell(w, f"{name}.gru", x, h, "_l0") for x in w["table"][prefix]])


def attention(w, h, context):
    hidden = linear(w, "attention.lin_click", h) + linear(w, "attention.lin_context", context)
    return sigmoid(hidden) @ w["attention.lin_weight.weight"][0]


def position_readout(w, h):
    z = tanh(linear(w, "readout.lin_position", cat([h, w["position.weight"][: len(h)].flip(0)], 1)))
    hidden = linear(w, "readout.lin_click", z) + linear(w, "readout.lin_mean", h.mean(0))
    return (sigmoid(hidden) @ w["readout.lin_weight.weight"][0]) @ h


def gru4rec(w, prefix, sessions):
    return w["table"] @ gru(w, "gru", prefix)[-1] + w["item_bias"]


def narm_parts(w, prefix):
    h = gru(w, "gru", prefix)
    return attention(w, h, h[-1]).softmax(0) @ h, h[-1]


def narm(w, prefix, sessions):
    return w["table"] @ linear(w, "decoder", cat(narm_parts(w, prefix)))


def csrm(w, prefix, sessions):
    c, g = narm_parts(w, prefix)[0], gru(w, "global_gru", prefix)[-1]
    memory = stack([narm_parts(w, s[:n])[0] for s in sessions for n in range(1, len(s))][-20:])
    cosine, nearest = (unit(memory) @ unit(c)).topk(5)
    r = cosine.softmax(0) @ memory[nearest]
    c, g, r = ((v - v.mean()) / (v.var(correction=0) + 1e-10).sqrt() for v in (c, g, r))
    f = sigmoid(linear(w, "gate", cat([c, r, g])))
    return w["table"] @ linear(w, "decoder", f * cat([c, g]) + (1 - f) * cat([r, r]))


def stamp(w, prefix, sessions):
    x = stack([e if e.norm() < 1.5 else 1.5 * unit(e) for e in w["table"][prefix]])
    general = attention(w, x, cat([x[-1], x.mean(0)])) @ x + x.mean(0)
    both = tanh(linear(w, "lin_general", general)) * tanh(linear(w, "lin_current", x[-1]))
    return w["table"] @ both


def gated_clicks(w, prefix):
    e = w["table"]
    edge = e.new_zeros(len(e), len(e))
    edge[prefix[:-1], prefix[1:]] = 1
    inward = edge.T / edge.T.sum(1, keepdim=True).clamp(min=1) @ linear(w, "conv.lin_in", e)
    outward = edge / edge.sum(1, keepdim=True).clamp(min=1) @ linear(w, "conv.lin_out", e)
    return gru_cell(w, "conv.cell", cat([inward, outward], 1) + w["conv.bias"], e)[prefix]


def sr_gnn(w, prefix, sessions):
    h = gated_clicks(w, prefix)
    return w["table"] @ linear(w, "lin", cat([attention(w, h, h[-1]) @ h, h[-1]]))


def tagnn(w, prefix, sessions):
    h = gated_clicks(w, prefix)
    s = linear(w, "lin", cat([attention(w, h, h[-1]).softmax(0) @ h, h[-1]]))
    return stack([(s + (linear(w, "lin_target", h) @ e).softmax(0) @ h) @ e for e in w["table"]])


def gce_gnn(w, prefix, sessions):
    e = w["table"]
    counts = e.new_zeros(len(e), len(e))
    for s in sessions:
        for gap in 1, 2, 3:
            for i, j in zip(s, s[gap:], strict=False):
                counts[i, j] += 1
                counts[j, i] += 1

    def in_all_sessions(i, hops):
        if hops == 0:
            return e[i]
        name, message = f"global_convs.{hops - 1}", torch.zeros_like(e[i])
        best = sorted(range(len(e)), key=lambda j: (-counts[i, j], j))[:3]
        if near := [j for j in best if counts[i, j]]:
            h = stack([in_all_sessions(j, hops - 1) for j in near])
            matrix = cat([w[f"{name}.lin_neighbour.weight"], w[f"{name}.by_weight"][:, None]], 1)
            hidden = cat([e[prefix].mean(0) * h, counts[i, near, None]], 1) @ matrix.T
            message = (F.leaky_relu(hidden, 0.2) @ w[f"{name}.query"]).softmax(0) @ h
        return linear(w, f"{name}.lin_out", cat([in_all_sessions(i, hops - 1), message])).relu()

    def in_session(i):
        steps = set(pairwise(prefix))
        kinds = {j: ((j, i) in steps) + 2 * ((i, j) in steps) for j in prefix if j != i}
        kinds = {j: kind for j, kind in kinds.items() if kind} | {i: 0}
        a, near = w["local_conv.relation"][list(kinds.values()), 0], e[list(kinds)]
        return F.leaky_relu((a * e[i] * near).sum(1), 0.2).softmax(0) @ near

    return e @ position_readout(w, stack([in_session(i) + in_all_sessions(i, 2) for i in prefix]))


def dhcn(w, prefix, sessions):
    e = w["table"]
    prefixes = [s[:n] for s in sessions for n in range(1, len(s))]
    h = e.new_tensor([[item in held for held in prefixes] for item in range(len(e))])
    p = h / h.sum(1, keepdim=True).clamp(min=1) @ (h / h.sum(0)).T
    x = sum(p.matrix_power(layer) @ e for layer in range(4)) / 4
    return x @ position_readout(w, x[prefix])


def cotrec(w, prefix, sessions):
    e = w["table"]
    a = e.new_zeros(len(e), len(e))
    for i, j in (pair for s in sessions for pair in pairwise(s)):
        a[i, j] += 1
    a += (a.sum(1) > 0).diag()
    p = a / a.sum(0).clamp(min=1)
    first = p @ linear(w, "lins.0", e)
    x = (e + unit(first) + unit(p @ linear(w, "lins.1", first))) / 3
    return unit(x) @ (10 * unit(position_readout(w, x[prefix])))


def hide(w, prefix, sessions):
    nodes, n = list(dict.fromkeys(prefix)), len(prefix)
    shared = [(0, set(prefix[t : t + size])) for size in range(2, 7) for t in range(n - size + 1)]
    shared += [(1, {v} | {b for a, b in pairwise(prefix) if a == v}) for v in nodes]

    def one_slice(k, e):
        c, g = e.mean(0), e[prefix].mean(0)
        nearest = sorted(nodes, key=lambda v: -unit(e[v]) @ unit(c))[: int(0.4 * len(nodes)) + 1]
        hyperedges, f = [*shared, (2, set(nearest))], []
        for kind, members in hyperedges:
            h = e[list(members)]
            f.append(F.leaky_relu(h.sum(0) * h @ w["to_hyperedge"][kind, k], 0.2).softmax(0) @ h)
        states = []
        for v in prefix:
            own = [number for number, (_, members) in enumerate(hyperedges) if v in members]
            b, near = w["to_node"][[hyperedges[i][0] for i in own], k], stack(f)[own]
            h = F.leaky_relu((b * near * (e[v] + g)).sum(1), 0.2).softmax(0) @ near
            states.append(h * (1 + sigmoid(h * c)))
        return stack(states)

    h = cat([one_slice(k, e) for k, e in enumerate(w["table"].chunk(4, 1))], 1)
    u = linear(w, "lin_session", cat([h.mean(0), h[-1]])).expand_as(h)
    z = tanh(linear(w, "lin_position", cat([w["position.weight"][:n].flip(0), h], 1)))
    cues = cat([linear(w, f"cues.{i}", x) for i, x in enumerate([z, u, u * h])], 1)
    return 10 * w["table"] @ ((sigmoid(cues) @ w["lin_weight.weight"][0]) @ h)


def atten_mixer(w, prefix, sessions):
    x = unit(w["table"][prefix])
    back = F.pad(x.flip(0), (0, 0, 0, 7))
    levels = stack([linear(w, f"levels.{i}", back[: i + 1].flatten()) for i in range(7)])
    inputs = {"query": levels / levels.norm(dim=0), "key": x, "value": x}
    heads = []
    for q, k, v in zip(
        *(linear(w, f"lin_{n}", i).chunk(6, 1) for n, i in inputs.items()), strict=True
    ):
        mixed = (2 * sigmoid(q @ k.T)).softmax(1).pow(4).sum(0).pow(1 / 4)
        heads.append((2 * mixed).softmax(0) @ v)
    o = cat(heads)
    o = (o - o.mean()) / (o.var(correction=0) + 1e-8).sqrt() * w["norm.weight"] + w["norm.bias"]
    return 16 * unit(w["table"]) @ unit(linear(w, "lin_out", cat([o, x[-1]])))
