"""An LSTM and a GRU over sequences that lie end to end."""

from contextlib import nullcontext

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from sessiongraph.ops.dense import dense
from sessiongraph.ops.dispatch import fits_cpu_kernel, to_device
from sessiongraph.ops.gru_cpu import FusedGRU
from sessiongraph.ops.lstm_cpu import FusedLSTM
from sessiongraph.ops.rows import take_rows


def lstm_states(inputs: Tensor, index: Tensor, ptr: Tensor, weight: Tensor) -> Tensor:
    r"""The hidden state at every position of every sequence, from zero states.

    Args:
        inputs: :math:`(U, 4H)`, what each distinct input adds to the gates, in torch's order.
        index: :math:`(P,)`, the row of ``inputs`` at each position.
        ptr: :math:`(S + 1,)`, where each sequence starts, then :math:`P`.
        weight: :math:`(4H, H)`, from the hidden state to the gates.

    Returns:
        :math:`(P, H)`
    """
    order, sizes = _step_by_step(ptr)
    if fits_cpu_kernel(inputs, weight):
        states = FusedLSTM.apply(inputs, index[order], weight, sizes)
    else:
        hidden = cell = inputs.new_zeros(len(ptr) - 1, weight.size(1))
        steps = [hidden[:0]]
        for added in inputs[index[order]].split(sizes):
            enter, keep, new, leave = (added + hidden[: len(added)] @ weight.T).chunk(4, dim=1)
            cell = keep.sigmoid() * cell[: len(added)] + enter.sigmoid() * new.tanh()
            hidden = leave.sigmoid() * cell.tanh()
            steps.append(hidden)
        states = torch.cat(steps)
    return take_rows(states, order.argsort())


def gru_states(gru: torch.nn.GRU, x: Tensor, ptr: Tensor) -> Tensor:
    r"""The states :math:`(P, H)` of a one-layer GRU over ``x`` :math:`(P, F)`, from zero states.

    ``ptr`` is where each sequence starts, then :math:`P`. On a GPU it is read back.
    """
    if gru.num_layers > 1 or gru.bidirectional or not gru.bias:
        raise ValueError("The GRU must have one layer, one direction and biases.")
    order, sizes = _step_by_step(ptr.cpu())
    order, back = to_device(order, x.device), to_device(order.argsort(), x.device)
    weights = dict(gru.named_parameters())
    if fits_cpu_kernel(x, *weights.values()):
        added = dense(take_rows(x, order), weights["weight_ih_l0"], weights["bias_ih_l0"])
        states = FusedGRU.apply(added, weights["weight_hh_l0"], weights["bias_hh_l0"], sizes)
        return take_rows(states, back)
    # cuDNN multiplies in TF32, whose rounding would make a score depend on its batch.
    with torch.backends.cudnn.flags(False) if x.is_cuda and not gru.training else nullcontext():
        states = gru(PackedSequence(take_rows(x, order), torch.tensor(sizes)))[0].data
    return take_rows(states, back)


def _step_by_step(ptr: Tensor) -> tuple[Tensor, list[int]]:
    """All first positions, longest sequence first, then all second ones, and how many each has."""
    lengths, longest_first = ptr.diff().sort(descending=True, stable=True)
    step = torch.arange(int(lengths[0]) if len(lengths) else 0, device=ptr.device).unsqueeze(1)
    running = step < lengths
    return (ptr[longest_first] + step)[running], running.sum(1).tolist()
