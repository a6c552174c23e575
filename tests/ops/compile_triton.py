"""Builds each Triton kernel for sm_80 and sm_90, with the arguments that the ops launch it with."""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction, mangle_type

from sessiongraph.ops.attention_cuda import triton_attention
from sessiongraph.ops.catalogue_cuda import triton_cross_entropy

SHARED_MEMORY = 99 * 1024  # The least that a card of those generations has.


def build(kernel, *arguments, grid, warmup, **keywords):
    options = {name: keywords.pop(name) for name in ("num_warps", "num_stages") if name in keywords}
    values = dict(zip(kernel.arg_names, arguments, strict=False)) | keywords
    constants = {name: v for name, v in values.items() if name.isupper() or v is None}
    types = {n: "constexpr" if n in constants else mangle_type(v) for n, v in values.items()}
    for capability in 80, 90:
        target = GPUTarget("cuda", capability, 32)
        built = triton.compile(ASTSource(kernel, types, constants), target, options)
        assert built.asm["cubin"]
        assert built.metadata.shared <= SHARED_MEMORY, (kernel, built.metadata.shared)
        print(kernel.module, kernel.__name__, capability)


JITFunction.run = build
index = torch.zeros(2, dtype=torch.long)
x = torch.ones(2, 1, 100, requires_grad=True)
edges = torch.arange(3), index, index
triton_attention(x, x, x, x, *edges).sum().backward()
triton_attention(x, x, x.bfloat16(), x, *edges, index == 0).sum().backward()
triton_cross_entropy(x[:, 0], x[:, 0], index, x[:, 0, 0], True, torch.bfloat16).sum().backward()
