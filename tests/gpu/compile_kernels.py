"""Compile every kernel for an H100 without running it, and print its name. This needs no GPU."""

from types import SimpleNamespace

import numpy as np
import torch
from scipy.sparse import csr_array
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from lacunet.gpu.random import generate_random_rows
from lacunet.gpu.skipgram import RoundTrainer
from lacunet.gpu.sparse import DeviceCsr
from lacunet.gpu.walks import DeviceWalker

run_kernel = JITFunction.run


def compile_kernel(kernel, *arguments, **options):
    print(run_kernel(kernel, *arguments, **options | {"warmup": True}).name)


driver.set_active(
    SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
)
JITFunction.run = compile_kernel
device = torch.device("cpu")
matrix = csr_array(np.tril(np.ones((600, 600))))
generate_random_rows(10, 128, 0, device)
for dtype in torch.float32, torch.int16:
    DeviceCsr.from_host(matrix, device).multiply(torch.zeros((600, 128), dtype=dtype))
for bias in 1, 0.5:
    next(DeviceWalker(device, matrix, 80, 0, bias, bias).generate_batches(1))
trainer = RoundTrainer(torch.zeros((1200, 128), dtype=torch.int32), np.ones(600), 10, 5)
trainer.train_batch(torch.zeros((1, 16), dtype=torch.int32), 0, 0.1, 0.1)
